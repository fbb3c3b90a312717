"""Checks as plain data, for --json, `ticket show` and the workbench."""

from __future__ import annotations

import os

from gatekeeper.checks.results import is_flaky
from gatekeeper.core.history import History
from gatekeeper.core.view import View
from gatekeeper.store import checks as store
from gatekeeper.store.checks import Attempt
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landing_of
from gatekeeper.store.reviews import list_waivers
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket

MISSING = "missing"


def checks_view(gate: Gate, ticket: Ticket, trees: tuple[str, str] | None = None) -> list[CheckView]:
    """Each configured check on the ticket's candidate, or on what landed. `trees` is that tree and its base."""
    config = gate.config
    if not config.checks:
        return []
    store.settle_attempts(gate)
    trees = trees or _trees(gate, ticket)
    return [CheckView(gate, ticket, name, *trees) for name in config.checks]


class CheckView(View):
    # `check_results` adds these.
    last: str
    log: str | None
    output: str

    def __init__(self, gate: Gate, ticket: Ticket, name: str, tree: str, base: str) -> None:
        config, own = gate.config, store.attempts_of(gate, ticket.id)
        waivers = {each["name"]: each for each in list_waivers(gate, ticket.id) if each["tree"] == tree}
        check, definition = config.checks[name], config.check_definition(name)
        if ticket.state == "merged":  # it landed under the definition of its day
            ran = [each.definition for each in own if (each.name, each.tree) == (name, tree)]
            definition = ran[-1] if ran else definition
        attempts, on_base = (store.attempts_on(gate, each, name, definition) for each in (tree, base))
        earlier = [each for each in own if each.name == name and each not in attempts and each not in on_base]
        self.name = name
        self.run = check.run
        self.required = check.required
        self.tree = tree or None
        self.status = attempts[-1].status if attempts else MISSING
        self.flaky = is_flaky(attempts)
        self.waiver = waivers.get(name)
        self.base = AttemptView(gate, on_base[-1]) if on_base else None
        self.attempts = [AttemptView(gate, each) for each in attempts]
        self.earlier = [AttemptView(gate, each) for each in earlier]


class AttemptView(View):
    def __init__(self, gate: Gate, attempt: Attempt) -> None:
        self.id = attempt.id
        self.name = attempt.name
        self.status = attempt.status
        self.tree = attempt.tree
        self.exit_status = attempt.exit_status
        self.reason = attempt.reason
        self.confined = attempt.confined
        self.actor = attempt.actor
        self.started_at = attempt.started_at
        self.seconds = attempt.seconds
        self.next = attempt.next_step
        self.log = str(store.log_path(gate, attempt.id))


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
