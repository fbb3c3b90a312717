"""Sessions and runs as plain data: what `--json` prints, and what the terminal and the workbench show."""

from __future__ import annotations

from typing import Any

from gatekeeper.policy.names import ticket_name
from gatekeeper.runner.transcript import Transcript
from gatekeeper.store.events import last_event_id, replay_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.runs import Run, get_run, list_runs, run_name
from gatekeeper.store.sessions import Session, session_name
from gatekeeper.store.tickets import get_ticket


def session_summary(gate: Gate, session: Session) -> dict[str, Any]:
    runs = list_runs(gate, session=session.id)
    current = next((run for run in runs if not run.outcome), runs[-1])
    return {
        **_session_facts(session, runs),
        "run_count": len(runs),
        "status": current.outcome or current.state,
        "waiting": current.waiting,
        "model": next((run.model for run in reversed(runs) if run.model), None),
    }


def session_view(gate: Gate, session: Session) -> dict[str, Any]:
    """`cursor` is the last event that the transcripts include: follow from there."""
    cursor = last_event_id(gate)
    runs = list_runs(gate, session=session.id)
    return {
        **_session_facts(session, runs),
        "cursor": cursor,
        "runs": [_view(gate, run, cursor) for run in runs],
    }


def run_view(gate: Gate, run: Run) -> dict[str, Any]:
    run = get_run(gate, run.id)
    cursor = last_event_id(gate)
    return {**_view(gate, run, cursor), "cursor": cursor}


def run_summary(run: Run) -> dict[str, Any]:
    """All that is known without reading the run's events."""
    return {
        "id": run.name,
        "session": session_name(run.session),
        "ticket": ticket_name(run.ticket),
        "role": run.role,
        "caused_by": None if run.root in (run.id, None) else run_name(run.root),
        "actor": run.actor,
        "agent": run.agent,
        "model": run.model,
        "effort": run.effort,
        "state": run.state,
        "waiting": run.waiting,
        "asks": run.asks,
        "outcome": run.outcome,
        "error": run.error,
        "confined": run.confined,
        "steps": run.steps,
        "tokens": run.tokens,
        "cost_usd": run.cost_usd,
        "snapshot": run.snapshot and {"ref": run.ref, "commit": run.snapshot},
        "revision": run.revision,
        "created_at": run.created_at,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "active_at": run.active_at,
    }


def left_work_unsubmitted(gate: Gate, run: Run) -> bool:
    """Whether its snapshot is worth a mention: many runs fail before they have changed anything."""
    if run.snapshot is None or run.outcome == "succeeded":
        return False
    known = [revision.sha for revision in list_revisions(gate, run.ticket)]
    return run.snapshot not in (*known, get_ticket(gate, run.ticket).started_from)


def _session_facts(session: Session, runs: list[Run]) -> dict[str, Any]:
    return {
        "id": session.name,
        "ticket": ticket_name(session.ticket),
        "role": session.role,
        "agent": session.agent,
        "state": session.state,
        "cost_usd": round(sum(run.cost_usd for run in runs), 9),
        "created_at": session.created_at,
        "active_at": max(run.active_at for run in runs),
    }


def _view(gate: Gate, run: Run, cursor: int) -> dict[str, Any]:
    transcript = Transcript()
    for stored in replay_events(gate, run.id, cursor):
        transcript.read(stored.data)
    if run.outcome:  # a killed run's row is ahead of its events
        transcript.read({"type": "finished"})
    return {
        "id": run.name,
        "prompt": run.prompt,
        **transcript.reply(),
        **run_summary(run),
        "reports": list(transcript.gate.reports),
        "unsubmitted": left_work_unsubmitted(gate, run),
    }
