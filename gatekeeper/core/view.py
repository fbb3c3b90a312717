"""The data that `--json` prints, and that the terminal and the workbench draw."""

from __future__ import annotations

from typing import Any

from gatekeeper.core.text import storable
from gatekeeper.policy.problem import Problem


class View:
    """Its attributes are its JSON fields, so they are as public as those. mypy knows each from its assignment."""


def plain(value: object) -> Any:
    """As JSON takes it, with valid text."""
    if isinstance(value, View | Problem):
        value = vars(value) if isinstance(value, View) else value.as_json()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return storable(value) if isinstance(value, str) else value
