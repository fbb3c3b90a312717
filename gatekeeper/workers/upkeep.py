"""What a worker does between assignments: warming its caches, and removing the clones of finished tickets."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from gatekeeper.checks.directory import WARM
from gatekeeper.checks.warming import warm_caches
from gatekeeper.clones.workspace import agent_data, remove_clone
from gatekeeper.core.config import CONFIG_VERSION
from gatekeeper.core.layout import Layout
from gatekeeper.core.progress import SILENT
from gatekeeper.policy.names import parse_id
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.assignments import Json
from gatekeeper.store.tickets import get_ticket
from gatekeeper.store.warming import cache_settings
from gatekeeper.workers.mirror import Mirror
from gatekeeper.workers.running import WarmAgents


def warm(folder: Path, task: Json, slots: int, often: Callable[[], None]) -> None:
    """From the branch of the check that has just run. It returns at once if they are warm."""
    with Mirror(folder, task["settings"], slots) as mirror:
        config, branch = mirror.config, task["check"]["branch"]
        if branch in config.protected and cache_settings(config) and demand(config.sandbox).confined:
            warm_caches(mirror, config, branch, WARM, SILENT, often)


def held_tickets(layout: Layout) -> list[int]:
    names = os.listdir(layout.clones) if os.path.isdir(layout.clones) else []
    return [number for name in names if (number := parse_id(name, "T", bare=False))]


def remove_tickets(folder: Path, numbers: list[int], idle: WarmAgents) -> None:
    """As on the gate, work that is nowhere else is saved first, and ignored files are kept."""
    with Mirror(folder, {"version": CONFIG_VERSION, "protected": []}, 1) as mirror:
        for ticket in (get_ticket(mirror, number) for number in numbers):
            with mirror.lock(f"run-{ticket.name}"):
                idle.take(ticket.id).vacate()
                remove_clone(mirror, ticket)
                remove_tree(agent_data(mirror, ticket))
