"""Whose fault a failed check is: the change's, the branch's, or nobody's because the check is flaky."""

from __future__ import annotations

from collections.abc import Callable

from gatekeeper.checks.run import run_checks
from gatekeeper.core.progress import Progress
from gatekeeper.repo.candidates import candidate_commit
from gatekeeper.store.checks import Attempt, attempts_on, mark_tip_tried, tip_was_tried, verdict_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def branch_failure(
    gate: Gate, ticket: Ticket, name: str, progress: Progress, stopped: Callable[[], bool]
) -> tuple[str, Attempt] | None:
    """The check's failure without the change, if it has one, and the branch's tip at the time.

    The ticket is first given one more try, and never a third. If that passes, it is the check's result.
    """
    branch_tip = gate.tip(ticket.branch)  # a chained ticket is checked on its parents instead
    candidate, definition = candidate_commit(gate, ticket), gate.config.check_definition(name)
    tip = gate.git.text("rev-parse", f"{candidate}^")
    tree, tip_tree = gate.git.tree_of(candidate), gate.git.tree_of(tip)
    about = f"{ticket.name}: check {name}"

    def failure(on: str) -> Attempt | None:
        attempt = verdict_on(gate, on, name, definition)
        return attempt if attempt and not attempt.passed else None

    def failures() -> int:
        return sum(attempt.failed for attempt in attempts_on(gate, tree, name, definition))

    # It has none on this tree if the branch has moved since it failed.
    for _ in range(failures(), 1 if failure(tip_tree) else 2):
        progress.doing(f"{about} is running again")
        if not any(each.failed for each in run_checks(gate, ticket, candidate, [name], should_stop=stopped)):
            break
    if not failure(tree):
        if failures():
            progress.say(f"{about} is flaky: it passed at the second try.")
        return None
    with gate.lock(f"tip-check-{ticket.branch}"):
        # The pass with which the tip landed says nothing of what has changed outside the tree since.
        if not failure(tip_tree) and not tip_was_tried(gate, tip_tree, name, definition):
            progress.doing(f"{about} is running without the change")
            tried = run_checks(gate, ticket, tip, [name], should_stop=stopped, again=True)
            if any(each.passed or each.failed for each in tried):
                mark_tip_tried(gate, tip_tree, name, definition)
    return (branch_tip, found) if (found := failure(tip_tree)) else None
