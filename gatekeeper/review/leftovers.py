"""Work that a revision leaves out. Nobody should review or land without hearing of it."""

from __future__ import annotations

from gatekeeper.clones.saving import is_unsubmitted, saved_refs, unsaved_side_work
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import ignored_work_note
from gatekeeper.core.evidence import active_run
from gatekeeper.policy.names import FOR, shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Shell
from gatekeeper.review.dropped import dropped_files_note
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, get_ticket


def leftover_warnings(gate: Gate, ticket: Ticket) -> list[str]:
    ticket, newest = get_ticket(gate, ticket.id), newest_revision(gate, ticket.id)
    clone = TicketClone(gate, ticket)
    kept = [f"Ignored files from {ticket.name}'s clone are kept in {clone.kept}."] * clone.kept.exists()
    if ticket.state == "closed" or newest is None:
        return kept
    warnings = [dropped_files_note(gate, newest) if ticket.state == "open" else None, *kept]
    if not clone.path.exists():
        if ticket.state == "open" and (refs := saved_refs(gate, ticket)):
            warnings.append(f"Work from {ticket.name}'s former clone is saved at {', '.join(refs)}.")
    elif active_run(gate.db.conn, ticket.id) is None:
        try:
            with clone.git() as git:
                work = clone.survey(git)
                warnings += [_left_in_clone(clone, git, work), ignored_work_note(clone, git, work)]
        except GateError as error:  # a broken clone must not keep a sound revision from review
            gate.log.failure("clone.unreadable", error, ticket=ticket.name)
            warnings.append(f"Cannot tell whether {ticket.name}'s clone holds more work. {error.message}")
    return [warning for warning in warnings if warning]


def carry_on(gate: Gate, ticket: Ticket) -> str:
    """How work in a landed ticket's clone gets a ticket of its own."""
    clone, target = shell_word(gate.layout.clone(ticket.id)), shell_word(f"HEAD:{FOR}{ticket.branch}")
    return Advice("For a new ticket, commit it there and run:", Shell(f"git -C {clone} push gate {target}"))


def _left_in_clone(clone: TicketClone, git: ShieldedGit, work: Work) -> str | None:
    name = clone.ticket.name
    if not is_unsubmitted(clone, git, work):
        aside = f"{name}'s clone has work on another branch or in a stash, which no revision has."
        return aside if unsaved_side_work(clone, git) else None
    if clone.ticket.state == "open":
        return Advice(f"{name}'s clone holds work that no revision has. To add it:", Command("submit", name))
    return f"{name}'s clone holds work that did not land. {carry_on(clone.gate, clone.ticket)}"
