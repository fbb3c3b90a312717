"""Writing a run down: its events, the figures kept beside them, and its outcome."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gatekeeper.agents import events
from gatekeeper.agents.events import Event
from gatekeeper.agents.transcript import Transcript
from gatekeeper.core.clock import now
from gatekeeper.core.database import DatabaseError
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.progress import Kind, Progress
from gatekeeper.core.redact import redact
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import Advice, GateError, Problem, pack, reword
from gatekeeper.store.events import append_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job, update_job
from gatekeeper.store.revisions import Revision
from gatekeeper.store.runs import Run, get_run, update_run
from gatekeeper.store.sessions import set_conversation
from gatekeeper.store.tickets import set_columns


@dataclass(frozen=True)
class Ending:
    outcome: str
    error: Problem | None = None
    snapshot: str | None = None
    revision: Revision | None = None
    passing: bool = False  # this and `retry_at` are those of the turn's `End`
    retry_at: float | None = None


class Recorder:
    """Stores each batch of a turn in one transaction."""

    def __init__(self, gate: Gate, job: Job, run: Run) -> None:
        self.transcript = Transcript()
        self._gate = gate
        self._job = job
        self._run = run
        self._unsaved: list[Event] = []

    def add(self, batch: Sequence[Event]) -> None:
        for event in batch:
            self.transcript.add(event)
            self._log(event)
        self._unsaved += batch
        try:
            self._save()
        except DatabaseError as error:
            # Someone who holds the database for a while must not cost the user a long turn.
            if self.transcript.end or not getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise
            self._gate.log.warning("run.persist-delayed", message=str(error), **self._run.labels)

    def _save(self) -> None:
        if not self._unsaved:
            return
        gate, run, so_far = self._gate, self._run, self.transcript
        with gate.transaction():
            update_job(gate, self._job)
            append_events(gate, run, map(events.to_json, self._unsaved))
            if any(isinstance(event, events.Session) for event in self._unsaved):
                set_conversation(gate, run.session, so_far.session)
            update_run(
                gate,
                run.id,
                model=so_far.model or None,
                effort=so_far.effort or None,
                steps=so_far.steps,
                cost_usd=round(so_far.cost_usd, 9),
                tokens=so_far.tokens,
                asks=[vars(ask) for ask in so_far.open_asks.values()],
                waiting=self._waiting(),
            )
        self._unsaved.clear()

    def _waiting(self) -> dict[str, str] | None:
        for ask in self.transcript.open_asks.values():
            return {"kind": "ask", "message": ask.title}
        wait = self.transcript.waiting
        return {"kind": "rate-limit", "message": wait.message} if wait else None

    def _log(self, event: Event) -> None:
        log, labels = self._gate.log, self._run.labels
        match event:
            case events.Notice():
                log.warning(f"run.{event.code}", message=event.message, **labels)
            case events.Waiting():
                log.warning("run.rate-limited", message=event.message, attempt=event.attempt, **labels)
            case events.Asked():
                log.info("run.asked", kind=event.kind, message=event.title, **labels)


def run_progress(gate: Gate, run: Run, *, every: float = 0) -> Progress:
    """Tells the run's followers what the gate is doing, at most once in `every` seconds, and all that stays."""
    due = 0.0

    def tell(kind: Kind, message: str) -> None:
        nonlocal due
        if fleeting := kind == "doing":
            if time.monotonic() < due:
                return
            due = time.monotonic() + every
        with gate.transaction():
            append_events(gate, run, [{"type": "progress", "message": _clean(message), "fleeting": fleeting}])
            update_run(gate, run.id)

    return Progress(tell)


def report_failure(gate: Gate, run: Run, code: str, error: Exception) -> None:
    """For what goes wrong around a run without changing its outcome."""
    cause = explained(gate, run, error)
    gate.log.error(f"run.{code}", cause=cause.code, message=cause.message, **run.labels)
    notice = events.Notice(code, _clean(Advice(f"[{cause.code}]", cause.message, "Next:", cause.next_step)))
    append_events(gate, run, [events.to_json(notice)])


def explained(gate: Gate, run: Run, error: Exception) -> GateError:
    """The error as users read it. A traceback that lies behind it is logged."""
    if not isinstance(error, GateError) or error.__cause__:
        gate.log.failure("run.error", error, **run.labels)
    return explain_failure(error, gate.layout.log, gate.layout.database)


def record_start(gate: Gate, run: Run, confined: bool, reason: str) -> None:
    with gate.transaction():
        update_run(gate, run.id, confined=confined)
        append_events(gate, run, [{"type": "started", "confined": confined, "reason": reason}])
    gate.log.info("run.started", agent=run.agent, confined=confined, **run.labels)


def record_ending(gate: Gate, run: Run, ending: Ending) -> Run:
    """Only a run's first ending counts."""
    error = ending.error and {name: _clean(text) for name, text in ending.error.as_json().items()}
    revision = ending.revision
    facts: dict[str, Any] = {
        "outcome": ending.outcome,
        "error": error and pack(error),
        "snapshot": ending.snapshot,
        "revision": revision and revision.number,
    }
    # Logged first, in case it is the database that has failed.
    log = gate.log.info if ending.outcome in ("succeeded", "stopped") else gate.log.error
    log("run.finished", outcome=ending.outcome, revision=facts["revision"], **(error or {}), **run.labels)
    with gate.transaction():
        if get_run(gate, run.id).ended_at is None:
            update_run(gate, run.id, **facts, ended_at=now(), waiting=None, asks=None)
            append_events(gate, run, [{"type": "finished", **facts, "commit": revision and revision.sha}])
            set_columns(gate, run.ticket)
    run = get_run(gate, run.id)
    gate.log.info("run.persisted", model=run.model, steps=run.steps, cost_usd=run.cost_usd, **run.labels)
    return run


def record_rest(gate: Gate, run: Run) -> None:
    with gate.transaction():
        if not get_run(gate, run.id).follow_up_done:
            update_run(gate, run.id, rested=True)
            append_events(gate, run, [{"type": "rested"}])


def _clean(text: str) -> str:
    return reword(text, storable, redact)
