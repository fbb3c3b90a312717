"""Lets a sandbox install a pinned toolchain into its own home, beside the user's, which stay read-only."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.untrusted import unlink_links, write_plain


class _Manager(NamedTuple):
    variable: str
    folder: str  # in the home, unless the variable names another
    pins: tuple[str, ...]  # files in which a project names its version
    installs: str  # the folder in it that holds one folder for each version
    shown: tuple[str, ...] = ()  # its own programs
    copied: tuple[str, ...] = ()  # globs of what it rewrites when it installs


_MANAGERS = (
    _Manager(
        "RUSTUP_HOME",
        ".rustup",
        ("rust-toolchain.toml", "rust-toolchain"),
        "toolchains",
        (),
        ("settings.toml",),
    ),
    _Manager("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", (".python-version", "uv.lock"), ""),
    _Manager(
        "PYENV_ROOT",
        ".pyenv",
        (".python-version",),
        "versions",
        ("bin", "libexec", "plugins", "pyenv.d", "completions"),
        ("version", "shims/[!.]*"),
    ),
)


def make_room(spec: SandboxSpec, user_home: Path, read: Iterable[Path]) -> set[Path]:
    """`read`, with each version manager's folder replaced by its parts. The sandbox's home then shows between them."""
    paths = set(read)
    for manager in _MANAGERS:
        root = Path(os.environ.get(manager.variable) or user_home / manager.folder)
        if root not in paths or user_home not in root.parents:
            continue
        place = root.relative_to(user_home)
        if _is_wanted(manager, spec, place):
            paths = {path for path in paths if root not in (path, *path.parents)}
            paths |= {*(root / manager.installs).glob("[!.]*/"), *(root / name for name in manager.shown)}
            _furnish(manager, spec.home, place, root)
    return paths


def _is_wanted(manager: _Manager, spec: SandboxSpec, place: Path) -> bool:
    """It costs a mount for each version, so it is done only where something may be, or was, installed."""
    if spec.bare:
        return False
    if spec.network and spec.purpose in ("setup", "check"):
        return True
    with suppress(OSError):  # where the whole folder was shown, an empty mount point is left
        if os.listdir(spec.home / place):
            return True
    return spec.network and any(os.path.lexists(spec.work / pin) for pin in manager.pins)


def _furnish(manager: _Manager, home: Path, place: Path, root: Path) -> None:
    unlink_links(home, place / manager.installs)
    for file in (file for glob in manager.copied for file in root.glob(glob) if file.is_file()):
        copy, found = place / file.relative_to(root), file.stat()
        # What the sandbox has set stands until the user sets something later.
        if not os.path.lexists(home / copy) or (home / copy).lstat().st_mtime < found.st_mtime:
            write_plain(home, copy, file.read_bytes(), found.st_mode & 0o755)
    for version in (home / place / manager.installs).glob("[!.]*/"):
        if not (root / manager.installs / version.name).exists():
            with suppress(OSError):  # it is the sandbox's own, and not the mount point of one that has gone
                version.rmdir()
