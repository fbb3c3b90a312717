"""Asking for runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from gatekeeper.agents.choices import agent_choices, list_agents
from gatekeeper.agents.resolve import resolve_agent
from gatekeeper.core.liveness import process_token
from gatekeeper.install.health import require_healthy
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review import choices
from gatekeeper.review.attachments import Upload, attach
from gatekeeper.review.tickets import clean_text, require_open, require_undecided
from gatekeeper.runs.briefing import ticket_text
from gatekeeper.sandbox.probe import demand
from gatekeeper.store import jobs, runs, sessions
from gatekeeper.store.board import open_ticket_ids
from gatekeeper.store.events import append_events, stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.runs import Run
from gatekeeper.store.sent_comments import Feedback, record_feedback
from gatekeeper.store.sessions import Session
from gatekeeper.store.tickets import PLANS, Ticket, get_ticket, set_columns

__all__ = ["agent_choices", "list_agents", "require_runnable", "start_run", "unstarted_tickets"]


def start_run(
    gate: Gate,
    ticket: Ticket,
    prompt: str | Feedback | None = None,
    *,
    agent: str | None = None,
    model: str | None = None,
    effort: str | None = None,
    new_session: bool = False,
    session: Session | None = None,
    role: str = "work",
    workdir: str | Path | None = None,
    keep_warm: bool = False,
    from_revision: int | None = None,
    cause: Run | None = None,
    repeats: Mapping[str, object] | None = None,
    attached: bool = False,
    attachments: Sequence[Upload] = (),
) -> Run:
    """Stores a run and its job. It starts once the queue is woken, and its turn has come.

    A working run that names no agent, model or effort takes its ticket's, as they are when it starts.
    A run with the role "review" or "plan" reads `workdir`, in a new session, and saves nothing. `from_revision` first
    puts the clone back on that revision (0: on the branch). `cause` is the run that this one follows from;
    with `repeats`, which counts the tries, it is another try at that one's task.
    An `attached` run, with all that it causes, is interrupted if the calling process ends.
    """
    _require_working_gate(gate)
    ticket = require_open(gate, ticket)
    if ticket.id == PLANS and role != "plan":
        raise GateError("session-closed", "A plan takes no further prompt.", Command("plan", blank='"GOAL"'))
    if role == "work" and cause is None and (closed := _closed_parents(gate, ticket)):
        reason = f"{ticket.name} waits for {closed[0].name}, which was closed."
        raise GateError("depends-on", reason, Command("ticket edit", ticket.name, "--no-after"))
    if from_revision:
        get_revision(gate, ticket.id, from_revision)
    if role != "work" and workdir is None:
        raise ValueError("A review needs a checkout to read.")
    asked = {
        "prompt": ticket_text(ticket) if prompt is None else _clean_prompt(prompt),
        "asked_model": choices.clean_choice(model),
        "asked_effort": choices.clean_choice(effort),
        "workdir": workdir and os.path.abspath(workdir),
        "from_revision": from_revision,
        "owner": cause.owner if cause else process_token() if attached else None,
    }
    fresh = new_session or role != "work" or from_revision is not None
    with gate.transaction():
        ticket = require_undecided(gate, ticket)
        default_agent, in_named_session = choices.default_agent(gate, ticket), session is not None
        if cause and repeats is None and stop_was_asked(gate, cause.id):
            reason = f"{cause.name} was stopped, so no further run follows from it."
            raise GateError("stopped", reason, Command("ticket show", ticket.name))
        if from_revision is not None:  # only the conversation starts again, not the choice of agent
            agent = agent or _pinned_agent(gate, ticket)
        session = None if fresh else _session_to_continue(gate, ticket, session, agent, default_agent)
        spec = resolve_agent(gate.config, session.agent if session else agent or default_agent)
        number = (
            session.id if session else sessions.insert_session(gate, ticket.id, role, spec.name, bool(agent))
        )
        about = {"role": role, "actor": gate.actor, "agent": spec.name}
        place = {"ticket": ticket.id, "session": number, "process": "0-none"}
        stored = {**about, **place, **asked, "role": "work" if role == "work" else "review"}
        run = runs.insert_run(gate, root=cause.root if cause else None, **stored)
        attach(gate, ticket, attachments, run.id)
        named = (agent or in_named_session or (session and session.pinned), model, effort)
        left = [key for key, name in zip(choices.CHOICES, named, strict=True) if not name]
        defaults = [] if role != "work" else choices.left_to_ticket(gate, cause.root) if cause else left
        if isinstance(prompt, Feedback):
            record_feedback(gate, run.id, prompt)
        append_events(gate, run, [{"type": "queued", "prompt": run.prompt, **about}])
        set_columns(gate, ticket.id)
        first_kind = jobs.REVIEW if role == "review" else jobs.FIX if cause else jobs.RUN
        jobs.add_job(
            gate,
            ticket.id,
            cause.kind if cause and repeats is not None else first_kind,
            {
                "keep_warm": keep_warm and role == "work",
                "ticket_text": prompt is None,
                "defaults": defaults,
                **(repeats or {}),
            },
            run=run.id,
            cause=cause and cause.id,
            repeats=repeats is not None,
            account=choices.account_of(spec, run.asked_model),
            owner=run.owner,
        )
        if cause or ticket.agent or ticket.model or ticket.effort:
            choices.pass_on_choices(gate, ticket, ticket.agent)
    gate.log.info("run.queued", session=sessions.session_name(number), **about, **run.labels)
    return runs.get_run(gate, run.id)


def unstarted_tickets(gate: Gate) -> list[Ticket]:
    """Oldest first, without those that wait for a closed ticket."""
    tickets = [get_ticket(gate, number) for number in sorted(open_ticket_ids(gate, started=False))]
    return [ticket for ticket in tickets if not _closed_parents(gate, ticket)]


def require_runnable(gate: Gate, prompt: str | Feedback | None, agent: str | None) -> None:
    """The refusals of `start_run` that can be known before there is a ticket."""
    _require_working_gate(gate)
    resolve_agent(gate.config, agent or "")
    if prompt is not None:
        _clean_prompt(prompt)


def _require_working_gate(gate: Gate) -> None:
    require_healthy(gate.layout)
    if gate.config.sandbox.mode == "required":
        demand(gate.config.sandbox)


def _clean_prompt(prompt: str | Feedback) -> str:
    text = prompt.text if isinstance(prompt, Feedback) else prompt
    if cleaned := clean_text(text.removeprefix("\ufeff")):
        return cleaned
    raise GateError(
        "empty-prompt", "The prompt is empty.", "Write one, or give none to send the ticket's text."
    )


def _session_to_continue(
    gate: Gate, ticket: Ticket, named: Session | None, agent: str | None, default_agent: str
) -> Session | None:
    """A conversation belongs to one agent, so asking for another starts a new one."""
    open_ones = [session for session in sessions.list_sessions(gate, ticket.id) if session.role == "work"]
    if named:
        if named.id not in {session.id for session in open_ones}:
            reason = f"{named.name} is not an open conversation with {ticket.name}'s working agent."
            raise GateError("session-closed", reason, Command("run-agent", ticket.name, "--new-session"))
        return named if agent in (None, "", named.agent) else None
    for newest in open_ones[:1]:
        wanted = agent or (newest.agent if newest.pinned else default_agent)
        if newest.agent == wanted and not sessions.is_superseded(gate, newest):
            return newest
    return None


def _pinned_agent(gate: Gate, ticket: Ticket) -> str | None:
    """The agent that the ticket's newest conversation was asked to use by name."""
    known = sessions.list_sessions(gate, ticket.id, archived=True)
    newest = next((session for session in known if session.role == "work"), None)
    return newest.agent if newest and newest.pinned else None


def _closed_parents(gate: Gate, ticket: Ticket) -> list[Ticket]:
    return [parent for number in ticket.waits_for if (parent := get_ticket(gate, number)).state == "closed"]
