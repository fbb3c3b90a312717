"""Everything that turns a bare repository into a gate and keeps it one. Safe to repeat; moves no branch."""

from __future__ import annotations

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.install.foreign import place_hooks
from gatekeeper.install.problem import Problem
from gatekeeper.install.settings import apply_settings


def repair(layout: Layout, wanted: dict[str, str]) -> list[Problem]:
    """Returns notes on what was moved out of the way."""
    notes = place_hooks(layout)
    apply_settings(Git(layout.repo), wanted)
    return notes
