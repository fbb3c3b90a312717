"""`backup`: a copy of the whole gate as it was at one moment, made while the gate goes on working.

The copy is itself a gate, so restoring needs no format and no tool: put it in place and run `doctor --fix`.
"""

from __future__ import annotations

import dataclasses
import os
import re
import shutil
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gatekeeper.clones.workspace import has_unsubmitted_work, snapshot
from gatekeeper.core.clock import now
from gatekeeper.core.database import connect
from gatekeeper.core.durability import sync, sync_tree
from gatekeeper.core.layout import Layout
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.core.text import to_git
from gatekeeper.install.history import read_refs
from gatekeeper.policy.names import HEADS, ZERO, saved_prefix, shell_word
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.submit import require_idle
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.copies import freeze_view, write_copy
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import list_tickets
from gatekeeper.upkeep.lfs import copy_content

# Copied in a way of their own, or meaningful only to running processes.
_NOT_PLAIN_FILES = {"objects", "refs", "packed-refs", "logs", "worktrees", "gc.pid", "lfs"} | {
    f"gatekeeper/{name}"
    for name in ("gate.db", "gate.db-wal", "gate.db-shm", "locks", "pushes", "processes", "environments")
}
_REFLOG_MOVE = re.compile(rb"^([0-9a-f]{40}) ([0-9a-f]{40}) ", re.MULTILINE)


@dataclass
class Backup:
    path: str
    at: str = ""
    branches: dict[str, str] = field(default_factory=dict)
    saved: dict[str, str] = field(default_factory=dict)  # ticket -> the ref of its clone's unsubmitted work
    not_saved: dict[str, str] = field(default_factory=dict)  # ticket -> why its clone's work is left out
    damaged_lfs: list[str] = field(default_factory=list)  # the digests of Git LFS content that is left out

    @property
    def restore_command(self) -> str:
        return f"cp -a {shell_word(self.path)} NEW.git && gatekeeper --gate NEW.git doctor --fix"

    def as_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def back_up(gate: Gate, destination: str | Path, progress: Progress = SILENT) -> Backup:
    """`destination` appears whole and verified, or not at all."""
    target = Path(destination).expanduser().resolve()
    backup, draft = Backup(str(target)), target.parent / f".{target.name}.partial"
    with gate.lock("backup"):
        try:
            _require_room(gate, target)
            remove_tree(draft)
            draft.mkdir(mode=0o700, parents=True)
            try:
                _save_clones(gate, backup, progress)
                _copy(gate, draft, backup, progress)
                draft.replace(target)
                sync(str(target.parent))
            finally:
                remove_tree(draft)
                for ref in backup.saved.values():  # here, the clone still has that work
                    gate.git.run("update-ref", "-d", ref)
        except OSError as error:
            reason = f"Cannot write the backup {target}: {error.strerror or error}."
            step = "Free space, or name a place that you may write to."
            raise GateError("backup-failed", reason, step) from error
    gate.log.info("backup", actor=gate.actor, **backup.as_json())
    return backup


def _require_room(gate: Gate, target: Path) -> None:
    if any(target.is_relative_to(Path(place).resolve()) for place in (gate.layout.repo, gate.layout.clones)):
        reason = f"{target} is inside the gate or its clones, and would be lost with them."
        raise GateError("bad-destination", reason, "Name a folder elsewhere.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        folder = target.parent if not target.is_dir() or (target / "HEAD").exists() else target
        fresh = folder / f"{Path(gate.layout.repo).stem}-{_stamp()}.git"
        reason = f"{target} already exists, and a backup never overwrites anything."
        raise GateError("bad-destination", reason, Command("backup", str(fresh)))


def _save_clones(gate: Gate, backup: Backup, progress: Progress) -> None:
    """Clones are not copied, but their unsubmitted files become a commit."""
    for ticket in list_tickets(gate, "open") + list_tickets(gate, "merged"):
        if not os.path.isdir(gate.layout.clone(ticket.id)):
            continue
        progress.doing(f"Looking at {ticket.name}'s clone")
        ref = f"{saved_prefix(ticket.id)}backup-{_stamp()}"
        try:
            require_idle(gate, ticket)
            if has_unsubmitted_work(gate, ticket):
                snapshot(gate, ticket, ref, f"Work in {ticket.name}'s clone at a backup")
                backup.saved[ticket.name] = ref
        except GateError as error:  # reported, and no reason to go without a backup
            backup.not_saved[ticket.name] = error.message


def _copy(gate: Gate, draft: Path, backup: Backup, progress: Progress) -> None:
    repo = Path(gate.layout.repo)
    progress.doing("Copying hooks, settings and logs")
    _copy_plain_files(repo, draft)
    with closing(connect(gate.layout.database)) as reader:
        # Under the write lock no revision is stored and no landing is claimed. One that was claimed before may
        # still move its branch, and the copy settles that from its refs, as after a crash.
        with gate.transaction():
            freeze_view(reader)
            backup.at, refs = now(), read_refs(gate.git, "refs/")
            logs = [repo / "logs" / ref for ref in refs if ref.startswith(HEADS)]
            files = {path: path.read_bytes() for path in (*logs, Path(gate.layout.config)) if path.is_file()}
        progress.doing("Copying the database")
        write_copy(reader, Layout(draft).database)
    for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags"):
        (draft / folder).mkdir(parents=True)
    files[repo / "packed-refs"] = to_git("".join(f"{sha} {ref}\n" for ref, sha in refs.items()))
    for path, content in files.items():
        (copy := draft / path.relative_to(repo)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    progress.doing("Copying objects")
    past = {
        sha.decode() for path in logs for move in _REFLOG_MOVE.findall(files.get(path, b"")) for sha in move
    }
    wanted = "".join(f"{sha}\n" for sha in {*refs.values(), *past} - {ZERO})
    _pack(gate, wanted, draft)
    backup.damaged_lfs = copy_content(gate, draft, progress)
    progress.doing("Verifying the copy")
    with Gate(draft, gate.actor) as restored:
        restored.git.run("fsck", "--connectivity-only", "--no-dangling", "--no-progress")
    backup.branches = {name: refs[HEADS + name] for name in gate.config.protected if HEADS + name in refs}
    sync_tree(str(draft))


def _pack(gate: Gate, wanted: str, draft: Path) -> None:
    """By git, since a copy of the files could miss objects that a concurrent repack is moving."""
    # git writes a pack beside its objects and then renames it, which cannot cross file systems. So it works
    # in the copy, and borrows from the gate.
    source = os.path.join(gate.layout.repo, "objects").replace("\\", "\\\\").replace('"', '\\"')
    places = {
        "GIT_OBJECT_DIRECTORY": str(draft / "objects"),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{source}"',
    }
    options = ("--revs", "--delta-base-offset", "--quiet", "--non-empty")
    gate.git.run("pack-objects", *options, str(draft / "objects/pack/pack"), data=wanted.encode(), env=places)


def _copy_plain_files(repo: Path, draft: Path) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        paths = {name: Path(folder, name).relative_to(repo).as_posix() for name in names}
        return [name for name, path in paths.items() if path in _NOT_PLAIN_FILES or name.endswith(".lock")]

    def copy(source: str, place: str) -> None:
        with suppress(FileNotFoundError):  # a log that was rotated, or a draft that was renamed, just now
            shutil.copy2(source, place)

    shutil.copytree(repo, draft, symlinks=True, ignore=left_out, copy_function=copy, dirs_exist_ok=True)
    draft.chmod(0o700)  # prompts, transcripts and gate.toml may hold secrets


def _stamp() -> str:
    return re.sub(r"[-:]", "", now()[:19])
