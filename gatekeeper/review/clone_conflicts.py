"""Bringing a ticket's clone in step with an update, and leaving a conflict in it to be resolved."""

from __future__ import annotations

from gatekeeper.repo import clones
from gatekeeper.review import clone_moves
from gatekeeper.review.desk import Desk, LaidOut, Progress
from gatekeeper.review.workspace import create_clone, disarm_clone, settled
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def follow_revision(gate: Gate, ticket: Ticket, warn: Progress) -> None:
    """Move the clone, if there is one, to the newest revision, with its own work on top."""
    desk = Desk(gate, ticket, warn=warn)
    if desk.clone.exists():
        disarm_clone(gate, ticket)
        with desk.lock(), settled(desk) as git:
            clone_moves.follow(desk, git)


def lay_out_conflict(
    gate: Gate, ticket: Ticket, *, onto: str, base: str, work: str, history: str | None
) -> list[str]:
    """Put the clone on `onto` and apply the change from `base` to `work`. Returns the paths in conflict.

    The resolution becomes a merge with `history`, or else a single commit on `onto`.
    """
    create_clone(gate, ticket)
    desk = Desk(gate, ticket)
    with desk.lock(), settled(desk) as git:
        git.fetch(gate.layout.repo, *filter(None, dict.fromkeys((base, work, history))))
        with clone_moves.resetting(desk, git, onto):
            clone_moves.update_submodules(desk, git)
            conflicts = clones.apply_change(git, base, work, ticket.name)
            if history:
                clones.note_merge(git, history, f"Bring {ticket.name} up to date")
            applied = git.records("diff-index", "--cached", "--name-only", "-z", "HEAD")
            paths = sorted(set(applied) - set(conflicts)) or conflicts
            length = len(git.read("logs/HEAD"))
            desk.note(
                laid_out=LaidOut(
                    onto=onto, work=work, paths=paths, revision=desk.notes.followed, reflog_length=length
                )
            )
    return conflicts


def unresolved_paths(gate: Gate, ticket: Ticket) -> list[str]:
    with Desk(gate, ticket).git() as git:
        return clones.unmerged(git)
