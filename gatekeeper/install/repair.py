"""Everything that turns a bare repository into a gate and keeps it one. Safe to repeat; deletes nothing."""

from __future__ import annotations

import os

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.install.files import set_aside
from gatekeeper.install.foreign import place_hooks
from gatekeeper.install.hazards import find_hazards
from gatekeeper.install.settings import apply_settings, read_settings, wrong_settings
from gatekeeper.install.storage import damage, set_aside_empty_objects
from gatekeeper.policy.problem import Problem


def repair(layout: Layout, protected: tuple[str, ...], wanted: dict[str, str]) -> list[Problem]:
    """Hooks first, then the tightening. Returns notes on what was moved out of the way."""
    git = Git(layout.repo)
    notes = [*place_hooks(layout), *set_aside_inner_repository(layout)]
    apply_settings(git, wanted)
    override = os.path.join(layout.repo, "config.worktree")  # git reads it after the gate's own settings
    if os.path.exists(override) and wrong_settings(read_settings(git), wanted):
        notes.append(Problem("set-aside", f"{override} is now at {set_aside(layout, override)}."))
    set_aside_empty_objects(layout)
    if damage(layout, None):  # a branch that cannot be read must not be taken for one that is gone
        return notes
    for problem, remove in find_hazards(layout, protected):
        notes.append(Problem(problem.code, f"{problem.message} {remove()}") if remove else problem)
    return notes


def set_aside_inner_repository(layout: Layout) -> list[Problem]:
    inner = os.path.join(layout.repo, ".git")
    if not os.path.lexists(inner):
        return []
    message = (
        f"{inner} was taking the gate's pushes. It is now at {set_aside(layout, inner)}, with all of them."
    )
    return [Problem("set-aside", message)]
