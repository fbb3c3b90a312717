"""When set-up may be reused: only while all that it was seen to read, or may have read, is unchanged."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from gatekeeper.core.config import RunnerConfig
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import one_line, to_git
from gatekeeper.sandbox.reads import Reads, folders_of
from gatekeeper.sandbox.untrusted import write_plain

_REGULAR = "100"  # how the mode of a file that is no link and no submodule begins
_EMPTY = (  # the empty blob, in SHA-1 and SHA-256
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


def setup_key(runner: RunnerConfig, files: Mapping[str, str], reads: Reads, *, strict: bool = True) -> str:
    """Changes when set-up must run again. `files` gives each path's mode and object, as `ls-tree` does.

    No watch sees a test such as `[ -e file ]`, so the name and kind of every path count too. They count
    only in folders that set-up listed if runner.setup_inputs vouches for the rest. Without `strict`, they
    count only in those and where it read something.
    """
    if not runner.setup:
        return ""
    declared, seen = _declared(runner, files), reads.opened | reads.changed
    if reads.gap and not declared:
        contents, names = set(files), []
    else:
        contents = declared | {
            path for path, about in files.items() if path in seen or not about.startswith(_REGULAR)
        }
        folders = seen if declared else seen | {path.rpartition("/")[0] for path in seen}
        names = [
            f"{path} {_kind(files.get(path, ''))}"
            for path in (*files, *folders_of(files))
            if (strict and not declared) or path.rpartition("/")[0] in folders
        ]
    inputs = sorted(f"{path} {files[path]}" for path in contents)
    return sha256(to_git("\0".join([runner.setup, *runner.setup_inputs, "", *inputs, "", *sorted(names)])))


def idle_inputs(runner: RunnerConfig, files: Mapping[str, str]) -> list[str]:
    """A warning for each glob in runner.setup_inputs that matches nothing."""
    if not runner.setup_inputs:
        return []
    from gatekeeper.core.globs import unmatched  # slow to import

    idle = unmatched(runner.setup_inputs, files)
    return [f'runner.setup_inputs: "{one_line(pattern)}" matches no file.' for pattern in idle]


def save_reads(file: Path, reads: Reads) -> None:
    fields = {"opened": sorted(reads.opened), "changed": sorted(reads.changed), "gap": reads.gap}
    write_plain(file.parent, file.name, json.dumps(fields).encode())


def load_reads(file: Path) -> Reads:
    try:
        fields = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):  # none yet, or cut short by a power loss
        return Reads()
    return Reads(set(fields["opened"]), set(fields["changed"]), fields["gap"])


def _declared(runner: RunnerConfig, files: Mapping[str, str]) -> set[str]:
    if not runner.setup_inputs:
        return set()
    from gatekeeper.core.globs import matcher  # slow to import

    return set(filter(matcher(runner.setup_inputs), files))


def _kind(about: str) -> str:
    return f"{about[:6]} {about.endswith(_EMPTY)}"
