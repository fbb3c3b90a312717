"""Carrying a clone's work to a clone on another machine: from the gate to a worker, and back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from gatekeeper.clones import moves, repository, saving
from gatekeeper.clones.bulk import find_bulk
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.undo import undoable
from gatekeeper.clones.unsaved_files import make_way, named, note_left_on_worker, set_aside
from gatekeeper.clones.workspace import create_clone, settled
from gatekeeper.store.assignments import returned_work, set_json


@dataclass(frozen=True)
class Handover:
    files: str  # a commit, with all that was not committed too
    head: str | None
    merging: list[str]
    sides: list[str] = field(default_factory=list)  # other branches and stashes
    ignored: list[str] = field(default_factory=list)  # new files that git ignores, which stay behind

    @property
    def commits(self) -> list[str]:
        return [self.files, *filter(None, [self.head]), *self.merging, *self.sides]


def hand_over(clone: TicketClone, git: ShieldedGit, work: Work, message: str) -> Handover:
    """Afterwards its commits are in the repository beside the clone, with no ref."""
    return Handover(saving.import_work(clone, git, work, message), work.head, work.merging)


def take_over(clone: TicketClone, handover: Handover, known: Collection[str]) -> list[str]:
    """Makes the clone like the other. Returns the refs that keep its own work, unless that is a `known` tree."""
    gate, name, tree = clone.gate, clone.ticket.name, clone.gate.git.tree_of(handover.files)
    with clone.lock(), settled(clone) as git:
        work = clone.survey(git, bulk := list(find_bulk(clone, git)))
        if (work.tree, work.head, work.merging) == (tree, handover.head, handover.merging):
            return []
        saved = []
        if work.tree not in (tree, *known):
            saved = saving.save_aside(clone, git, work, "before work from another machine replaced it")
        git.fetch(gate.layout.repo, handover.files, repository.BRANCHES)
        if bulk:
            clone.warn(f"Files too large to save are now in {set_aside(clone, bulk)}: {named(bulk)}.")
        make_way(clone, git, work, handover.files)
        with undoable(clone, git, work):
            repository.rewind(git, name, handover.files, work)
            if handover.head and handover.head != handover.files:
                git.run("update-ref", "HEAD", handover.head)
            if handover.merging:
                repository.note_merge(git, "\n".join(handover.merging), f"Merge into {name}")
        moves.update_submodules(clone, git)
    return saved


def take_back(clone: TicketClone, run: int) -> None:
    """Puts what a worker last sent of this run into the ticket's clone, if it sent anything."""
    gate = clone.gate
    if (returned := returned_work(gate, run)) is None:
        return
    assignment, handover = returned[0], Handover(**returned[1])
    create_clone(gate, clone.ticket)
    if saved := take_over(clone, handover, [assignment.began_on]):
        clone.warn(
            f"The clone was changed here while a worker had it. Those changes are saved at {saved[0]}."
        )
    with clone.lock():
        saving.warn_of_side_work(clone, saving.keep_commits(clone, handover.sides, "beside the worker's"))
        note_left_on_worker(clone, gate.git.tree_of(handover.files), handover.ignored)
    set_json(gate, assignment.id, "work", None)
