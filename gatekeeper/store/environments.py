"""The variables of whoever asked for a job, kept until it ends: its agent needs their PATH and their keys.

They stay out of the database, so that no backup or copy of it holds a key.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from gatekeeper.core.git import user_environment
from gatekeeper.core.layout import Layout
from gatekeeper.core.lean import sha256


def save_environment(layout: Layout, variables: Mapping[str, str] | None = None) -> str:
    """Returns its name. Call it under the database's write lock, as `forget_environments` is."""
    data = json.dumps(dict(variables or user_environment()), sort_keys=True).encode()
    file = _folder(layout) / sha256(data)[:16]
    if not file.exists():
        file.parent.mkdir(mode=0o700, exist_ok=True)
        draft = file.with_suffix(".new")
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as written:
            written.write(data)
            written.flush()
            os.fsync(written.fileno())
        draft.replace(file)
    return file.name


def load_environment(layout: Layout, name: str) -> dict[str, str]:
    """This process's own for a job that has none: one from a push over HTTP, or from a restored backup."""
    file = _folder(layout) / name
    variables: dict[str, str] = json.loads(file.read_bytes()) if file.is_file() else user_environment()
    return variables


def forget_environments(layout: Layout, keep: Collection[str]) -> None:
    for file in _folder(layout).glob("*"):
        if file.name not in keep:
            file.unlink()


def _folder(layout: Layout) -> Path:
    return Path(layout.state, "environments")
