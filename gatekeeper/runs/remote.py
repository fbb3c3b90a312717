"""A run whose agent is on a worker. Limits, answers, events and the revision are all seen to here, as ever."""

from __future__ import annotations

import threading
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

from gatekeeper.agents import events
from gatekeeper.agents.base import Agent, Answer, Choices, Turn
from gatekeeper.agents.events import End, Event
from gatekeeper.clones.bulk import leave_out_bulk
from gatekeeper.clones.handover import hand_over
from gatekeeper.clones.repository import own_git
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.core.progress import Progress
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.runs import tools
from gatekeeper.runs.briefing import prepare_turn
from gatekeeper.runs.recorder import Ending, record_start, report_failure
from gatekeeper.runs.supervisor import Supervisor, in_background
from gatekeeper.store import assignments
from gatekeeper.store.assignments import Json
from gatekeeper.store.delegation import MOST_LOSSES, Delegation, WorkerLost, settings_for_worker
from gatekeeper.store.events import append_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import Job, update_job
from gatekeeper.store.runs import Run, update_run
from gatekeeper.store.sessions import conversation_of, set_conversation
from gatekeeper.store.tickets import Ticket
from gatekeeper.store.workers import find_worker


class _CutShort(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def play_on_worker(
    gate: Gate, job: Job, ticket: Ticket, run: Run, supervisor: Supervisor, progress: Progress
) -> Ending:
    """Until its prompt is sent, a run whose worker is lost goes to another."""
    task, began_on = _task(gate, job, ticket, run, progress)
    for _ in range(MOST_LOSSES):
        last = assignments.last_in_session(gate, run.session, run.id)
        holder = find_worker(gate, last.worker or "") if last else None
        wanted = holder.name if last and holder and holder.may_return and holder.folder == last.folder else ""
        where = {"run": run.id, "wanted": wanted, "began_on": began_on}
        with Delegation(gate, "run", f"{run.name} of {ticket.name}", task, **where) as delegation:
            agent = RemoteAgent(gate, run, delegation, progress)
            try:
                agent.get_ready(supervisor)
            except WorkerLost as lost:
                progress.say(f"{lost.message} The prompt was not sent, so another worker may take it.")
                continue
            except _CutShort as cut:
                return cut.ending
            folder = assignments.get_assignment(gate, delegation.id).folder
            if conversation_of(gate, run.session) and folder != (last and last.folder):
                set_conversation(gate, run.session, "")
                place = last.worker if last else "the gate's machine"
                progress.warn(
                    f"The conversation stayed on {place}, so a new one begins, with the same files."
                )
            turn = prepare_turn(gate, ticket, run, agent.attach)
            update_job(gate, job, sent=True)
            return supervisor.take_turn(agent, turn)
    reason = f"Its worker was lost {MOST_LOSSES} times before the prompt was sent."
    raise GateError("worker-failed", reason, Command("queue"))


def _task(gate: Gate, job: Job, ticket: Ticket, run: Run, progress: Progress) -> tuple[Json, str]:
    """With the tree that the ticket's clone holds now."""
    task: Json = {
        "run": asdict(replace(run, prompt="", error=None, owner=None, workdir=None)),
        "ticket": {"id": ticket.id, "title": ticket.title, "branch": ticket.branch},
        "keep_warm": bool(job.arguments.get("keep_warm")),
        "settings": settings_for_worker(gate.config, run.agent),
    }
    if run.role == "plan":
        return {**task, "commits": [gate.tip(gate.config.protected[0])]}, ""
    if run.workdir:  # which its agent could only read
        return {**task, "commits": own_git(Path(run.workdir), "rev-parse", "HEAD").decode().split()}, ""
    clone = TicketClone(gate, ticket, progress)
    with clone.lock(), clone.git() as git:
        work = clone.survey(git, leave_out_bulk(clone, git))
        handover = hand_over(clone, git, work, f"Work before {run.name}")
    return {**task, "commits": handover.commits, "handover": asdict(handover)}, work.tree


class RemoteAgent(Agent):
    """Stands for the agent that `workers/running.py` drives. Its `End` comes once the gate has the work."""

    def __init__(self, gate: Gate, run: Run, delegation: Delegation, progress: Progress) -> None:
        self._gate, self._run, self._delegation, self._progress = gate, run, delegation, progress
        self._folder: Path | None = None
        self._attachments: dict[str, str] = {}
        self._calls: dict[int, threading.Event] = {}  # of tools; each is set to cancel its call
        self._has_turn = self._aborted = False

    def get_ready(self, supervisor: Supervisor) -> None:
        """Returns once a worker has the clone, and has set it up."""

        def heed() -> None:
            if ending := supervisor.cut_short():
                raise _CutShort(ending)

        def while_waiting() -> None:
            supervisor.restart_clock()
            heed()

        self._delegation.await_claim(while_waiting, self._note_wait)
        self._note_wait(None)
        self._progress.say(f"Running on the worker {self._delegation.worker}.")
        while self._folder is None:
            heed()
            self._receive()

    def attach(self, files: dict[str, bytes]) -> Path:
        assert self._folder
        self._attachments = {name: b64encode(content).decode() for name, content in files.items()}
        return self._folder

    def run(self, turn: Turn) -> Iterator[list[Event]]:
        self._delegation.send({"turn": asdict(turn), "attachments": self._attachments})
        self._has_turn = True
        try:
            while not (batch := self._receive()) or not isinstance(batch[-1], End):
                yield batch
        except GateError as error:
            batch = [self._broken_off(error)]
        finally:
            self.close()
        yield batch

    def answer(self, ask: str, answer: Answer) -> None:
        self._delegation.send({"ask": ask, "answer": asdict(answer)})

    def abort(self) -> None:
        if not self._aborted:
            self._aborted = True
            self._delegation.send({"abort": True})

    def close(self) -> None:
        for cancelled in self._calls.values():
            cancelled.set()

    def start(self) -> None:
        """The worker does that."""

    def choices(self) -> Choices:
        return Choices()

    def _receive(self) -> list[Event]:
        batch: list[Event] = []
        for message in self._delegation.receive():
            match message:
                case {"events": list(sent)}:
                    batch += filter(None, map(events.from_json, sent))
                case {"failed": dict(problem)} if self._has_turn:
                    return [*batch, self._broken_off(self._delegation.failure(problem))]
                case {"failed": dict(problem)}:
                    raise self._delegation.failure(problem)
                case {"end": dict(end)}:
                    return [*batch, self._placed(End(**end))]
                case {"unsent": dict(problem)}:
                    report_failure(
                        self._gate, self._run, "snapshot-failed", self._delegation.failure(problem)
                    )
                case {"confined": bool(confined), "reason": str(reason)}:
                    record_start(self._gate, self._run, confined, reason)
                case {"progress": "doing" | "say" | "warn" as kind, "message": str(said)}:
                    getattr(self._progress, kind)(said)
                case {"ready": str(folder)}:
                    self._folder = Path(folder)
                case {"call": int(number), "name": str(name), "arguments": dict(arguments)}:
                    self._calls[number] = threading.Event()
                    in_background(self._gate, self._tool_call(number, name, arguments))
                case {"cancel": int(number)} if number in self._calls:
                    self._calls[number].set()
        return batch

    def _broken_off(self, error: GateError) -> End:
        """A run that was cut short keeps that as its outcome, so nothing else would tell that work may be missing."""
        if self._aborted:
            report_failure(self._gate, self._run, "snapshot-failed", error)
        return events.failure(error)

    def _placed(self, end: End) -> End:
        return replace(end, error=end.error and self._delegation.failure(end.error).as_json())

    def _tool_call(self, number: int, name: str, arguments: Json) -> Callable[[Gate], None]:
        def attend(own: Gate) -> None:
            # The worker has just sent the clone's work, if the tool needs it.
            commit, cancelled = own.git.read_ref(self._run.ref), self._calls[number].is_set
            try:
                reply: Json = {"said": tools.call(own, self._run, name, arguments, cancelled, commit=commit)}
            except GateError as error:
                reply = {"refused": error.as_json()}
            with own.transaction():
                if not cancelled():
                    assignments.add_messages(own, self._delegation.id, [{"call": number, **reply}])

        return attend

    def _note_wait(self, wait: Wait | None) -> None:
        gate, held = self._gate, wait and {"kind": wait.code, "message": wait.message}
        with gate.transaction():
            update_run(gate, self._run.id, waiting=held)
            append_events(gate, self._run, [{"type": "held", **held}] if held else [])
