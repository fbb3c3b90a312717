"""runner.setup and runner.copy: what clones and check directories need beyond their tracked files."""

from __future__ import annotations

import glob
import os
import re
import stat
from collections.abc import Callable, Collection
from pathlib import Path

from gatekeeper.core.config import RunnerConfig
from gatekeeper.core.errors import GateError
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import from_git, to_git
from gatekeeper.repo.source import source_checkout
from gatekeeper.sandbox.mounts import is_within
from gatekeeper.sandbox.untrusted import read_plain, write_plain
from gatekeeper.store.gate import Gate

SETUP_SECONDS = 3600
_MANIFESTS = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.(?:py|cfg)|(?:requirements|constraints)[^/]*(?:/[^/]*)?\.(?:txt|in)"
    r"|[^/]*-requirements\.txt|Pipfile|[^/]*\.lock|[^/]*-lock\.(?:json|yaml)|npm-shrinkwrap\.json|package\.json"
    r"|pnpm-workspace\.yaml|\.npmrc|\.yarnrc\.yml|go\.(?:mod|sum|work)|Cargo\.toml|Gemfile|composer\.json"
    r"|pom\.xml|\.python-version|\.nvmrc|\.tool-versions|rust-toolchain(?:\.toml)?)$"
)
# Such a set-up makes something from the source, and a stale copy of that would be tested in its place.
_BUILDS = re.compile(
    r"\b(?:c?make|build|compile|generate|tsc|setup\.py)\b"
    r"|\bpip3? install (?:(?!-e |--editable )[^&;| ]+ )*['\"]?\.(?![\w/])"
)


def read_listing(output: bytes) -> dict[str, str]:
    """Each path of `git ls-tree -r -z`, with its mode and object."""
    entries = (entry.partition("\t") for entry in from_git(output).split("\0")[:-1])
    return {path: about for about, _, path in entries}


def setup_key(runner: RunnerConfig, files: dict[str, str]) -> str:
    """Changes when set-up must run again: when its command or one of its input files does."""
    inputs = [f"{path}\0{files[path]}" for path in _inputs(runner, files)] if runner.setup else []
    return sha256(to_git("\0".join([runner.setup, *inputs])))


def _inputs(runner: RunnerConfig, files: Collection[str]) -> list[str]:
    if runner.setup_inputs:
        from wcmatch import glob as patterns  # slow to import, and `ticket new` comes this way

        wanted = [form for name in runner.setup_inputs for form in (name, name.rstrip("/") + "/**")]
        wanted = [name.removeprefix("./") for name in wanted]
        return sorted(patterns.globfilter(list(files), wanted, flags=patterns.GLOBSTAR | patterns.DOTGLOB))
    if _BUILDS.search(runner.setup):
        return sorted(files)
    named = {word.removeprefix("./") for word in re.split(r"[\s;&|<>()'\"=]+", runner.setup)}
    return sorted(path for path in files if path in named or _MANIFESTS.search(path))


def files_to_copy(gate: Gate, warn: Callable[[str], None]) -> dict[str, Path]:
    """runner.copy, from each file's place in the project to its source."""
    checkout = source_checkout(gate)
    found: dict[str, Path] = {}
    for name in gate.config.runner.copy:
        pattern = os.path.expanduser(name)
        if not os.path.isabs(pattern) and checkout is None:
            problem = f"runner.copy names {name}, but this gate knows of no checkout to take it from."
            raise GateError("bad-config", problem, "Give the file's full path: gatekeeper config edit")
        matches = glob.glob(pattern, root_dir=checkout, recursive=True, include_hidden=True)
        if not matches:
            warn(f"runner.copy names {name}, which does not exist, so it was not copied.")
        for match in matches:
            source = Path(os.path.normpath(Path(checkout or "", match)))
            top = checkout if checkout and checkout in source.parents else source.parent
            found.update({file.relative_to(top).as_posix(): file for file in _files_in(source)})
    private = [Path(gate.layout.repo), Path(gate.layout.clones)]
    return {
        place: file
        for place, file in found.items()
        if ".git" not in place.lower().split("/") and not is_within(file.resolve(), private)
    }


def copy_file(source: Path, root: Path, place: str) -> None:
    try:
        data, mode = source.read_bytes(), stat.S_IMODE(source.stat().st_mode)
    except OSError as error:
        problem = f"Cannot copy {source}: {error.strerror}."
        raise GateError("copy-failed", problem, "Make it readable, or take it out of runner.copy.") from error
    if read_plain(root, place, len(data) + 1) != data:
        write_plain(root, place, data, mode)


def _files_in(source: Path) -> list[Path]:
    inside = [Path(parent, name) for parent, _, names in os.walk(source) for name in names]
    return [path for path in (source, *inside) if path.is_file()]
