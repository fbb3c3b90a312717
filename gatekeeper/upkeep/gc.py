"""`gc`: frees the disk that finished tickets hold. Work is saved into the gate first, or its clone is kept."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gatekeeper.checks.directory import WARM
from gatekeeper.checks.inputs import checks_folder
from gatekeeper.clones.saving import is_unsubmitted, refuse_added_submodules, unsaved_side_work
from gatekeeper.clones.shelves import Shelf, caches_folder
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.sizes import full_disk, size_of
from gatekeeper.clones.snapshots import submodules_with_side_work
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import unsaved_files
from gatekeeper.clones.workspace import remove_clone
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.liveness import is_alive
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.policy.names import parse_id, shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Problem, Shell
from gatekeeper.sandbox.registry import Registry
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.checks import running_attempts
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import running_jobs
from gatekeeper.store.runs import list_runs
from gatekeeper.store.tickets import Ticket, count_tickets, get_ticket
from gatekeeper.store.warming import cache_settings
from gatekeeper.upkeep import expiry
from gatekeeper.upkeep.lfs import free_unused_content
from gatekeeper.upkeep.space import Share, space_taken


@dataclass
class Item:
    kind: str  # clone, agent-data, check-directory, check-history or cache
    path: str
    ticket: str | None = None
    bytes: int = 0
    has_work: bool = False  # files that are in no revision
    saved: list[str] = field(default_factory=list)  # the refs that now hold its work
    ignored: list[str] = field(default_factory=list)  # files that git ignores, and that are not deleted
    ignored_in: str | None = None  # the folder that they move to
    reason: str | None = None  # why it was kept
    next: str | None = None


@dataclass
class Collection:
    dry_run: bool
    freed: list[Item] = field(default_factory=list)
    kept: list[Item] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)
    expired: list[dict[str, str]] = field(default_factory=list)  # each with its ref, commit and ticket
    expired_bytes: int = 0
    space: list[Share] = field(default_factory=list)  # what is left

    @property
    def freed_bytes(self) -> int:
        return sum(item.bytes for item in self.freed)

    def as_json(self) -> dict[str, Any]:
        return {**dataclasses.asdict(self), "freed_bytes": self.freed_bytes}


def collect_garbage(
    gate: Gate,
    *,
    dry_run: bool = False,
    caches: bool = False,
    expire_before: str = "",
    progress: Progress = SILENT,
) -> Collection:
    """Check directories serve every ticket, so they go only when none is open, or with `caches`.

    Caches go only with `caches`, or once no check names one.
    """
    result = Collection(dry_run)
    if not dry_run:
        Registry(gate.layout).sweep()
    _collect_for_checks(gate, caches, result)  # first: unlike saving a clone's work, this needs no room
    if expire_before:  # before clones are saved, so that nothing is saved and deleted at one go
        _expire_snapshots(gate, expire_before, result)
    for ticket in _finished_tickets(gate, result):
        progress.doing(f"Looking at {ticket.name}")
        with gate.lock(f"gc-{ticket.name}"):
            _collect_ticket(TicketClone(gate, ticket), result)
    if unused_bytes := free_unused_content(gate, dry_run):
        result.freed.append(Item("lfs-content", os.path.join(gate.layout.repo, "lfs"), bytes=unused_bytes))
    if problem := full_disk(gate.layout):
        result.warnings.append(problem.as_json())
    elif not dry_run:
        with gate.lock("gc"):
            gate.git.run("pack-refs", "--all")  # git reads every loose ref on each push
            if expire_before:
                progress.doing("Packing the repository")
                if not expiry.drop_unused_objects(gate):
                    reason = "The room of expired snapshots is given back only while the queue is empty."
                    again = Command("gc --expire", expire_before)
                    result.warnings.append(Problem("in-use", reason, Advice("Once it is:", again)).as_json())
    progress.doing("Measuring what is left")
    result.space = space_taken(gate)
    if not dry_run:
        gate.log.info("gc", actor=gate.actor, freed=len(result.freed), bytes=result.freed_bytes)
    return result


def _collect_for_checks(gate: Gate, everything: bool, result: Collection) -> None:
    config, unused = gate.config, everything or not count_tickets(gate)["open"]
    for folder in _numbered(checks_folder(gate)):
        if unused or int(folder.name) > max(config.runner.parallel, config.parallel_landings):
            _collect_check_directory(gate, folder, result)
    if everything:
        _collect_check_history(gate, result)
    if everything or not cache_settings(config):
        if (checks_folder(gate) / WARM).exists():
            _collect_check_directory(gate, checks_folder(gate) / WARM, result)
        for folder in sorted(caches_folder(gate.layout).glob("*")):
            if (item := Item("cache", str(folder), bytes=size_of(folder))).bytes:
                if result.dry_run or Shelf(gate, folder.name).tidy(keep_current=False):
                    result.freed.append(item)
                else:
                    result.kept.append(dataclasses.replace(item, reason="A check or set-up is using it."))


def _collect_check_history(gate: Gate, result: Collection) -> None:
    """It holds every tree that was ever checked. A check fetches into it before it claims a directory."""
    mirror = checks_folder(gate) / "history.git"
    with gate.lock("checks-history"):
        if mirror.exists() and not (running_jobs(gate) or running_attempts(gate)):
            result.freed.append(Item("check-history", str(mirror), bytes=size_of(mirror)))
            if not result.dry_run:
                remove_tree(draft := mirror.with_suffix(".new"))
                remove_tree(mirror.rename(draft))


def _expire_snapshots(gate: Gate, before: str, result: Collection) -> None:
    with gate.lock("gc"):
        old = expiry.old_snapshots(gate, before)
        result.expired_bytes = expiry.size_of_snapshots(gate, old)
        if not result.dry_run:
            old = expiry.expire(gate, old, before)
    result.expired = [{"ref": each.ref, "commit": each.commit, "ticket": each.ticket} for each in old]


def _finished_tickets(gate: Gate, result: Collection) -> Iterator[Ticket]:
    """Those with something on disk. Each is read when its turn comes: it may have been reopened."""
    clones = Path(gate.layout.clones)
    numbers = {
        parse_id(path.name, "T", bare=False) for path in (*clones.glob("T-*"), *clones.glob(".tickets/T-*"))
    }
    for number in sorted(number for number in numbers if number is not None):
        try:
            ticket = get_ticket(gate, number)
        except GateError as error:
            if os.path.lexists(clone := gate.layout.clone(number)):
                result.kept.append(Item("clone", clone, reason=error.message))
            continue
        if ticket.state != "open":
            yield ticket


def _collect_ticket(clone: TicketClone, result: Collection) -> None:
    gate, ticket = clone.gate, clone.ticket
    for kind, path, free in (
        ("clone", clone.path, _free_clone),
        ("agent-data", clone.folder, _free_agent_data),
    ):
        if not os.path.lexists(path):
            continue
        item = Item(kind, str(path), ticket.name, size_of(path))
        try:
            _require_unused(gate, ticket)
            free(clone, item, result.dry_run)
        except (GateError, OSError) as error:  # one stubborn clone must not stop the rest
            cause = explain_failure(error, gate.log.path, gate.layout.database)
            gate.log.warning("gc-kept", ticket=ticket.name, code=cause.code, message=cause.message)
            result.kept.append(dataclasses.replace(item, reason=cause.message, next=cause.next_step))
            return
        result.freed.append(item)


def _require_unused(gate: Gate, ticket: Ticket) -> None:
    if get_ticket(gate, ticket.id).state == "open":
        raise GateError("in-use", "The ticket was reopened.", Command("ticket show", ticket.name))
    if any(not run.follow_up_done for run in list_runs(gate, ticket=ticket.id)):
        raise GateError("in-use", "A run has not finished with it.", Command("session show", ticket.name))
    for entry in Registry(gate.layout).entries():
        if entry.ticket == ticket.id and is_alive(entry.owner):
            raise GateError("in-use", f"Its {entry.purpose} is still running.", Command("gc"))


def _free_clone(clone: TicketClone, item: Item, dry_run: bool) -> None:
    with clone.git() as git:
        work = clone.survey(git)
        if inner := [*work.nested, *work.changed_submodules, *submodules_with_side_work(git, work)]:
            reason = f"{inner[0]} in it is a repository with work of its own, which the gate cannot save."
            step = f"Move {clone.path / inner[0]} elsewhere, or delete it."
            raise GateError("nested-repository", reason, step)
        refuse_added_submodules(clone, work)
        _refuse_linked_worktrees(clone, git)
        item.has_work = is_unsubmitted(clone, git, work) or bool(unsaved_side_work(clone, git))
        item.ignored = unsaved_files(clone, git, work)
        item.ignored_in = str(clone.kept) if item.ignored else None
    if not dry_run:
        _require_unused(clone.gate, clone.ticket)  # again: looking through a large clone takes a while
        item.saved = remove_clone(clone.gate, clone.ticket)


def _refuse_linked_worktrees(clone: TicketClone, git: ShieldedGit) -> None:
    for entry in (git.git_dir / "worktrees").glob("*"):
        folder = Path(git.read(f"worktrees/{entry.name}/gitdir").strip()).parent
        if folder.is_absolute() and folder.is_dir():
            step = Shell(f"git -C {shell_word(str(clone.path))} worktree remove {shell_word(str(folder))}")
            reason = f"The worktree {folder} depends on it."
            raise GateError("in-use", reason, Advice("Once you are done with that:", step))


def _free_agent_data(clone: TicketClone, item: Item, dry_run: bool) -> None:
    if dry_run:
        return
    with clone.lock():
        if clone.path.exists():
            raise GateError("in-use", "The ticket has a clone again.", Command("gc"))
        remove_tree(clone.folder)


def _numbered(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.name.isdecimal())


def _collect_check_directory(gate: Gate, folder: Path, result: Collection) -> None:
    item = Item("check-directory", str(folder))
    try:
        with FileLock(Path(gate.layout.locks, f"check-directory-{folder.name}.lock"), blocking=False):
            item.bytes = size_of(folder)
            if not result.dry_run:
                remove_tree(folder / "key")  # first, so that a half-removed directory never counts as set up
                remove_tree(folder)
    except Timeout:
        result.kept.append(dataclasses.replace(item, reason="A check is running in it."))
    except OSError as error:
        cause = explain_failure(error, gate.log.path, gate.layout.database)
        gate.log.failure("gc-kept", error, path=item.path)
        result.kept.append(dataclasses.replace(item, reason=cause.message, next=cause.next_step))
    else:
        result.freed.append(item)
