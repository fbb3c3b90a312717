"""Bringing a ticket's clone in step with an update, and leaving a conflict in it to be resolved."""

from __future__ import annotations

from gatekeeper.clones import moves, repository
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import make_way
from gatekeeper.clones.workspace import create_clone, disarm_clone, settled
from gatekeeper.core.progress import Progress
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def follow_revision(gate: Gate, ticket: Ticket, progress: Progress) -> None:
    """Move the clone, if there is one, to the newest revision, with its own work on top."""
    clone = TicketClone(gate, ticket, progress=progress)
    if clone.path.exists():
        disarm_clone(gate, ticket)
        with clone.lock(), settled(clone) as git:
            moves.follow(clone, git)


def lay_out_conflict(
    gate: Gate, ticket: Ticket, *, onto: str, base: str, work: str, history: str | None, holds_more: bool
) -> list[str]:
    """Combine `onto` with the change from `base` to `work`, in the clone. Returns the paths in conflict.

    The resolution becomes a merge of `onto` into `history`, so that `git merge --abort` goes back to the
    ticket's work. With no `history` it becomes a single commit on `onto`. `holds_more`: `work` is not
    just a revision.
    """
    create_clone(gate, ticket)
    clone = TicketClone(gate, ticket)
    ours, theirs = (work, onto) if history else (onto, work)
    names = {onto: ticket.branch if onto == gate.tip(ticket.branch) else onto[:12], work: ticket.name}
    with clone.lock(), settled(clone) as git:
        git.fetch(gate.layout.repo, *filter(None, dict.fromkeys((base, theirs, history))))
        make_way(clone, git, clone.survey(git), theirs)
        with moves.resetting(clone, git, ours):
            moves.update_submodules(clone, git)
            conflicts = moves.apply_change(clone, git, base, theirs, names[theirs], names[ours], onto=onto)
            if history:
                git.run("update-ref", "-m", "gatekeeper: update", "HEAD", history)
                repository.note_merge(git, onto, f"Bring {ticket.name} up to date")
            moves.update_submodules(clone, git)
        if conflicts and not holds_more:
            clone.note(conflict_tree=clone.survey(git).tree)
    return conflicts


def unresolved_paths(gate: Gate, ticket: Ticket) -> list[str]:
    with TicketClone(gate, ticket).git() as git:
        return repository.unmerged(git)
