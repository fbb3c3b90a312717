"""What starts next, and why the rest waits: one function of the rows, the settings and the time. No I/O."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from gatekeeper.core.config import Config
from gatekeeper.policy.names import count, ticket_name
from gatekeeper.policy.problem import Command
from gatekeeper.store.holds import EVERYTHING, Wait
from gatekeeper.store.jobs import AGENT_KINDS, CHECK, CLOSE, MERGE, PROBE, REVIEW, RUNNING, SAVE, WARM, Job

_NEVER_HELD = (SAVE, CLOSE)  # these keep work safe, and free what others wait for
_LAST = (PROBE, WARM)  # nobody waits for these


@dataclass(frozen=True)
class TicketFacts:
    branch: str
    priority: int = 0
    parents: Mapping[int, str] = field(
        default_factory=dict
    )  # those that it cannot start on yet, with their state


@dataclass(frozen=True, kw_only=True)
class Rows:
    jobs: Sequence[Job]  # waiting and running, oldest first
    tickets: Mapping[int, TicketFacts]
    holds: Mapping[str, Wait] = field(default_factory=dict)
    shortage: Wait | None = None
    no_worker: Wait | None = None
    asking: Set[int] = frozenset()  # runs that wait for a person's answer
    spending: Sequence[tuple[float, float]] = ()  # when, and how many dollars; oldest first
    landings_ahead: Mapping[int, int] = field(default_factory=dict)  # by job, in its branch's line
    chain_waits: Mapping[int, Wait] = field(
        default_factory=dict
    )  # by job: why it has no parents to stand on yet


@dataclass(frozen=True)
class Plan:
    start: list[Job]
    waits: dict[int, Wait]  # by job
    paused: Wait | None  # what holds the whole queue, or all of its agents


def schedule(rows: Rows, config: Config, now: float) -> Plan:
    holds = {account: hold for account, hold in rows.holds.items() if hold.until is None or hold.until > now}
    paused, budget = holds.get(EVERYTHING) or rows.shortage, budget_wait(rows.spending, config, now)
    running = [job for job in rows.jobs if job.state == RUNNING]
    taken = Counter(_pool(job) for job in running if job.run not in rows.asking)
    ahead = _jobs_ahead(rows.jobs)
    start: list[Job] = []
    waits: dict[int, Wait] = {}
    for job in sorted((job for job in rows.jobs if job.state != RUNNING), key=lambda job: _rank(job, rows)):
        pool, by_agent = _pool(job), job.kind in AGENT_KINDS
        wait = (
            (by_agent and job.kind != REVIEW and _parent_wait(job, rows.tickets[job.ticket]))
            or rows.chain_waits.get(job.id)
            or ahead.get(job.id)
            or (job.kind not in _NEVER_HELD and paused)
            or (by_agent and job.owner is None and holds.get(job.account))  # a foreground run tries at once
            or (
                job.due > now
                and Wait("retry", f"Waiting to try again. {job.progress}".strip(), until=job.due)
            )
            or (by_agent and budget)
            or (_needs_worker(job, config) and rows.no_worker)
            or (job.kind in _LAST and _probe_wait([*running, *start], rows.jobs, waits))
            or _place_wait(
                job, rows.landings_ahead.get(job.id, 0) if job.kind == MERGE else taken[pool], config
            )
        )
        if wait:
            waits[job.id] = wait
        else:
            start.append(job)
            taken[pool] += 1
    return Plan(start, waits, paused or budget)


def budget_wait(spending: Sequence[tuple[float, float]], config: Config, now: float) -> Wait | None:
    """It lasts until enough of what was spent has left the window."""
    limit, window = config.runner.budget, config.runner.budget_window
    recent = [(when, dollars) for when, dollars in spending if when > now - window]
    left = spent = sum(dollars for _, dollars in recent)
    if limit is None or round(spent, 9) < limit:
        return None
    until = next(when for when, dollars in recent if round(left := left - dollars, 9) < limit) + window
    message = f"Agents have spent ${spent:.2f}, and runner.budget is ${limit:.2f}."
    raised = math.ceil(round((spent + limit) * 100, 6)) / 100
    return Wait("budget", message, Command("config set runner.budget", f"{raised:g}"), until)


def _rank(job: Job, rows: Rows) -> tuple[bool, bool, int, bool, int]:
    """Someone who watches comes first, then priority, then finishing what was begun, then age. `_LAST` comes last."""
    return (
        job.kind in _LAST,
        job.owner is None,
        -rows.tickets[job.ticket].priority,
        (job.cause or job.deaths) in (None, 0),
        job.id,
    )


def _needs_worker(job: Job, config: Config) -> bool:
    """A landing may find its checks done, so it starts, and waits only if it has to."""
    if job.kind in (CHECK, PROBE):
        return config.workers.takes("check") and bool(config.checks)
    return job.kind in AGENT_KINDS and config.workers.takes("run")


def _pool(job: Job) -> str:
    return "agents" if job.kind in AGENT_KINDS else job.kind


def _place_wait(job: Job, taken: int, config: Config) -> Wait | None:
    if job.kind == MERGE:
        is_near = taken < config.parallel_landings
        return None if is_near else Wait("queue", "Queued behind other landings.")
    if job.kind == WARM:
        return Wait("queue", "Queued: caches are warmed one at a time.") if taken else None
    if job.kind in _NEVER_HELD or taken < config.runner.parallel:
        return None
    allowed = count(config.runner.parallel, "run" if job.kind in AGENT_KINDS else job.kind)
    return Wait("queue", f"Queued: runner.parallel allows {allowed} at once.")


def _probe_wait(going: Sequence[Job], jobs: Sequence[Job], waits: Mapping[int, Wait]) -> Wait | None:
    held_up = (job.kind == CHECK and job.id in waits and not job.arguments.get("after_runs") for job in jobs)
    if any(job.kind == MERGE for job in going) or any(held_up):
        return Wait("queue", "Queued behind checks and landings.")
    return None


def _parent_wait(job: Job, ticket: TicketFacts) -> Wait | None:
    for parent, state in sorted(ticket.parents.items(), key=lambda item: item[1]):
        name = ticket_name(parent)
        if state == "closed":
            return Wait("after", f"Waiting for {name}, which was closed.", Command("ticket reopen", name))
        return Wait("after", f"Waiting for {name} to land.")
    return None


def _jobs_ahead(jobs: Sequence[Job]) -> dict[int, Wait]:
    """A ticket has one agent and one check at a time. What was cut off is saved, then tried again, then the rest."""
    waits = {}
    last: dict[tuple[int, bool], Job] = {}
    with_run = {job.ticket: job for job in jobs if job.run}
    for job in sorted(
        jobs, key=lambda job: (job.state != RUNNING, job.kind != SAVE, not job.repeats, job.id)
    ):
        if job.arguments.get("after_runs") and job.state != RUNNING and job.ticket in with_run:
            waits[job.id] = Wait("queue", f"Queued behind R-{with_run[job.ticket].run}.")
        elif job.kind in (*AGENT_KINDS, SAVE, CHECK):
            line = job.ticket, job.kind == CHECK
            # A run that is saved while another one works had never started, so it has nothing in the clone.
            if job.kind != SAVE and (before := last.get(line)):
                behind = "the checks that were asked for first" if job.kind == CHECK else f"R-{before.run}"
                waits[job.id] = Wait("queue", f"Queued behind {behind}.")
            last[line] = job
    return waits
