"""runner.setup and runner.copy: what clones and check directories need beyond their tracked files."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from pathlib import Path

from gatekeeper.core.config import RunnerConfig
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.source import source_checkout
from gatekeeper.sandbox.mounts import is_within
from gatekeeper.sandbox.untrusted import read_plain, walk, write_plain
from gatekeeper.store.gate import Gate

SETUP_SECONDS = 3600


def read_listing(output: bytes) -> dict[str, str]:
    """Each path of `git ls-tree -r -z`, with its mode and object."""
    entries = (entry.partition("\t") for entry in from_git(output).split("\0")[:-1])
    return {path: about for about, _, path in entries}


def files_to_copy(
    gate: Gate, warn: Callable[[str], None], runner: RunnerConfig | None = None
) -> dict[str, Path]:
    """runner.copy, from each file's place in the project to its source."""
    if not (patterns := (runner or gate.config.runner).copy):
        return {}
    from gatekeeper.core import globs  # slow to import, and `ticket new` comes this way

    checkout = source_checkout(gate)
    exclusions = [name for name in patterns if name.startswith("!")]
    is_wanted = globs.matcher(["**", *exclusions])
    found: dict[str, Path] = {}
    for name in (name for name in patterns if name not in exclusions):
        if not os.path.isabs(os.path.expanduser(name)) and checkout is None:
            problem = f"runner.copy names {name}, but this gate knows of no checkout to take it from."
            step = Advice("Give the file's full path:", Command("config edit"))
            raise GateError("bad-config", problem, step)
        if not (sources := globs.on_disk(name, checkout)):
            warn(f'runner.copy: "{one_line(name)}" matches no file, so nothing is copied for it.')
        for source in sources:
            top = checkout if checkout and checkout in source.parents else source.parent
            found.update({file.relative_to(top).as_posix(): file for file in _files_in(source)})
    private = [Path(gate.layout.repo), Path(gate.layout.clones)]
    return {
        place: file
        for place, file in found.items()
        if is_wanted(place)
        and ".git" not in place.lower().split("/")
        and not is_within(file.resolve(), private)
    }


def state_of(source: Path) -> str:
    """Changes when the source of a copy does."""
    found = source.stat()
    return f"{found.st_mtime_ns} {found.st_size}"


def copy_file(source: Path, root: Path, place: str) -> None:
    try:
        data, mode = source.read_bytes(), stat.S_IMODE(source.stat().st_mode)
    except OSError as error:
        problem = f"Cannot copy {source}: {error.strerror}."
        raise GateError("copy-failed", problem, "Make it readable, or take it out of runner.copy.") from error
    if read_plain(root, place, len(data) + 1) != data:
        write_plain(root, place, data, mode)


def _files_in(source: Path) -> list[Path]:
    inside = [source / entry.path for entry in walk(source.resolve())] if source.is_dir() else []
    return [path for path in (source, *inside) if os.path.isfile(path)]
