"""Sessions and runs as plain data: what `--json` prints, and what the terminal and the workbench show."""

from __future__ import annotations

from typing import Any

from gatekeeper.agents.transcript import Transcript
from gatekeeper.core.view import View
from gatekeeper.policy.names import ticket_name
from gatekeeper.store.events import last_event_id, replay_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.runs import (
    Run,
    get_run,
    list_runs,
    run_name,
)
from gatekeeper.store.sessions import Session, session_name
from gatekeeper.store.tickets import get_ticket


class _SessionFacts(View):
    def __init__(self, session: Session, runs: list[Run]) -> None:
        self.id = session.name
        self.ticket = ticket_name(session.ticket)
        self.role = session.role
        self.agent = session.agent
        self.state = session.state
        self.cost_usd = round(sum(run.cost_usd for run in runs), 9)
        self.created_at = session.created_at
        self.active_at = max(run.active_at for run in runs)


class SessionSummary(_SessionFacts):
    def __init__(self, gate: Gate, session: Session) -> None:
        runs = list_runs(gate, session=session.id)
        current = next((run for run in runs if not run.outcome), runs[-1])
        super().__init__(session, runs)
        self.run_count = len(runs)
        self.status = current.outcome or current.state
        self.waiting = current.waiting
        self.model = next((run.model for run in reversed(runs) if run.model), None)


class SessionView(_SessionFacts):
    """`cursor` is the last event that the transcripts include: follow from there."""

    def __init__(self, gate: Gate, session: Session) -> None:
        cursor = last_event_id(gate)
        runs = list_runs(gate, session=session.id)
        super().__init__(session, runs)
        self.cursor = cursor
        self.runs = [RunView(gate, run, cursor) for run in runs]


class RunSummary(View):
    """All that is known without reading the run's events."""

    def __init__(self, run: Run) -> None:
        self.id = run.name
        self.session = session_name(run.session)
        self.ticket = ticket_name(run.ticket)
        self.role = run.role
        self.caused_by = None if run.root in (run.id, None) else run_name(run.root)
        self.retry_of = run_name(run.repeats) if run.repeats else None
        self.actor = run.actor
        self.agent = run.agent
        self.model = run.model
        self.effort = run.effort
        self.state = run.state
        self.waiting = run.waiting
        self.asks = run.asks
        self.outcome = run.outcome
        self.error = run.error
        self.confined = run.confined
        self.worker = run.worker
        self.steps = run.steps
        self.tokens = run.tokens
        self.cost_usd = run.cost_usd
        self.snapshot = {"ref": run.ref, "commit": run.snapshot} if run.snapshot else None
        self.revision = run.revision
        self.created_at = run.created_at
        self.started_at = run.started_at
        self.ended_at = run.ended_at
        self.active_at = run.active_at


class RunView(RunSummary):
    """With its reply up to `cursor`. Without one, the run as it is now."""

    def __init__(self, gate: Gate, run: Run, cursor: int | None = None) -> None:
        if cursor is None:
            run, cursor = get_run(gate, run.id), last_event_id(gate)
        super().__init__(run)
        transcript = Transcript()
        for stored in replay_events(gate, run.id, cursor):
            transcript.read(stored.data)
        if run.outcome:  # a killed run's row is ahead of its events
            transcript.read({"type": "finished"})
        reply = transcript.reply()
        self.prompt, self.cursor = run.prompt, cursor
        self.answer: str = reply["answer"]
        self.notes: str = reply["notes"]
        self.tool_calls: list[dict[str, Any]] = reply["tool_calls"]
        self.cost_reported: bool = reply["cost_reported"]
        self.passing: bool = reply["passing"]
        self.retry_at: float | None = reply["retry_at"]
        self.notices: list[dict[str, str]] = reply["notices"]
        self.reports = transcript.gate.reports
        self.unsubmitted = left_work_unsubmitted(gate, run)


def left_work_unsubmitted(gate: Gate, run: Run) -> bool:
    """Whether its snapshot is worth a mention: many runs fail before they have changed anything."""
    if run.snapshot is None or run.outcome == "succeeded":
        return False
    known = [revision.sha for revision in list_revisions(gate, run.ticket)]
    return run.snapshot not in (*known, get_ticket(gate, run.ticket).started_from)
