"""An agent's turn on a worker. `runs/remote.py` is the other end."""

from __future__ import annotations

import itertools
import queue
import threading
import time
from base64 import b64decode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from gatekeeper.agents import events
from gatekeeper.agents.base import TICK_SECONDS, Agent, Answer, Image, Turn
from gatekeeper.agents.events import End, Event, Step, Tool
from gatekeeper.clones.handover import Handover, take_over
from gatekeeper.clones.repository import draft_clone
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.workspace import agent_data, create_clone, prepare_clone
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.runs.briefing import write_attachments
from gatekeeper.runs.execution import WarmAgent
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store.assignments import Json
from gatekeeper.store.runs import Run
from gatekeeper.workers.link import Lease
from gatekeeper.workers.mirror import Mirror
from gatekeeper.workers.uploads import Uploads, last_sent


class WarmAgents:
    """Those that wait for their ticket's next prompt."""

    def __init__(self) -> None:
        self._idle: dict[int, tuple[WarmAgent, float]] = {}
        self._guard = threading.Lock()

    def take(self, ticket: int) -> WarmAgent:
        with self._guard:
            return self._idle.pop(ticket)[0] if ticket in self._idle else WarmAgent()

    def keep(self, ticket: int, agent: WarmAgent, seconds: float) -> None:
        with self._guard:
            self._idle[ticket] = agent, time.monotonic() + seconds

    def close(self, *, everything: bool = False) -> None:
        """Those whose time is up."""
        with self._guard:
            for ticket, (_, until) in list(self._idle.items()):
                if everything or until < time.monotonic():
                    self._idle.pop(ticket)[0].vacate()


def do_run(mirror: Mirror, lease: Lease, idle: WarmAgents) -> str:
    ticket = mirror.note_ticket(lease.task["ticket"])
    with mirror.lock(f"run-{ticket.name}"):  # a run that lost its lease may still be ending
        warm = idle.take(ticket.id)
        try:
            end = _RunOnWorker(mirror, lease, TicketClone(mirror, ticket), warm).play()
        except BaseException:
            warm.vacate()
            raise
        if end.status != "finished":
            warm.vacate()
        idle.keep(ticket.id, warm, mirror.config.runner.keep_warm)
    lease.send(end=vars(end))
    return f"[{end.error['code']}] {end.error['message']}" if end.error else end.status


