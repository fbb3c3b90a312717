"""Checks as plain data, for --json, `ticket show` and the workbench."""

from __future__ import annotations

import os
from typing import Any

from gatekeeper.core.history import History
from gatekeeper.review.checks.results import is_flaky
from gatekeeper.store import checks as store
from gatekeeper.store.checks import Attempt
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landing_of
from gatekeeper.store.reviews import list_waivers
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket

MISSING = "missing"


def checks_view(gate: Gate, ticket: Ticket, trees: tuple[str, str] | None = None) -> list[dict[str, Any]]:
    """Each configured check on the ticket's candidate, or on what landed. `trees` is that tree and its base."""
    config = gate.config
    if not config.checks:
        return []
    store.settle_attempts(gate)
    tree, base = trees or _trees(gate, ticket)
    waivers = {
        each["name"]: each
        for each in list_waivers(gate, ticket.id)
        if each["tree"] == tree and not each["lapsed"]
    }
    own, views = store.attempts_of(gate, ticket.id), []
    for name, check in config.checks.items():
        definition = config.check_definition(name)
        if ticket.state == "merged":  # it landed under the definition of its day
            ran = [each.definition for each in own if (each.name, each.tree) == (name, tree)]
            definition = ran[-1] if ran else definition
        attempts, on_base = (store.attempts_on(gate, each, name, definition) for each in (tree, base))
        earlier = [each for each in own if each.name == name and each not in attempts and each not in on_base]
        views.append(
            {
                "name": name,
                "run": check.run,
                "required": check.required,
                "tree": tree or None,
                "status": attempts[-1].status if attempts else MISSING,
                "flaky": is_flaky(attempts),
                "waiver": waivers.get(name),
                "base": attempt_view(gate, on_base[-1]) if on_base else None,
                "attempts": [attempt_view(gate, each) for each in attempts],
                "earlier": [attempt_view(gate, each) for each in earlier],
            }
        )
    return views


def attempt_view(gate: Gate, attempt: Attempt) -> dict[str, Any]:
    plain = (
        "id",
        "name",
        "status",
        "tree",
        "exit_status",
        "reason",
        "confined",
        "actor",
        "started_at",
        "seconds",
    )
    return {
        **{key: getattr(attempt, key) for key in plain},
        "next": attempt.next_step,
        "log": str(store.log_path(gate, attempt.id)),
    }


def log_tail(gate: Gate, attempt: int, most_bytes: int = 6000) -> str:
    """The end of an attempt's log, where test runners say what failed."""
    try:
        with open(store.log_path(gate, attempt), "rb") as log:
            log.seek(max(os.fstat(log.fileno()).st_size - most_bytes, 0))
            return log.read(most_bytes).decode("utf-8", "backslashreplace")
    except FileNotFoundError:  # it has not begun to write
        return ""


def _trees(gate: Gate, ticket: Ticket) -> tuple[str, str]:
    """The first is empty when there is no revision, or it conflicts."""
    if landing := landing_of(gate, ticket.id):
        return gate.git.tree_of(landing.new), gate.git.tree_of(landing.old)
    if (revision := newest_revision(gate, ticket.id)) is None:
        return "", ""
    tip = gate.tip(ticket.branch)
    candidate = History(gate.git, gate.db.conn).merge(revision.base, revision.sha, tip)
    return candidate.tree if candidate.clean else "", gate.git.tree_of(tip)
