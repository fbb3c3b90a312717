"""Brings the user's login and settings for an agent into a sandbox, and nothing else of theirs."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gatekeeper.core.text import from_git
from gatekeeper.runner.agents.base import Needs
from gatekeeper.runner.agents.presets import Preset
from gatekeeper.sandbox.untrusted import remove_tree, unlink_links, write_plain

_MOVED_BY = {
    ".config/": "XDG_CONFIG_HOME",
    ".local/share/": "XDG_DATA_HOME",
    ".local/state/": "XDG_STATE_HOME",
    ".cache/": "XDG_CACHE_HOME",
    ".claude/": "CLAUDE_CONFIG_DIR",
    ".codex/": "CODEX_HOME",
}
_PACKAGES = "node_modules"  # too big to copy, so it is shown read-only
_REFERENCE = re.compile(r"\{(env|file):([^}\n]+)\}")


def user_path(name: str) -> Path:
    """Where the user really keeps what is at `~/name` by default."""
    for prefix, variable in _MOVED_BY.items():
        if name.startswith(prefix) and os.path.isabs(folder := os.environ.get(variable, "")):
            return Path(folder, name.removeprefix(prefix))
    return Path.home() / name


def needs_of(preset: Preset) -> Needs:
    read = [user_path(name) for name in _package_folders(preset)]
    variables = list(preset.keys)
    if preset.kind == "opencode":
        read += [Path(os.environ.get(name, "")) for name in ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")]
        for kind, target in _opencode_references():
            if kind == "env":
                variables.append(target)
            else:
                read.append(Path(os.path.expanduser(target)))
    return Needs(
        read=tuple(path for path in read if path.is_absolute() and os.path.exists(path)),
        write=tuple(path for path in map(user_path, preset.logins) if os.path.exists(path)),
        pass_env=tuple(variables),
    )


def copy_settings(preset: Preset, home: Path) -> None:
    """Copied afresh, so that what an agent does to them reaches neither the user nor later runs."""
    for name in preset.settings:
        source = user_path(name)
        if source.is_dir():
            _empty(home, name)
        for file in _files(source):
            mode = file.stat().st_mode & 0o700 | 0o600
            write_plain(home, name / file.relative_to(source), file.read_bytes(), mode)
    for name in (*preset.logins, *_package_folders(preset)):
        source = user_path(name)
        if source.exists() and source != Path.home() / name:
            # The sandbox shows it under its own name, but the agent looks in the default place.
            write_plain(home, name, b"")
            (home / name).unlink()
            (home / name).symlink_to(source)


def _package_folders(preset: Preset) -> list[str]:
    return [f"{name}/{_PACKAGES}" for name in preset.settings]


def _opencode_references() -> Iterator[tuple[str, str]]:
    """Settings name keys as {env:NAME} or {file:PATH}."""
    for file in user_path(".config/opencode").glob("*.json*"):
        if file.is_file():
            yield from _REFERENCE.findall(from_git(file.read_bytes()))


def _empty(home: Path, name: str) -> None:
    unlink_links(home, Path(name))
    for child in list((home / name).glob("*")):
        if child.name != _PACKAGES:
            remove_tree(child)


def _files(source: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, since many people keep their settings in a repository of dotfiles."""
    if source.is_file():
        yield source
    elif source.is_dir() and (real := source.resolve()) not in above:
        for child in source.iterdir():
            if child.name not in (_PACKAGES, ".git"):
                yield from _files(child, above | {real})
