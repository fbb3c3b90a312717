"""What a worker does between assignments: warming its caches, and removing the clones of finished tickets."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from gatekeeper.checks.directory import WARM
from gatekeeper.checks.warming import warm_caches
from gatekeeper.clones.workspace import agent_data, remove_clone
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.layout import Layout
from gatekeeper.core.progress import SILENT
from gatekeeper.policy.names import parse_id
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.assignments import Json
from gatekeeper.store.tickets import get_ticket
from gatekeeper.store.warming import cache_settings
from gatekeeper.workers.mirror import NO_SETTINGS, Mirror
from gatekeeper.workers.running import WarmAgents


def warm(folder: Path, task: Json, slots: int, often: Callable[[], None]) -> None:
    """From the branch of the check that has just run. It returns at once if they are warm."""
    with Mirror(folder, task["settings"], slots) as mirror:
        config, branch = mirror.config, task["check"]["branch"]
        if branch not in config.protected or not cache_settings(config) or warming_failure(mirror, branch):
            return
        try:
            if demand(config.sandbox).confined:
                warm_caches(mirror, config, branch, WARM, SILENT, often)
        except GateError as error:
            set_meta(mirror.db.conn, _failure_key(mirror, branch), error.message)
            raise


def warming_failure(mirror: Mirror, branch: str) -> str | None:
    """It stands until the branch or the settings change, since another try would fail too."""
    return get_meta(mirror.db.conn, _failure_key(mirror, branch))


def _failure_key(mirror: Mirror, branch: str) -> str:
    return f"warming failed {mirror.tip(branch)} {cache_settings(mirror.config)}"


def held_tickets(layout: Layout) -> list[int]:
    names = os.listdir(layout.clones) if os.path.isdir(layout.clones) else []
    return [number for name in names if (number := parse_id(name, "T", bare=False))]


def remove_tickets(folder: Path, numbers: list[int], idle: WarmAgents) -> None:
    """As on the gate, work that is nowhere else is saved first, and ignored files are kept."""
    with Mirror(folder, NO_SETTINGS, 1) as mirror:
        for ticket in (get_ticket(mirror, number) for number in numbers):
            with mirror.lock(f"run-{ticket.name}"):
                idle.take(ticket.id).vacate()
                remove_clone(mirror, ticket)
                remove_tree(agent_data(mirror, ticket))
