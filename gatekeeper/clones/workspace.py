"""A ticket's clone, from making it to removing it. No step here loses work or runs what the clone names."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from gatekeeper.clones import furnishing, history, lfs, moves, repository, saving, unsaved_files
from gatekeeper.clones.bulk import leave_out_bulk
from gatekeeper.clones.conversions import settle_conversions
from gatekeeper.clones.saving import warn_of_work_left_out
from gatekeeper.clones.settings import ignore_patterns, write_ignores
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import advance
from gatekeeper.clones.stand_in import refresh_stand_in, stand_in_config
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.undo import undo_unfinished_move
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.policy.problem import GateError
from gatekeeper.repo.source import source_checkout
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.registry import Registry
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, set_started_from

_SHARE_A_HOME = ("agent", "shell", "setup")


def create_clone(gate: Gate, ticket: Ticket, progress: Progress = SILENT) -> Path:
    """The ticket's clone, made if it is not there. It appears whole or not at all."""
    clone = TicketClone(gate, ticket, progress)
    if not clone.path.exists():
        with clone.lock():
            _create(clone)
    return clone.path


def prepare_clone(gate: Gate, ticket: Ticket, progress: Progress = SILENT, *, set_up: bool = True) -> Path:
    """Make the clone ready to work in, or without `set_up` to be handed to a worker."""
    clone = TicketClone(gate, ticket, progress)
    with clone.lock():
        _create(clone)
        with settled(clone) as git:
            git.fetch(gate.layout.repo, repository.BRANCHES, repository.TAGS)
            lfs.supply(gate.layout.repo, [gate.tip(ticket.branch)], clone.path)  # the agent may merge it
            refresh_stand_in(clone.stand_in, git, ticket.branch)
            moves.follow(clone, git)
            moves.start_late(clone, git)
            moves.update_submodules(clone, git)
            if (clone.path / ".gitattributes").exists():  # or an agent's `git commit -a` would rewrite them
                settle_conversions(git)
            furnishing.copy_files(clone, git)
            if set_up and gate.config.runner.setup:
                with unsaved_files.noting_setup(clone, git):
                    furnishing.run_setup(clone, git, ticket_confinement(gate, ticket, purpose="setup"))
    return clone.path


def ticket_confinement(
    gate: Gate,
    ticket: Ticket,
    *,
    purpose: str = "agent",
    command: Sequence[str] = (),
    read: Iterable[str | Path] = (),
    write: Iterable[str | Path] = (),
    pass_env: Iterable[str] = (),
    env: Mapping[str, str] | None = None,
    work: Path | None = None,
    read_only_work: bool = False,
    network: bool = True,
) -> Confinement:
    """The sandbox of a prepared clone, or of `work` in its place.

    Agent, shell and set-up share one home; any other purpose gets its own.
    """
    clone = TicketClone(gate, ticket)
    home = clone.homes / ("agent" if purpose in _SHARE_A_HOME else purpose)
    checkout = source_checkout(gate)
    spec = SandboxSpec(
        work=work or clone.path,
        home=home,
        purpose=purpose,
        ticket=ticket.id,
        read=(clone.stand_in, history.history_folder(gate.layout), *map(Path, read)),
        write=tuple(map(Path, write)),
        hide=(checkout,) if checkout else (),
        command=tuple(command),
        read_only_work=read_only_work,
        network=network,
        env={"GATEKEEPER_TICKET": ticket.name, **(env or {})},
        pass_env=tuple(pass_env),
        path=(clone.stand_in / "bin",),
        git_config=stand_in_config(clone.stand_in, gate.layout.repo),
    )
    confinement = Confinement(spec, gate.config.sandbox, gate.layout)
    if not clone.notes.exposed:
        clone.note(exposed=True)
    return confinement


def snapshot(
    gate: Gate, ticket: Ticket, ref: str, message: str, *, commit: bool = False, progress: Progress = SILENT
) -> str:
    """Save all of the clone's work at `ref`, and return its commit: HEAD itself when the clone is clean.

    With `commit` the clone first catches up with the ticket's newest revision, work that is not fit to be a
    revision is refused, and the clone's branch advances to the result. `progress` hears of work that it leaves out.
    """
    clone = TicketClone(gate, ticket, progress=progress)
    with clone.lock(), settled(clone, submitting=commit) as git:
        if commit:
            moves.follow_before_submitting(clone, git)
        is_told = not commit and progress is not SILENT
        work = clone.survey(git, leave_out_bulk(clone, git) if is_told else ())
        saving.refuse_unsavable(clone, git, work)
        if commit:
            saving.refuse_unfit_for_review(clone, git, work)
        saved = saving.import_work(clone, git, work, message)
        gate.git.run("update-ref", ref, saved)
        if commit:
            advance(git, work, saved)
            unsaved_files.note_left_out(clone, git, work, saved)
        if progress is not SILENT:
            warn_of_work_left_out(clone, git, work)
    gate.log.info("clone.snapshot", ticket=ticket.name, ref=ref, commit=saved)
    return saved


