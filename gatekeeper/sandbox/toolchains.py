"""Finds the folders that the user's programs need, and nothing around them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gatekeeper.sandbox.mounts import SYSTEM, is_within

# Version managers and their installs. Their parents, such as ~/.cargo and ~/.local, also hold credentials.
_IN_HOME = (
    *(".pyenv", ".nvm", ".rbenv", ".nodenv", ".goenv", ".asdf", ".volta", ".sdkman", ".rustup"),
    *(".cargo/bin", ".local/bin", ".local/lib", ".tool-versions", ".config/mise/config.toml"),
    *(".local/share/mise", ".local/share/fnm", ".local/share/uv/python", ".local/share/pnpm/global"),
)
_MANAGERS = {name for name in _IN_HOME if "/" not in name} | {"mise"}
_PRIVATE = {".local", ".cargo", ".config"}
_SIGNS_OF_AN_INSTALL = ("lib", "libexec", "conda-meta", "pkg/tool")
_LONGEST_CHAIN = 20
_SHEBANG = re.compile(rb"#![ \t]*(/[^ \t\n\0]+)")


def toolchain_paths(search_path: Iterable[Path], home: Path) -> set[Path]:
    """What must be readable for the programs on PATH to run."""
    found = {home / name for name in _IN_HOME if os.path.exists(home / name)}
    for folder in search_path:
        if not os.path.isdir(folder) or _is_personal(folder.resolve(), home):
            continue
        found.update(_install_of(folder, home))
        if not is_within(folder.resolve(), SYSTEM) or folder == Path("/usr/local/bin"):
            for link in _links_in(folder):
                found.update(program_paths(link, home))
    return _with_real_names(found)


def program_paths(program: Path, home: Path) -> set[Path]:
    """What must be readable for one program to run: each link on the way to it, and its install."""
    found: set[Path] = set()
    for _ in range(_LONGEST_CHAIN):
        if not os.path.isfile(program):
            break
        if not is_within(program, SYSTEM):
            installed = program.parent.name == "bin" or "node_modules" in program.parts
            whole = installed and not _is_personal(program.parent, home)
            found.update(_install_of(program.parent, home) if whole else [program])
        if not program.is_symlink():
            break
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))
    return _with_real_names(found)


def interpreter_of(script: Path) -> Path | None:
    """The program that a script's first line names in full."""
    if not (os.path.isfile(script) and os.access(script, os.R_OK)):
        return None
    with open(script, "rb") as file:
        found = _SHEBANG.match(file.read(256))
    return Path(os.fsdecode(found[1])) if found else None


def _install_of(folder: Path, home: Path) -> Iterator[Path]:
    """A folder of programs, widened to the install that it is part of if there plainly is one."""
    yield folder
    for parent in reversed(folder.parents):
        if parent.name == "node_modules" or parent.name in _MANAGERS:
            yield parent
            return
    prefix = folder.parent
    if folder.name not in ("bin", "sbin") or _is_personal(prefix, home):
        return
    if os.path.isfile(prefix / "pyvenv.cfg"):
        yield prefix
        interpreter = (folder / "python").resolve()
        if not is_within(interpreter, [prefix.resolve()]):
            yield from _install_of(interpreter.parent, home)
    elif any(os.path.isdir(prefix / sign) for sign in _SIGNS_OF_AN_INSTALL):
        yield prefix


def _is_personal(folder: Path, home: Path) -> bool:
    """A home, a checkout or a shared scratch folder is never shown whole for the sake of a program in it."""
    if folder.name in _MANAGERS:
        return False
    if folder.name in _PRIVATE or folder in (Path("/tmp"), Path("/var/tmp"), Path("/run")):
        return True
    return is_within(home, [folder]) or os.path.exists(folder / ".git")


def _links_in(folder: Path) -> list[Path]:
    """The links that lead out of a folder."""
    if not os.access(folder, os.R_OK):
        return []
    with os.scandir(folder) as entries:
        return [Path(entry) for entry in entries if entry.is_symlink() and os.sep in os.readlink(entry)]


def _with_real_names(paths: set[Path]) -> set[Path]:
    return paths | {path.resolve() for path in paths}