class _RunOnWorker:
    def __init__(self, mirror: Mirror, lease: Lease, clone: TicketClone, warm: WarmAgent) -> None:
        self._mirror, self._lease, self._clone, self._warm = mirror, lease, clone, warm
        self._progress = Progress(lambda kind, said: lease.send(progress=kind, message=redact(said)))
        clone.progress = self._progress
        self._run = Run(**lease.task["run"])
        self._works = self._run.role == "work"
        if not self._works:
            self._run = replace(self._run, workdir=str(agent_data(mirror, clone.ticket) / "under-review"))
        self._folder = Path(self._run.workdir or clone.path)
        self._uploads = Uploads(mirror, lease, clone.ticket, self._run.name, self._progress)
        self._numbers = itertools.count(1)
        self._replies: dict[int, queue.SimpleQueue[Json]] = {}

    def play(self) -> End:
        agent = self._get_ready()
        self._lease.send(ready=str(self._folder))
        turn, tools = self._await_turn(), self._warm.tools
        with closing(self._uploads):
            with tools.offering(turn, self._call_tool) if tools else nullcontext(turn) as turn:
                end = self._take_turn(agent, turn)
            if end.status != "finished" or not self._lease.task["keep_warm"]:
                self._warm.vacate()  # before the snapshot, so that nothing is still writing
            if self._works:
                end = self._hand_in(end)
        if end.status != "finished":
            self._lease.require()
        return end

    def _hand_in(self, end: End) -> End:
        """As at the gate, work that is unfit for a revision fails the run, and is saved as far as it can be."""
        if end.status == "finished":
            try:
                self._uploads.send_last(to_submit=True)
                return end
            except GateError as error:
                end = events.failure(error)
        try:
            self._uploads.send_last(to_submit=False)
        except GateError as error:
            self._lease.send(unsent=error.as_json())
        return end

    def _get_ready(self) -> Agent:
        mirror, ticket, task = self._mirror, self._clone.ticket, self._lease.task
        protection = demand(mirror.config.sandbox)
        self._lease.send(confined=protection.confined, reason=protection.reason)
        if not self._works:
            draft_clone(mirror.layout.repo, self._folder, ticket.branch, ticket.name, task["commits"][0])
            return self._warm.agent_for(mirror, ticket, self._run)
        create_clone(mirror, ticket, self._progress)
        if saved := take_over(self._clone, Handover(**task["handover"]), last_sent(mirror, ticket)):
            where = f"{saved[0]} in {mirror.layout.repo}"
            self._progress.warn(
                f"The worker held work that the gate never got. It is saved there, at {where}."
            )
        agent = self._warm.agent_for(mirror, ticket, self._run)
        if not mirror.config.runner.setup:
            agent.start()
        self._set_up()
        return agent

    def _set_up(self) -> None:
        def prepare() -> None:
            with self._mirror.reopened() as own:
                prepare_clone(own, self._clone.ticket, self._progress)

        with ThreadPoolExecutor(1) as pool:
            prepared = pool.submit(prepare)
            while not wait([prepared], TICK_SECONDS).done:
                if self._lease.is_lost or self._lease.leaving:
                    Registry(self._mirror.layout).release(self._clone.ticket.id, "setup")
        self._lease.require()
        prepared.result()

    def _await_turn(self) -> Turn:
        while True:
            self._lease.require()
            with suppress(queue.Empty):
                message = self._lease.inbox.get(timeout=TICK_SECONDS)
                write_attachments(
                    self._folder, {name: b64decode(one) for name, one in message["attachments"].items()}
                )
                return Turn(
                    **message["turn"] | {"images": tuple(Image(**one) for one in message["turn"]["images"])}
                )

    def _take_turn(self, agent: Agent, turn: Turn) -> End:
        lease, last = self._lease, End("aborted")
        for batch in agent.run(turn):
            if lease.is_lost:  # nobody counts its steps or its cost any more
                self._warm.vacate()
                lease.require()
            if batch and isinstance(batch[-1], End):
                last, batch = batch[-1], batch[:-1]
            if batch:
                lease.send(events=[events.to_json(event) for event in batch])
            if self._works:
                self._uploads.keep_up(stepped=any(map(_ends_a_step, batch)))
            if lease.leaving:
                agent.abort()
            while not lease.inbox.empty():
                self._obey(agent, lease.inbox.get())
        return last

    def _obey(self, agent: Agent, message: Json) -> None:
        if "answer" in message:
            agent.answer(
                message["ask"], Answer(**message["answer"] | {"texts": tuple(message["answer"]["texts"])})
            )
        elif "call" in message:
            self._replies[message["call"]].put(message)
        else:
            agent.abort()

    def _call_tool(self, name: str, arguments: Json, cancelled: Callable[[], bool]) -> str:
        if name == "check" and self._works:
            self._uploads.send_for_trial()
        number = next(self._numbers)
        replies = self._replies[number] = queue.SimpleQueue()
        self._lease.send(call=number, name=name, arguments=arguments)
        while not cancelled():
            with suppress(queue.Empty):
                if "refused" in (reply := replies.get(timeout=TICK_SECONDS)):
                    raise Problem.from_json(reply["refused"]).error()
                return str(reply["said"])
        self._lease.send(cancel=number)
        raise GateError("stopped", "The call was stopped before it finished.")


def _ends_a_step(event: Event) -> bool:
    return isinstance(event, Step) or (isinstance(event, Tool) and event.status in ("completed", "error"))
