"""What is on record about a change that has landed."""

from __future__ import annotations

from typing import Any

from gatekeeper.store.checks import FAILED, PASSED, TIMED_OUT
from gatekeeper.store.gate import Gate


def check_results(gate: Gate, tree: str, before: str) -> list[dict[str, Any]]:
    """The checks that the tree had by then, whatever gate.toml asks for today. A waiver stands for a result."""
    attempts = gate.db.execute(
        "SELECT name, status FROM check_attempts WHERE tree = ? AND status != 'running' AND started_at <= ?"
        " ORDER BY id",
        [tree, before],
    ).fetchall()
    results = {name: {"name": name, "status": status, "waiver": None} for name, status in attempts}
    for name, status in attempts:
        if status in (FAILED, TIMED_OUT) and results[name]["status"] == PASSED:
            results[name]["flaky"] = True
    waivers = "SELECT name, actor, reason FROM waivers WHERE tree = ? AND created_at <= ? ORDER BY id"
    for name, actor, reason in gate.db.execute(waivers, [tree, before]):
        results.setdefault(name, {"name": name, "status": "missing"})["waiver"] = {
            "actor": actor,
            "reason": reason,
        }
    return list(results.values())
