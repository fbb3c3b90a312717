"""The `hooks/` and `templates/` folders that ship with the package."""

from __future__ import annotations

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


def shipped(folder: str) -> Path:
    """A wheel has these folders inside the package; a checkout has them beside it."""
    inside = PACKAGE / folder
    return inside if inside.is_dir() else PACKAGE.parent / folder


def template(name: str) -> str:
    return (shipped("templates") / name).read_text(encoding="utf-8")
