"""Undoing a move of a clone that was cut short. Half-written files must never pass for the ticket's work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.clones import repository
from gatekeeper.clones.saving import save_aside
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work, commit_work
from gatekeeper.clones.ticket_clone import Before, TicketClone
from gatekeeper.core.text import to_git
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command, GateError, Shell
from gatekeeper.sandbox.untrusted import write_plain
from gatekeeper.store.tickets import get_ticket, set_started_from


@contextmanager
def undoable(clone: TicketClone, git: ShieldedGit, work: Work) -> Iterator[None]:
    """Whatever the block does to the clone happens whole, or is undone: at once, or by the next command."""
    before = Before(
        files=commit_work(git, work, "Before a move"),
        head=work.head,
        merging=work.merging,
        reflog_length=len(git.read("logs/HEAD")),
        followed=clone.notes.followed,
        started_from=get_ticket(clone.gate, clone.ticket.id).started_from,
    )
    clone.note(before_move=before)
    try:
        yield
    except BaseException:
        undo_unfinished_move(clone, git)
        raise
    clone.note(before_move=None)


def undo_unfinished_move(clone: TicketClone, git: ShieldedGit) -> GateError | None:
    """Returns what to tell the user, if there was one. They may have edited the clone since."""
    if (before := clone.notes.before_move) is None:
        return None
    found, name = clone.survey(git), clone.ticket.name
    saved = save_aside(clone, git, found, "after a move that was cut short")
    repository.rewind(git, name, before["files"], found)
    if before["head"]:
        git.run("update-ref", "HEAD", before["head"])
    if before["merging"]:
        repository.note_merge(git, "\n".join(before["merging"]), f"Merge into {name}")
    # A revision that the reflog names counts as one that the clone has already taken in.
    write_plain(git.git_dir, "logs/HEAD", to_git(git.read("logs/HEAD")[: before["reflog_length"]]))
    if before["started_from"]:
        set_started_from(clone.gate, clone.ticket, before["started_from"])
    clone.note(before_move=None, followed=before["followed"])

    message = f"An update of {name}'s clone was cut short, so the clone was put back as it was before."
    if saved:
        fetch = Shell(f"git -C {shell_word(str(clone.path))} fetch origin {saved[0]}")
        message += f" If you have edited it since, those edits are in the commit that this fetches: {fetch}"
    clone.warn(message)
    return GateError("clone-restored", message, Command("submit", name))
