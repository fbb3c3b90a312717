"""Checking a ticket: its candidate and, for comparison, the tip beneath it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from gatekeeper.checks.propose import propose
from gatekeeper.checks.run import OnEvent, choose, run_checks
from gatekeeper.checks.view import checks_view
from gatekeeper.core.formats import duration
from gatekeeper.core.progress import Progress
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.candidates import candidate_commit
from gatekeeper.review.probes import queue_probes
from gatekeeper.review.readiness import Readiness
from gatekeeper.review.tickets import require_open
from gatekeeper.store.checks import PASSED
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import Ticket

if TYPE_CHECKING:
    from gatekeeper.checks.run import CheckEvent

_CHECKS_CAN_SETTLE = {"check-missing", "check-failed"}


def check_ticket(
    gate: Gate,
    ticket: Ticket,
    name: str | None = None,
    *,
    fresh: bool = False,
    base: bool = False,
    on_event: OnEvent | None = None,
) -> dict[str, Any]:
    """`passed` is about the named check, or else about the required ones that are not waived."""
    ticket = require_open(gate, ticket)
    if not gate.config.checks:
        commands = propose(gate.git, gate.tip(ticket.branch)).commands(
            with_setup=not gate.config.runner.setup
        )
        example = Command("config set checks.tests.run", blank='"YOUR TEST COMMAND"')
        raise GateError("no-check", "This gate has no checks.", Advice(*commands) or example)
    names = choose(gate, None if name is None else [name])
    revision = get_revision(gate, ticket.id)
    candidate = candidate_commit(gate, ticket, revision)
    tip = gate.git.text("rev-parse", f"{candidate}^")
    trees = gate.git.tree_of(candidate), gate.git.tree_of(tip)
    applying = [check.name for check in checks_view(gate, ticket, trees) if not check.skipped]
    for commit in (candidate, tip) if base else (candidate,):
        run_checks(gate, ticket, commit, names if name else applying, fresh, on_event)
    queue_probes(gate, ticket)
    checks = [check for check in checks_view(gate, ticket, trees) if check.name in names]
    deciding = [check for check in checks if name or (check.required and not check.waiver)]
    return {
        "ticket": ticket.name,
        "revision": revision.number,
        "tree": trees[0],
        "passed": all(check.status == PASSED for check in deciding),
        "checks": checks,
    }


def check_revision(
    gate: Gate,
    ticket: Ticket,
    progress: Progress,
    names: Sequence[str],
    stopped: Callable[[], bool] | None = None,
) -> None:
    """On the candidate for the present tip."""

    def tell(event: CheckEvent) -> None:
        attempt = event.attempt
        about = f"{ticket.name}: check {attempt.name}"
        if event.kind in ("started", "waiting"):
            progress.doing(f"{about} is {'running' if event.kind == 'started' else 'waiting'}")
        elif event.kind == "finished":
            took = f" in {duration(attempt.seconds or 0)}"
            progress.say(
                f"{about} {attempt.status.replace('-', ' ')}{took * (attempt.status in ('passed', 'failed'))}"
            )

    run_checks(gate, ticket, candidate_commit(gate, ticket), names, on_event=tell, should_stop=stopped)


def checks_to_run(gate: Gate, readiness: Readiness) -> list[str]:
    """The checks worth running before a landing: none, unless their passing would be enough to land.

    One that failed is not tried again, or a flaky test could be passed by merging until it does.
    """
    evidence = readiness.evidence
    if evidence is None or not readiness.codes <= _CHECKS_CAN_SETTLE:
        return []
    results = {
        name: evidence.check_results.get(name)
        for name in evidence.required_checks(gate.config.rules())
        if name not in evidence.waived and evidence.check_results.get(name) != "passed"
    }
    return list(results) if set(results.values()) <= {None, "could-not-run"} else []
