"""`uninstall`: makes an ordinary bare repository of a gate. It deletes nothing but its own hooks and settings.

The records move last, so a run that is cut short can be repeated.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from gatekeeper.clones.workspace import has_unsubmitted_work, snapshot
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import is_alive
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.install.files import install_lock, read_file, set_aside, unused_name
from gatekeeper.install.foreign import CHAINED, OUR_MARK
from gatekeeper.install.history import read_refs
from gatekeeper.install.hooks import HOOKS, is_ours
from gatekeeper.install.settings import wanted_settings
from gatekeeper.policy.names import HEADS, is_agent, saved_prefix, some, ticket_name
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import EVERYTHING, Wait, lift_hold, list_holds, set_hold
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, list_tickets


@dataclass
class Removal:
    """What was done, or would be."""

    gate: str
    done: bool
    records: str  # where the database, settings and logs go
    clones: str | None  # they stay where they are
    branches: list[str] = field(default_factory=list)  # new ones, for work that has not landed
    restored_hooks: list[str] = field(default_factory=list)
    dropped_jobs: int = 0
    warnings: list[Problem] = field(default_factory=list)


def uninstall(gate: Gate, *, dry_run: bool, progress: Progress = SILENT) -> Removal:
    """Unless `dry_run`, `gate` is closed afterwards."""
    layout = gate.layout
    if is_agent(gate.actor):
        raise GateError(
            "agent-cannot-review", "An agent cannot uninstall the gate.", "Ask a person to do it."
        )
    records = unused_name(layout.repo.removesuffix(".git") + ".uninstalled")
    removal = Removal(
        layout.repo, not dry_run, records, layout.clones if os.path.isdir(layout.clones) else None
    )
    removal.restored_hooks = list(_earlier_hooks(layout))
    removal.dropped_jobs = sum(job.state == jobs.WAITING for job in jobs.unfinished_jobs(gate))
    if dry_run:
        removal.warnings += filter(None, [_in_use(gate)])
        _keep_work(gate, removal, progress)
        return removal
    if not os.access(os.path.dirname(records), os.W_OK):
        reason = f"The gate's records cannot move to {records}, so nothing was changed."
        raise GateError("cannot-uninstall", reason, f"Allow writing to {os.path.dirname(records)}")
    with install_lock(layout), _queue_held(gate):
        _keep_work(gate, removal, progress)
        with gate.transaction():
            gate.record("uninstall", None, branches=removal.branches)
        gate.log.info("uninstall", actor=gate.actor, branches=removal.branches, records=records)
        _remove_settings(gate.git)
        removal.warnings += _restore_hooks(layout, records)
    gate.close()
    shutil.move(layout.state, records)
    return removal


def _in_use(gate: Gate) -> GateError | None:
    entries = Registry(gate.layout).entries()
    busy = {job.ticket for job in jobs.running_jobs(gate)}
    busy |= {entry.ticket or 0 for entry in entries if is_alive(entry.owner)}
    if not busy:
        return None
    names = some([ticket_name(number) if number else "the gate itself" for number in sorted(busy)])
    step = Advice("Let that end, and start nothing more:", Command("queue pause"))
    return GateError("in-use", f"A job, an agent or a shell is still at work for {names}.", step)


@contextmanager
def _queue_held(gate: Gate) -> Iterator[None]:
    with gate.transaction():
        if refusal := _in_use(gate):
            raise refusal
        was_held = EVERYTHING in list_holds(gate)
        if not was_held:
            set_hold(
                gate, EVERYTHING, Wait("paused", "The gate is being uninstalled.", Command("queue resume"))
            )
    try:
        yield
    except BaseException:
        if not was_held:
            lift_hold(gate, EVERYTHING)
        raise


def _keep_work(gate: Gate, removal: Removal, progress: Progress) -> None:
    """On branches, since a plain `git clone` takes nothing from refs/gatekeeper/."""
    taken = read_refs(gate.git, HEADS)
    folder = _free_name(f"{HEADS}unlanded", taken)
    for ticket in sorted(list_tickets(gate), key=lambda each: each.id):
        progress.doing(f"Looking at {ticket.name}")
        for suffix, commit in _unlanded(gate, ticket, removal):
            ref = _free_name(f"{folder}/{ticket.name}{suffix}", taken, commit)
            if removal.done:
                gate.git.run("update-ref", ref, commit, taken.get(ref, ""))
            removal.branches.append(ref.removeprefix(HEADS))


def _unlanded(gate: Gate, ticket: Ticket, removal: Removal) -> Iterator[tuple[str, str]]:
    if ticket.state != "merged" and (revision := newest_revision(gate, ticket.id)):
        yield "", revision.sha
    try:
        if has_unsubmitted_work(gate, ticket):
            ref = f"{saved_prefix(ticket.id)}uninstalled-{os.urandom(4).hex()}"
            message = f"Unsubmitted work of {ticket.name}: {ticket.title}"
            yield "-unsubmitted", snapshot(gate, ticket, ref, message) if removal.done else ""
    except GateError as error:  # the clone stays, so nothing is lost
        reason = f"Some of {ticket.name}'s work is only in {gate.layout.clone(ticket.id)}. {error.message}"
        removal.warnings.append(error.but(message=reason))


def _free_name(ref: str, taken: dict[str, str], commit: str = "") -> str:
    """One that no branch has, unless that is at `commit` already."""
    names = (f"{ref}-{number}" if number > 1 else ref for number in count(1))
    return next(name for name in names if taken.get(name, commit) == commit)


def _remove_settings(git: Git) -> None:
    """A value that somebody has changed is theirs."""
    present = [entry.partition("\n") for entry in git.text("config", "--local", "--list", "-z").split("\0")]
    ours = {key.lower(): value for key, value in wanted_settings(awaiting_seed=False, pack_size=None).items()}
    for key, _, value in dict.fromkeys(present):
        if key == "receive.maxinputsize" or (key != "core.bare" and ours.get(key.lower()) == value):
            git.run("config", "--fixed-value", "--unset-all", key, value)


def _earlier_hooks(layout: Layout) -> dict[str, Path]:
    """Those that install moved out of the way, by name."""
    places = {name: Path(layout.foreign_hooks, name) for name in CHAINED}
    places["proc-receive"] = Path(layout.state, "set-aside", "proc-receive.old")
    return {
        name: place
        for name, place in places.items()
        if os.path.lexists(place) and OUR_MARK not in (read_file(str(place)) or b"")
    }


def _restore_hooks(layout: Layout, records: str) -> Iterator[Problem]:
    earlier = _earlier_hooks(layout)
    for name in HOOKS:
        path = os.path.join(layout.hooks, name)
        content = read_file(path)
        if content and not is_ours(layout, name, content):
            if OUR_MARK not in content and name not in earlier:
                continue
            place = os.path.join(records, os.path.relpath(set_aside(layout, path), layout.state))
            yield Problem("hook-set-aside", f"The {name} hook had been edited. It is kept at {place}.")
        if name in earlier:
            os.replace(earlier[name], path)
        else:
            Path(path).unlink(missing_ok=True)
    foreign = Path(layout.foreign_hooks)
    for link in foreign.glob("*"):
        if link.is_symlink() and link.readlink() == Path(os.pardir, "hooks", link.name):
            link.unlink()
    if foreign.is_dir() and not any(foreign.iterdir()):
        foreign.rmdir()
