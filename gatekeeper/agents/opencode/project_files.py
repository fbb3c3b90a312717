"""Takes back the "$schema" line that OpenCode adds to a project's config files when it loads them.

Switching project config off would avoid it, but would also drop AGENTS.md from the prompt.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gatekeeper.core.text import from_git, to_git
from gatekeeper.sandbox.untrusted import read_plain, write_plain

CONFIG_FILES = tuple(
    f"{folder}opencode.{kind}" for folder in ("", ".opencode/") for kind in ("json", "jsonc")
)
_OPENING = re.compile(r'\A[\s\ufeff]*\{(\n  "\$schema": "https://opencode\.ai/config\.json",)?')


@contextmanager
def config_kept(project: Path) -> Iterator[None]:
    """Wrap the request that loads the project. No tool runs then, so no real edit is at stake."""
    # Noted beside the project, out of the agent's reach, in case we are killed in between.
    note = project.with_name(f".{project.name}.opencode-config")
    if note.exists():
        _restore(project, json.loads(note.read_bytes()))
    before = _read_all(project)
    if before:
        write_plain(note.parent, note.name, json.dumps(before).encode())
    try:
        yield
    finally:
        _restore(project, before)
        note.unlink(missing_ok=True)


def _read_all(project: Path) -> dict[str, str]:
    root = project.resolve()
    targets = [(root / name).resolve() for name in CONFIG_FILES if (root / name).exists()]
    names = [str(target.relative_to(root)) for target in targets if target.is_relative_to(root)]
    return {name: from_git(data) for name in names if (data := read_plain(root, name)) is not None}


def _restore(project: Path, before: dict[str, str]) -> None:
    for name, now in _read_all(project).items():
        original = before.get(name, now)
        if now != original and _body(now) == _body(original):
            write_plain(project, name, to_git(original), (project / name).stat().st_mode & 0o777)


def _body(text: str) -> str:
    """OpenCode also rewrites bytes that are not UTF-8."""
    return _OPENING.sub("", to_git(text).decode(errors="replace"))
