"""Watching over a run: the user's limits, their stop, and the answers to what the agent asks."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from gatekeeper.agents.base import Agent, Answer, Turn
from gatekeeper.agents.events import Asked, Notice
from gatekeeper.core.liveness import is_alive
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Advice, GateError, Problem
from gatekeeper.runs.notify import notify
from gatekeeper.runs.recorder import Ending, Recorder
from gatekeeper.sandbox import limits
from gatekeeper.store.events import read_controls
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import OWNER_GONE, Run, interruption


class Supervisor:
    def __init__(self, gate: Gate, job: Job, run: Run, terminated: threading.Event) -> None:
        self._gate = gate
        self._run = run
        self._terminated = terminated
        self._config = gate.config.runner
        self._recorder = Recorder(gate, job, run)
        self._began = time.monotonic()
        self._cursor = 0
        self._cut_short: Ending | None = None
        self._answers: dict[str, Answer] = {}  # from people, not passed on yet
        self._asked_at: dict[str, float] = {}
        self._answered: set[str] = set()

    def cut_short(self) -> Ending | None:
        """How the run ends, once there is a reason to end it early. The first reason stands."""
        for control in read_controls(self._gate, self._run.id, self._cursor):
            self._cursor, data = control.id, control.data
            if control.kind == "answer":
                answer = Answer(allow=data["allow"], texts=tuple(data["texts"]), always=data["always"])
                self._answers[data["ask"]] = answer
            else:
                self._cut_short = self._cut_short or stopped_by(control.actor, self._run)
        self._cut_short = self._cut_short or interrupted(self._run, self._terminated) or self._limit_passed()
        return self._cut_short

    def restart_clock(self) -> None:
        """Waiting for a worker does not count against runner.max_time."""
        self._began = time.monotonic()

    def take_turn(self, agent: Agent, turn: Turn) -> Ending:
        for batch in agent.run(turn):
            self._recorder.add(batch)
            if self.cut_short():
                agent.abort()
            else:
                self._answer_asks(agent)
        so_far = self._recorder.transcript
        did_work = any(so_far.tokens.values()) or (so_far.end and so_far.end.status == "finished")
        if self._config.budget and did_work and not so_far.cost_reported:
            reason = f"{self._run.agent} reported no cost, so this run does not count against runner.budget."
            self._recorder.add([Notice("no-cost", reason)])
        end = so_far.end
        if self._cut_short:
            return self._cut_short
        if end and end.status == "finished":
            return Ending("succeeded")
        if end and end.error:
            ending = failed(self._run, Problem.from_json(end.error))
            return replace(ending, passing=end.passing, retry_at=end.retry_at)
        return Ending(
            "failed", GateError("aborted", "The agent broke off its turn.", self._run.resume_command)
        )

    def _limit_passed(self) -> Ending | None:
        config, so_far = self._config, self._recorder.transcript
        if time.monotonic() - self._began > config.max_time:
            key, what = "max_time", f"took longer than {_duration(config.max_time)}"
        elif so_far.steps > config.max_steps:
            key, what = "max_steps", f"needed more than {count(config.max_steps, 'step')}"
        elif config.max_cost is not None and so_far.cost_usd > config.max_cost:
            key, what = "max_cost", f"cost more than ${config.max_cost:g}"
        else:
            return None
        reason = f"The run {what}, the limit set by runner.{key}, so it was ended."
        return Ending("limit", GateError(key.replace("_", "-"), reason, self._run.resume_command))

    def _answer_asks(self, agent: Agent) -> None:
        for ask in list(self._recorder.transcript.open_asks.values()):
            if ask.id not in self._answered and (answer := self._answer_to(ask)):
                self._answered.add(ask.id)
                agent.answer(ask.id, answer)

    def _answer_to(self, ask: Asked) -> Answer | None:
        run, timeout = self._run, self._config.answer_timeout
        policy = self._config.permissions if run.role == "work" else "deny"
        if policy != "ask":
            allow = policy == "allow" and ask.kind == "permission"
            self._gate.log.info("run.answered", allowed=allow, actor=f"policy {policy}", **run.labels)
            return Answer(allow=allow)
        if ask.id in self._answers:
            return self._answers.pop(ask.id)
        if ask.id not in self._asked_at:
            self._asked_at[ask.id] = time.monotonic()
            in_background(self._gate, lambda gate: notify(gate, run, "waiting", ask.title))
        elif time.monotonic() - self._asked_at[ask.id] > timeout:
            reason = f"No answer came in {_duration(timeout)} (runner.answer_timeout), so this was declined"
            self._recorder.add([Notice("answer-timeout", f"{reason}: {ask.title}")])
            return Answer(allow=False)
        return None


def failed(run: Run, error: Problem) -> Ending:
    if error.code in limits.CODES:
        return Ending("limit", error.but(next_step=Advice(error.next_step, run.resume_command)))
    if error.code == "worker-lost":
        return Ending("interrupted", error.but(next_step=run.resume_command))
    return Ending("failed", error)


def interrupted(run: Run, terminated: threading.Event) -> Ending | None:
    if terminated.is_set():
        reason = "The run's process was told to end, as it is when the machine shuts down."
    elif run.owner and not is_alive(run.owner):
        reason = OWNER_GONE
    else:
        return None
    return Ending("interrupted", interruption(run, reason))


def stopped_by(actor: str, run: Run) -> Ending:
    return Ending("stopped", GateError("stopped", f"Stopped by {actor}.", run.resume_command))


def _duration(seconds: float) -> str:
    for unit, length in (("hour", 3600), ("minute", 60), ("second", 1)):
        if seconds % length == 0:
            return count(int(seconds // length), unit)
    return f"{seconds:g} seconds"


def in_background(gate: Gate, work: Callable[[Gate], object]) -> Future[None]:
    """`work` gets a thread and a connection of its own. The process does not exit before it is done."""
    done: Future[None] = Future()

    def attend() -> None:
        try:
            with Gate(gate.layout.repo, gate.actor) as own:
                work(own)
        except Exception as error:
            gate.log.failure("run.background-failed", error)
            done.set_exception(error)
        else:
            done.set_result(None)

    threading.Thread(target=attend).start()
    return done
