"""What each ticket's runs have cost, and which of them are at work."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import Run, last_finished_runs, run_totals, unfinished_runs


@dataclass
class Activity:
    cost_usd: float = 0.0
    active_at: str = ""
    active: Run | None = None
    queued: list[Run] = field(default_factory=list)
    last: Run | None = None  # the last working run that has ended
    # Those that are unfinished, or have something to tell. The inbox adds them.
    jobs: list[Job] = field(default_factory=list)
    finishing: bool = False  # the checks or rounds that follow a run are under way
    probing: bool = False  # the inbox sets it


def ticket_activity(gate: Gate, ticket_ids: Iterable[int]) -> dict[int, Activity]:
    """Tickets that never had a run are left out."""
    totals = run_totals(gate, list(ticket_ids))
    found = {ticket: Activity(round(cost, 9), active_at) for ticket, cost, active_at in totals}
    unfinished = [run for run in unfinished_runs(gate) if run.ticket in found]
    for run in unfinished:
        activity = found[run.ticket]
        if run.state == "running":
            activity.active = run
        elif run.state == "queued":
            activity.queued.append(run)
        elif run.outcome == "succeeded":
            activity.finishing = True
    for run in last_finished_runs(gate, found):
        found[run.ticket].last = run
    return found
