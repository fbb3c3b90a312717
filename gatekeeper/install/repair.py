"""Keeping a bare repository a gate, also after a move. Safe to repeat; deletes nothing."""

from __future__ import annotations

import os
import shutil

from gatekeeper.clones.workspace import disarm_clone
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.text import storable
from gatekeeper.install.files import set_aside
from gatekeeper.install.foreign import place_hooks
from gatekeeper.install.hazards import find_hazards
from gatekeeper.install.location import add_remote
from gatekeeper.install.settings import apply_settings, read_settings, wrong_settings
from gatekeeper.install.source import local_repository
from gatekeeper.install.storage import damage, set_aside_empty_objects
from gatekeeper.policy.names import some
from gatekeeper.policy.problem import Problem
from gatekeeper.repo.source import CHECKOUT, GATE_PATH
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import list_tickets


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


def follow_move(gate: Gate) -> list[Problem]:
    layout, notes = gate.layout, []
    old = get_meta(gate.db.conn, GATE_PATH)
    # If the old gate is still there, this is a copy: the clones and the checkout stay with the original.
    if old and old != storable(layout.repo) and not os.path.exists(old):
        notes += _bring_clones(Layout(old).clones, layout.clones)
        path = get_meta(gate.db.conn, CHECKOUT)
        checkout = local_repository(path) if path and os.path.isdir(path) else None
        if checkout and checkout.checkout == path and (note := add_remote(checkout, layout)):
            notes.append(note)
    if old and old != storable(layout.repo):
        for ticket in list_tickets(gate):
            if os.path.isdir(layout.clone(ticket.id)):
                disarm_clone(gate, ticket)  # which writes the clone's remotes afresh
    set_meta(gate.db.conn, GATE_PATH, storable(layout.repo))
    return notes


def _bring_clones(old: str, new: str) -> list[Problem]:
    if old == new or not os.path.isdir(old):
        return []
    os.makedirs(new, exist_ok=True)
    for name in os.listdir(old):
        if not os.path.lexists(os.path.join(new, name)):
            shutil.move(os.path.join(old, name), os.path.join(new, name))
    if left := sorted(os.listdir(old)):
        rest = f"These names were taken there, so they stay in {old} with any work they hold: {some(left)}"
        return [Problem("clones-moved", f"Clones now live in {new}. {rest}")]
    os.rmdir(old)
    return [Problem("clones-moved", f"The tickets' clones were moved to {new}.")]
