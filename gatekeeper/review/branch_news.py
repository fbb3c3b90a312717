"""What the inbox says of a whole branch: that it fails a check, and which of its tickets will conflict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from gatekeeper.policy.names import HEADS, count, parse_id, ticket_name
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.review.clashes import clashes_among
from gatekeeper.review.readiness import ReadCache
from gatekeeper.store.checks import get_attempt, log_path, verdict_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.held_rounds import held_rounds
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import Ticket

MOST_NAMED = 5


class Entry(Protocol):
    """A ticket's entry in the inbox."""

    id: str
    branch: str
    code: str
    message: str
    revision: int | None
    conflicts_with: list[str]


def red_branches(gate: Gate, cache: ReadCache) -> list[Problem]:
    """One for each branch whose tip is known to fail a required check."""
    try:
        rules = cache.rules()
        tips = {branch: cache.read_ref(HEADS + branch) for branch in rules.protected if rules.required_checks}
        trees = {branch: cache.history.tree_of(tip) for branch, tip in tips.items() if tip}
    except GateError as error:
        return [error]
    problems = []
    for branch, tree in trees.items():
        verdicts = (verdict_on(gate, tree, *check) for check in rules.required_checks.items())
        if not (failures := [each for each in verdicts if each and each.failed]):
            continue
        names, first = ", ".join(each.name for each in failures), failures[0]
        message = f"{branch} fails check {names} by itself (log: {log_path(gate, first.id)})."
        step: str = Command("ticket new", blank=f'"Make check {first.name} pass again"')
        if held := [ticket_name(each.ticket) for each in held_rounds(gate) if each.branch == branch]:
            message += f" {count(len(held), 'ticket')} will go on once it passes: {_some(held)}."
            again = Command("check", held[0], first.name, "--base")
            step = Advice("Land a fix. Or, if the cause was outside the code and has gone:", again)
        problems.append(Problem("branch-red", message, step))
    return problems


def wait_for_green(gate: Gate, ticket: Ticket) -> Problem | None:
    for held in held_rounds(gate):
        if held.ticket == ticket.id:
            message = f"Check {get_attempt(gate, held.attempt).name} fails without its change too."
            return Problem("branch-red", f"{message} It goes on once that passes.", Command("status"))
    return None


def note_clashes(gate: Gate, entries: Sequence[Entry]) -> None:
    """Tells each ticket that is ready, for a review or to land, which of the others it will conflict with."""
    ready = {
        parse_id(entry.id, "T") or 0: entry
        for entry in entries
        if entry.code in ("ready", "ready-for-review")
    }
    for branch in {entry.branch for entry in ready.values()}:
        revisions = [
            get_revision(gate, number, entry.revision)
            for number, entry in ready.items()
            if entry.branch == branch
        ]
        for number, others in clashes_among(gate, revisions).items():
            entry, paths = ready[number], sorted({path for paths in others.values() for path in paths})
            entry.conflicts_with = [ticket_name(other) for other in sorted(others)]
            where = f" in {_some(paths)}" if paths else ""
            entry.message += f" It will conflict with {_some(entry.conflicts_with)}{where}."


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + rest
