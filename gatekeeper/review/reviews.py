"""What reviewers do: approve, ask for changes, comment, revoke, dismiss and waive."""

from __future__ import annotations

from collections.abc import Sequence

from gatekeeper.core.evidence import contributors, decisions
from gatekeeper.core.text import one_line
from gatekeeper.flags.current import refresh_flags
from gatekeeper.policy.names import FLAGS, SIGNALS, is_agent
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.policy.standing import APPROVE, REQUEST_CHANGES, standing
from gatekeeper.repo.candidates import candidate_commit
from gatekeeper.review.places import Place, checked_place
from gatekeeper.review.tickets import clean_text, require_undecided
from gatekeeper.store import reviews
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, get_revision, list_flags
from gatekeeper.store.tickets import Ticket, get_ticket, set_columns


def approve(
    gate: Gate, ticket: Ticket, *, revision: int | None = None, accept: Sequence[str] = (), message: str = ""
) -> Revision:
    """Approves the numbered revision, or else the one that this reviewer last looked at."""
    _require_person(gate, ticket, "approve")
    require_undecided(gate, ticket)
    refresh_flags(gate, _current(gate, ticket, revision))
    with gate.transaction():
        require_undecided(gate, ticket)
        reviewed = _current(gate, ticket, revision)
        _require_say(gate, ticket, "approve it")
        _record(gate, reviewed, APPROVE, message, accepted=_accepted(gate, ticket, reviewed, accept))
    return reviewed


def is_barred(gate: Gate, ticket: Ticket) -> bool:
    """Whether the actor may not approve, waive or dismiss on the ticket, for having worked on it."""
    return not gate.config.review.self_approval and gate.actor in contributors(gate.db.conn, ticket.id)


def request_changes(
    gate: Gate, ticket: Ticket, message: str, *, revision: int | None = None, at: Place | None = None
) -> Revision:
    _require_person(gate, ticket, "request changes")
    with gate.transaction():
        require_undecided(gate, ticket)
        reviewed = _viewed(gate, ticket, revision)
        said = [review for review in reviews.list_reviews(gate, ticket.id) if review.actor == gate.actor]
        if not message.strip() and not (said and said[-1].kind in ("comment", REQUEST_CHANGES)):
            raise _needs_text("Say what should change", ticket.name, "--request-changes")
        _record(gate, reviewed, REQUEST_CHANGES, message, at=at and checked_place(gate, reviewed, at))
    return reviewed


def comment(
    gate: Gate, ticket: Ticket, message: str, *, revision: int | None = None, at: Place | None = None
) -> Revision:
    if not message.strip():
        raise _needs_text("A comment needs text", ticket.name, "--comment")
    reviewed = _viewed(gate, ticket, revision)
    place = at and checked_place(gate, reviewed, at)
    with gate.transaction():
        _record(gate, reviewed, "comment", message, at=place)
    return reviewed


def revoke(gate: Gate, ticket: Ticket, message: str = "") -> Revision:
    """Withdraws the actor's own approval or request for changes."""
    if gate.actor in _standing(gate, ticket, REQUEST_CHANGES):
        return dismiss(gate, ticket, gate.actor, message)
    with gate.transaction():
        _require_changeable(gate, ticket)
        if gate.actor not in _standing(gate, ticket, APPROVE):
            reason = f"You ({gate.actor}) have no approval or request for changes on {ticket.name} to revoke."
            raise GateError("nothing-to-revoke", reason, Command("ticket show", ticket.name))
        newest = get_revision(gate, ticket.id)
        _record(gate, newest, "revoke", message)
    return newest


def dismiss(gate: Gate, ticket: Ticket, reviewer: str, reason: str) -> Revision:
    """Sets aside somebody's request for changes. It works on a closed ticket too, whose request still stands."""
    _require_person(gate, ticket, "dismiss a review")
    with gate.transaction():
        requesters = _standing(gate, ticket, REQUEST_CHANGES)
        if reviewer not in requesters:
            others = f" Requests stand from: {', '.join(requesters)}." if requesters else ""
            message = f"{one_line(reviewer)} has no request for changes on {ticket.name}.{others}"
            raise GateError("nothing-to-dismiss", message, Command("ticket show", ticket.name))
        if reviewer != gate.actor:  # anyone may withdraw their own
            _require_say(gate, ticket, "dismiss another's request")
            if not reason.strip():
                raise _needs_text("A dismissal needs a reason", ticket.name, "--dismiss", "REVIEWER")
        newest = get_revision(gate, ticket.id)
        _record(gate, newest, "dismiss", reason, subject=reviewer)
    return newest


