"""Trying a run again, each try as a run of its own: after a usage limit, a provider's failure or a kill."""

from __future__ import annotations

import time
from dataclasses import replace
from string import Template

from gatekeeper.core.resources import template
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.runs.recorder import Ending, report_failure, run_progress
from gatekeeper.runs.start import start_run
from gatekeeper.store.agent_reviews import agent_review_by_run, insert_agent_review
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait, lift_hold, list_holds, set_hold
from gatekeeper.store.jobs import Job, jobs_of_run
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.runs import Run
from gatekeeper.store.sent_comments import prompt_like
from gatekeeper.store.sessions import get_session
from gatekeeper.store.tickets import get_ticket

FIRST_BACKOFF = 30.0  # seconds, and four times as long at each further try
LONGEST_BACKOFF = 3600.0
UNKNOWN_RESET = 1800.0  # for a usage limit whose end the agent does not name
_PAST_RESET = 5.0  # clocks differ


def try_again(gate: Gate, run: Run, ending: Ending, *, passing: bool = False) -> None:
    """Call it in the transaction that stores the run's ending. `passing`: the machine was short of something."""
    job, code = jobs_of_run(gate, run.id)[0], ending.error and ending.error.code
    if job.owner and run.outcome == "succeeded":
        lift_hold(gate, job.account)
    if job.owner or run.outcome not in ("failed", "interrupted") or stop_was_asked(gate, run.id):
        return
    try:
        if get_ticket(gate, run.ticket).state != "open":
            return
        settings, failures = gate.config.runner, job.arguments.get("failures", 0)
        if code == "usage-limit":
            reset = ending.retry_at or time.time() + UNKNOWN_RESET
            limits = job.arguments.get("limits", 0)  # the end that it names may be wrong each time
            until = max(reset + _PAST_RESET, time.time() + min(_PAST_RESET * 4**limits, UNKNOWN_RESET))
            _hold(gate, job, Wait("usage-limit", f"{job.account} has reached its usage limit.", until=until))
            _repeat(gate, run, job, limits=min(limits + 1, 10))
        elif code == "provider-login":
            message = f"{job.account} is not logged in. Log in, then resume the queue."
            is_news = _hold(gate, job, Wait("paused", message, Command("queue resume")))
            _repeat(gate, run, job, tell=is_news)
        elif (passing or ending.passing) and failures < settings.retries:
            # The other jobs of this account would only spend their tries on the same outage.
            until = time.time() + min(FIRST_BACKOFF * 4**failures, LONGEST_BACKOFF)
            if ending.passing:
                _hold(gate, job, Wait("retry", f"The provider of {job.account} is failing.", until=until))
            _repeat(gate, run, job, failures=failures + 1)
        elif run.outcome == "interrupted" and settings.resume and not job.arguments.get("resumed"):
            _repeat(gate, run, job, resumed=True)
    except GateError as error:
        report_failure(gate, run, "follow-up-failed", error)


def repeat_run(gate: Gate, run: Run, **counts: object) -> Run:
    """Continues the run's conversation if its agent has one and got anywhere; else sends its prompt again."""
    session, text = get_session(gate, run.session), run.prompt
    if run.role == "work" and session.conversation and run.steps:
        cause = run.error.message if run.error else f"It ended as {run.outcome}."
        text = Template(template("prompts/continue.md")).substitute(cause=cause)
    with gate.transaction():
        again = start_run(
            gate,
            get_ticket(gate, run.ticket),
            prompt_like(gate, run.id, text),
            agent=run.agent,
            model=run.asked_model,
            effort=run.asked_effort,
            session=session,
            role=run.role,
            workdir=run.workdir,
            from_revision=None if run.started_at else run.from_revision,
            cause=replace(run, owner=None),
            repeats=counts,
        )
        if review := agent_review_by_run(gate, run.ticket, run.id):
            insert_agent_review(gate, get_revision(gate, run.ticket, review.revision), run.agent, again.id)
    return again


def _repeat(gate: Gate, run: Run, job: Job, *, tell: bool = False, **changes: object) -> None:
    counts = {
        name: job.arguments[name] for name in ("failures", "limits", "resumed") if name in job.arguments
    }
    again = repeat_run(gate, run, **counts | changes, tell=tell)
    run_progress(gate, run).say(f"{again.name} will try again.")


def _hold(gate: Gate, job: Job, reason: Wait) -> bool:
    """Whether it is new. A hold that lasts longer stays."""
    present = list_holds(gate).get(job.account)
    if present and (present.until is None or present.until >= (reason.until or float("inf"))):
        return False
    set_hold(gate, job.account, reason)
    gate.log.warning("queue.held", account=job.account, code=reason.code, message=reason.message)
    return True
