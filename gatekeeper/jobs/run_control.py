"""What people do to runs and sessions: stop, answer, archive and delete."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil

from gatekeeper.agents.base import Answer
from gatekeeper.core.liveness import is_alive
from gatekeeper.jobs.following import wait_for_run
from gatekeeper.jobs.recovery import end_job, wake_queue
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.tickets import clean_text
from gatekeeper.runs.recorder import record_ending
from gatekeeper.runs.supervisor import stopped_by
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store import jobs, runs, sessions
from gatekeeper.store.events import add_control, read_controls
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run
from gatekeeper.store.sessions import Session

STOP_SECONDS = 60.0
PATIENCE_SECONDS = 120.0  # for the work of a run that had to be killed to be saved


def stop_run(gate: Gate, run: Run, wait: bool = True) -> Run:
    """A run that has ended keeps its outcome."""
    stop_runs(gate, [run], wait)
    return runs.get_run(gate, run.id)


def stop_session(gate: Gate, session: Session, wait: bool = True, *, whole_ticket: bool = False) -> list[Run]:
    """Stops its run and its queued prompts, and returns them."""
    targets = runs.list_runs(gate, ticket=session.ticket, session=None if whole_ticket else session.id)
    stopped = stop_runs(gate, targets, wait)
    _release_idle_agent(gate, session)
    return stopped


def stop_runs(gate: Gate, targets: Sequence[Run], wait: bool = True) -> list[Run]:
    """Stops these runs, the runs that they led to, and the checks and rounds that follow them."""
    wake_queue(gate)
    roots = {run.root for run in targets if not run.follow_up_done}
    with gate.transaction():  # one, so that a queued run cannot start as the running one ends
        stopping = [run for run in runs.unfinished_runs(gate) if run.root in roots]
        for run in stopping:
            add_control(gate, run.id, "stop")
            for job in jobs.jobs_of_run(gate, run.id):
                if job.state == jobs.WAITING and job.kind != jobs.SAVE:
                    if not run.outcome:
                        record_ending(gate, run, stopped_by(gate.actor, run))
                    end_job(gate, job, "cancel")
            gate.log.info("run.stop-asked", actor=gate.actor, **run.labels)
    return [_await_stop(gate, run) if wait else runs.get_run(gate, run.id) for run in stopping]


def answer_ask(gate: Gate, run: Run, answer: Answer, ask: str | None = None) -> None:
    """Answers the ask with that id, else the oldest that is open."""
    texts = [clean_text(text) for text in answer.texts]
    with gate.transaction():
        waiting = [each for each in open_asks(gate, run) if ask in (None, each["id"])]
        show = Command("session show", sessions.session_name(run.session))
        if not waiting:
            reason = f"{run.name} is not waiting for {'that' if ask else 'an'} answer."
            raise GateError("nothing-asked", reason, show)
        questions = len(waiting[0]["questions"])
        if answer.allow and waiting[0]["kind"] == "question" and (len(texts) != questions or not all(texts)):
            reason = f"The agent asked {count(questions, 'question')}: give one answer to each, or decline."
            raise GateError("bad-answer", reason, show)
        add_control(
            gate,
            run.id,
            "answer",
            ask=waiting[0]["id"],
            allow=answer.allow,
            texts=texts,
            always=answer.always,
        )
    gate.log.info("run.answered", allowed=answer.allow, actor=gate.actor, **run.labels)


def open_asks(gate: Gate, run: Run) -> list[dict[str, Any]]:
    """Without those whose answer is on its way to the agent."""
    answered = {control.data.get("ask") for control in read_controls(gate, run.id)}
    return [ask for ask in runs.get_run(gate, run.id).asks if ask["id"] not in answered]


def archive_session(gate: Gate, session: Session) -> None:
    """It stays readable, and the ticket's next prompt goes to another session."""
    sessions.mark_archived(gate, session.id)  # first, so that no new prompt joins it
    stop_session(gate, session)
    gate.log.info("session.archived", session=session.name, ticket=session.ticket, actor=gate.actor)


def delete_session(gate: Gate, session: Session) -> None:
    """Erases the prompts and transcripts. Snapshots, revisions, outcomes and costs stay."""
    archive_session(gate, session)
    sessions.erase_session(gate, session.id)
    gate.log.info("session.deleted", session=session.name, ticket=session.ticket, actor=gate.actor)


def _await_stop(gate: Gate, run: Run) -> Run:
    if (run := wait_for_run(gate, run, STOP_SECONDS)).follow_up_done:
        return run
    gate.log.error("run.killed", message=f"It did not stop within {STOP_SECONDS:g} seconds.", **run.labels)
    for job in jobs.jobs_of_run(gate, run.id):
        if job.state == jobs.RUNNING and job.kind != jobs.SAVE:
            _kill(job.process)
    return wait_for_run(gate, run, PATIENCE_SECONDS)


def _kill(token: str) -> None:
    """Loses nothing: recovery ends what it started, and saves the clone's work."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(token.partition("-")[0]))
        # Where a token is only a number, that may be another program's by now.
        if is_alive(token) and any(word.startswith("gatekeeper.") for word in process.cmdline()):
            process.kill()


def _release_idle_agent(gate: Gate, session: Session) -> None:
    """A warm agent may be serving another session of the ticket by now, and then it stays."""
    with gate.transaction():
        if session.role != "work" or any(
            not run.outcome for run in runs.list_runs(gate, ticket=session.ticket)
        ):
            return
        runs.dismiss_warm_worker(gate, session.ticket)
        registry = Registry(gate.layout)
        idle = [
            entry
            for entry in registry.entries()
            if (entry.ticket, entry.purpose) == (session.ticket, "agent")
        ]
    for entry in idle:
        registry.end(entry)