def waive(gate: Gate, ticket: Ticket, check: str, reason: str, *, revision: int | None = None) -> str:
    """Excuses one check on the present candidate's tree, which is returned."""
    _require_person(gate, ticket, "waive a check")
    config = gate.config
    if check not in config.checks:
        known = ", ".join(config.checks) or "none"
        message = f"There is no check named {one_line(check)}. Configured checks: {known}."
        raise GateError("no-check", message, Command("config get checks"))
    if not reason.strip():
        raise _needs_text("A waiver needs a reason", ticket.name, "--waive", check)
    waived = _current(gate, ticket, revision)
    tree = gate.git.tree_of(candidate_commit(gate, ticket, waived))
    with gate.transaction():
        require_undecided(gate, ticket)
        _require_say(gate, ticket, "waive its checks")
        reviews.insert_waiver(
            gate, ticket.id, tree, check, config.check_definition(check), clean_text(reason)
        )
        gate.record(
            "waiver", ticket.id, check=check, tree=tree, revision=waived.number, reason=clean_text(reason)
        )
    gate.log.info("waived", ticket=ticket.name, check=check, tree=tree, actor=gate.actor)
    return tree


def _viewed(gate: Gate, ticket: Ticket, number: int | None) -> Revision:
    return get_revision(gate, ticket.id, reviews.last_seen(gate, ticket.id) if number is None else number)


def _current(gate: Gate, ticket: Ticket, number: int | None) -> Revision:
    viewed, newest = _viewed(gate, ticket, number), get_revision(gate, ticket.id)
    if viewed != newest:
        reason = (
            f"You reviewed revision {viewed.number} of {ticket.name}, but {newest.number} has arrived since."
        )
        raise GateError("stale-revision", reason, Command("review", ticket.name))
    return newest


def _accepted(gate: Gate, ticket: Ticket, revision: Revision, accept: Sequence[str]) -> list[str]:
    if unknown := [one_line(code) for code in accept if code not in (*FLAGS, *SIGNALS)]:
        reason = (
            f"There is no flag named {unknown[0]}. Flags: {', '.join([*FLAGS, *gate.config.flags.block])}."
        )
        raise GateError("no-flag", reason, Command("review", ticket.name))
    raised = sorted({flag["code"] for flag in list_flags(gate, revision)})
    if waiting := [code for code in raised if code not in accept]:
        options = " ".join(f"--accept {code}" for code in raised)
        flagged = f"{ticket.name} is flagged {', '.join(waiting)}. Read the flags; to approve anyway,"
        reason = Advice(flagged, f"add: {options}", browser=f"{flagged} tick each one above “Approve”.")
        raise GateError("flagged", reason, Command("review", ticket.name))
    return raised


def _standing(gate: Gate, ticket: Ticket, kind: str) -> list[str]:
    made = decisions(gate.db.conn, gate.config.rules(), ticket.id)
    return [decision.subject for decision in standing(made, kind)]


def _require_changeable(gate: Gate, ticket: Ticket) -> None:
    """A closed ticket can be reopened, so its approvals can still be withdrawn."""
    if get_ticket(gate, ticket.id).state != "closed":
        require_undecided(gate, ticket)


def _require_say(gate: Gate, ticket: Ticket, action: str) -> None:
    if is_barred(gate, ticket):
        reason = f"You ({gate.actor}) worked on {ticket.name}, and review.self_approval is off, so you cannot {action}."
        step = Advice("Ask someone else to run:", Command("review", ticket.name))
        raise GateError("self-approval", reason, step)


def _require_person(gate: Gate, ticket: Ticket, action: str) -> None:
    if is_agent(gate.actor):
        reason = f"{gate.actor} is an agent, and only a person can {action}."
        step = Advice("Ask a person to run:", Command("review", ticket.name))
        raise GateError("agent-cannot-review", reason, step)


def _needs_text(what: str, *arguments: str) -> GateError:
    return GateError("needs-message", f"{what}.", Command("review", *arguments, blank='-m "..."'))


def _record(
    gate: Gate,
    revision: Revision,
    kind: str,
    message: str,
    *,
    subject: str | None = None,
    at: Place | None = None,
    accepted: Sequence[str] = (),
) -> None:
    message = clean_text(message)
    reviews.insert_review(gate, revision, kind, message, subject=subject, at=at, accepted=accepted)
    set_columns(gate, revision.ticket)
    facts = {
        "action": kind,
        "revision": revision.number,
        "commit": revision.sha,
        "subject": subject or gate.actor,
    }
    gate.record("review", revision.ticket, **facts, accepted=list(accepted), message=message)
    gate.log.info("reviewed", ticket=f"T-{revision.ticket}", actor=gate.actor, **facts)
