"""An agent proposes a follow-up, and a person takes it as a ticket or drops it."""

from __future__ import annotations

from gatekeeper.core.redact import redact
from gatekeeper.core.view import View
from gatekeeper.policy.names import is_agent, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.tickets import clean_text, clean_title, create_ticket
from gatekeeper.store import follow_ups as store
from gatekeeper.store.follow_ups import DROPPED, PROPOSED, TAKEN, FollowUp
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, run_name
from gatekeeper.store.tickets import Ticket, get_ticket

MOST_WAITING = 10  # for each ticket
LONGEST_BODY = 20_000


class FollowUpView(View):
    def __init__(self, follow_up: FollowUp) -> None:
        self.id = follow_up.name
        self.title, self.body = follow_up.title, follow_up.body
        self.ticket, self.run = ticket_name(follow_up.ticket), run_name(follow_up.run)
        self.agent = follow_up.agent
        self.after = follow_up.after
        self.created_at = follow_up.created_at
        self.state, self.decided_by = follow_up.state, follow_up.decided_by
        self.taken_as = ticket_name(follow_up.taken_as) if follow_up.taken_as else None


def waiting_views(gate: Gate) -> list[FollowUpView]:
    return [FollowUpView(each) for each in store.waiting_follow_ups(gate)]


def propose(gate: Gate, run: Run, title: str, body: str, *, after: bool) -> FollowUp:
    """It cannot be changed afterwards, so what a person has read is what they take."""
    if len(body) > LONGEST_BODY:
        reason = f"The body has {len(body):,} characters; the limit is {LONGEST_BODY:,}."
        raise GateError("too-large", reason, "Shorten it.")
    title, body = redact(clean_title(title)), redact(clean_text(body))
    with gate.transaction():
        earlier = store.follow_ups_of(gate, run.ticket)
        if same := next((each for each in earlier if each.title.casefold() == title.casefold()), None):
            fate = "waits for a person" if same.state == PROPOSED else f"was {same.state}"
            raise GateError("already-proposed", f"{same.name} has this title, and {fate}.")
        if sum(each.state == PROPOSED for each in earlier) >= MOST_WAITING:
            reason = f"{MOST_WAITING} follow-ups of this ticket are waiting, which is the limit."
            raise GateError("too-many-follow-ups", reason, "Name the rest in your report.")
        made = store.insert_follow_up(
            gate, ticket=run.ticket, run=run.id, agent=run.agent, title=title, body=body, after=after
        )
    gate.log.info("follow-up.proposed", follow_up=made.name, **run.labels)
    return made


def take(gate: Gate, name: str) -> Ticket:
    """Opens the ticket, in this person's name. One that was dropped can still be taken."""
    with gate.transaction():
        follow_up = _not_taken(gate, name)
        source = get_ticket(gate, follow_up.ticket)
        after = [source.id] if follow_up.after and source.state == "open" else []
        ticket = create_ticket(gate, follow_up.title, body=follow_up.body, branch=source.branch, after=after)
        store.decide(gate, follow_up, TAKEN, ticket.id)
    gate.log.info("follow-up.taken", follow_up=follow_up.name, ticket=ticket.name, actor=gate.actor)
    return ticket


def drop(gate: Gate, name: str) -> FollowUp:
    with gate.transaction():
        follow_up = _not_taken(gate, name)
        store.decide(gate, follow_up, DROPPED)
    gate.log.info("follow-up.dropped", follow_up=follow_up.name, actor=gate.actor)
    return store.get_follow_up(gate, name)


def _not_taken(gate: Gate, name: str) -> FollowUp:
    follow_up = store.get_follow_up(gate, name)
    if is_agent(gate.actor):
        reason = f"Only a person can take or drop {follow_up.name}, and this is {gate.actor}."
        raise GateError("agent-cannot-review", reason, "Leave it for a person.")
    if follow_up.taken_as:
        ticket = ticket_name(follow_up.taken_as)
        reason = f"{follow_up.decided_by} has taken {follow_up.name} as {ticket}."
        raise GateError("already-taken", reason, Command("ticket show", ticket))
    return follow_up