def reset_clone(gate: Gate, ticket: Ticket, commit: str) -> list[str]:
    """Put the clone on a commit of the gate. Returns the refs under which its own work was saved first."""
    clone = TicketClone(gate, ticket)
    with clone.lock():
        _create(clone)
        with settled(clone) as git:
            saved = moves.reset(clone, git, commit)
            moves.update_submodules(clone, git)
    return saved


def merge_into_clone(gate: Gate, ticket: Ticket, commit: str, base: str | None = None) -> list[str]:
    """Merge a commit of the gate into the clone, and return the paths that are left with conflict markers.

    A merge with conflicts stays open, and the next commit or snapshot concludes it. `base` stands in for
    the merge base: a stacked ticket's own base, once the ticket below has landed as a squash.
    """
    clone = TicketClone(gate, ticket)
    with clone.lock():
        _create(clone)
        with settled(clone) as git:
            moves.follow(clone, git)
            conflicts = moves.merge(clone, git, commit, base)
            moves.update_submodules(clone, git)
    return conflicts


def has_unsubmitted_work(gate: Gate, ticket: Ticket) -> bool:
    """Whether the clone's files are in no revision and on no commit of the branch."""
    clone = TicketClone(gate, ticket)
    if not clone.path.exists():
        return False
    with clone.git() as git:
        return saving.is_unsubmitted(clone, git, clone.survey(git))


def disarm_clone(gate: Gate, ticket: Ticket) -> None:
    """Take hooks and settings that run programs out of the clone. Every snapshot does this too."""
    clone = TicketClone(gate, ticket)
    with clone.lock():
        clone.configure()


def remove_clone(gate: Gate, ticket: Ticket) -> list[str]:
    """End the ticket's processes and delete its clone. Returns the refs under which its work was saved.

    Ignored files that are not a tool's output move to `TicketClone.kept`.
    """
    clone = TicketClone(gate, ticket)
    Registry(gate.layout).release(ticket.id)
    saved: list[str] = []
    with clone.lock():
        doomed = clone.folder / "removed"
        remove_tree(doomed)
        if clone.path.exists():
            with settled(clone) as git:
                work = clone.survey(git)
                saving.refuse_unsavable(clone, git, work)
                saving.refuse_added_submodules(clone, work)
                saved = saving.save_aside(clone, git, work, "when it was removed", sides=True)
                if unsaved := unsaved_files.unsaved_files(clone, git, work):
                    unsaved_files.set_aside(clone, unsaved)
            clone.folder.mkdir(parents=True, exist_ok=True)
            clone.path.rename(doomed)  # a half-deleted clone must never pass for work
            remove_tree(doomed)
            gate.log.info("clone.removed", ticket=ticket.name, saved=saved)
    return saved


def agent_data(gate: Gate, ticket: Ticket) -> Path:
    """The folder of the ticket's homes, which hold its agents' conversations and caches."""
    return TicketClone(gate, ticket).homes


def _create(clone: TicketClone) -> None:
    gate, ticket = clone.gate, clone.ticket
    if os.path.lexists(clone.path):
        return
    clone.refuse_if_left_behind()
    clone.progress.doing(f"Cloning for {ticket.name}")
    revision, final = newest_revision(gate, ticket.id), clone.path
    start = revision.sha if revision else gate.tip(ticket.branch)
    try:
        clone.folder.mkdir(parents=True, exist_ok=True)
        for leftover in set(clone.folder.iterdir()) - {clone.homes}:
            remove_tree(leftover)
        clone.path = clone.folder / "draft"
        repository.draft_clone(gate.layout.repo, clone.path, ticket.branch, ticket.name, start)
        clone.note(followed=revision.number if revision else 0)
        clone.configure()
        write_ignores(clone.path, ignore_patterns([]))
        set_started_from(gate, ticket, start)
        history.borrow(gate.layout, clone.path / ".git", moving_to=final / ".git")
        clone.path = clone.path.rename(final)
    except OSError as error:
        problem = f"Cannot make the clone {final}: {error.strerror}."
        step = f"Make room in, or allow writing to, {final.parent}"
        raise GateError("clone-failed", problem, step) from error
    gate.log.info("clone.created", ticket=ticket.name, commit=start)
    if (final / ".gitmodules").exists():
        with clone.git() as git:
            furnishing.place_submodules(clone, git, start)


@contextmanager
def settled(clone: TicketClone, *, submitting: bool = False) -> Iterator[ShieldedGit]:
    """Git on the clone, after undoing what the last program in it may have left."""
    if clone.notes.exposed:
        clone.configure()
    with clone.git() as git:
        repository.clear_locks(git)
        if (undone := undo_unfinished_move(clone, git)) and submitting:
            raise undone  # the user must not take what is submitted for what they last saw
        furnishing.settle_setup(clone, git)
        yield git
