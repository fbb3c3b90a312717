"""What all kinds of agent share: a thread plays the turn, so that the caller never waits on the agent."""

from __future__ import annotations

import threading
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gatekeeper.agents.base import TICK_SECONDS, Agent, AgentSpec, Answer, Turn
from gatekeeper.agents.events import End, Event, Notice, failure
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.program import Program
from gatekeeper.agents.provisions import Provisions
from gatekeeper.core.log import Log
from gatekeeper.core.redact import is_secret_name, remember_secret
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.sandbox.confinement import Confinement

ABORT_SECONDS = 5.0
_WIND_DOWN_SECONDS = 10.0  # for the turn's thread, once its program is dead


class DrivenAgent(Agent):
    def __init__(self, spec: AgentSpec, confinement: Confinement, workdir: Path, log: Log) -> None:
        self.spec = spec
        self.workdir = workdir
        self.program: Program | None = None
        self._confinement = confinement
        self._log = log
        self._provisions = Provisions(spec, confinement, log)
        self._live = LiveTurn()
        self._player: threading.Thread | None = None

    @abstractmethod
    def _play(self, turn: Turn, live: LiveTurn) -> End:
        """Take the turn, emitting its events, and heeding `live.answers` and `live.aborting`."""

    def run(self, turn: Turn) -> Iterator[list[Event]]:
        self._live = LiveTurn()  # not in the generator, so that an abort before its first batch counts
        return self._batches(turn, self._live)

    def answer(self, ask: str, answer: Answer) -> None:
        self._live.answers.append((ask, answer))

    def abort(self) -> None:
        if not self._live.aborting:
            self._live.aborted_at = time.monotonic()

    def close(self) -> None:
        self.abort()
        self._release()

    def _release(self) -> None:
        """Also for a program that has died, since its tools may have outlived it."""
        if self.program:
            self.program.kill()
        if self._player:
            self._player.join(_WIND_DOWN_SECONDS)
        self.program = self._player = None

    def _spawn(self, arguments: Sequence[str], env: Mapping[str, str]) -> Program:
        env = {**self.spec.env, **env}
        for name, value in env.items():
            if is_secret_name(name):
                remember_secret(value)
        env = self._provisions.prepare(env)
        self.program = Program(self._confinement, [*self.spec.command, *arguments], env)
        self._provisions.accompany(self.program)
        return self.program

    def _batches(self, turn: Turn, live: LiveTurn) -> Iterator[list[Event]]:
        try:
            self.start()
        except Exception as error:
            live.emit(self._or_limit(self._failure(error)))
        else:
            self._player = threading.Thread(target=self._play_to_the_end, args=(turn, live), daemon=True)
            self._player.start()
        try:
            while not (batch := live.collect(TICK_SECONDS)) or not isinstance(batch[-1], End):
                yield batch
                live.emit(*self._provisions.notices())
                self._force_overdue_abort(live)
        except BaseException:
            self.close()  # nobody is listening any more, so the agent must not work on
            raise
        yield batch

    def _force_overdue_abort(self, live: LiveTurn) -> None:
        if (
            live.aborted_at is not None
            and not live.ended
            and time.monotonic() - live.aborted_at > ABORT_SECONDS
        ):
            live.emit(Notice("killed", "The agent did not stop when asked to, so it was killed."))
            self.close()
            live.emit(End("aborted"))

    def _play_to_the_end(self, turn: Turn, live: LiveTurn) -> None:
        try:
            self._provisions.before_turn()
            live.emit(*self._provisions.notices())
            end = self._play(turn, live)
        except Exception as error:
            end = self._failure(error)
        end = self._provisions.explain(self._or_limit(end))
        live.emit(*self._provisions.notices())
        live.emit(End("aborted") if live.aborting and end.status == "failed" else end)

    def _or_limit(self, end: End) -> End:
        """A program that was ended for a limit seems to have failed in all sorts of ways."""
        limit = self.program and self.program.process.passed_limit
        return failure(limit) if limit else end

    def _failure(self, error: Exception) -> End:
        if isinstance(error, GateError):
            return failure(error)
        self._log.failure("agent.unexpected", error, agent=self.spec.name)
        if self.program:
            self.program.kill()
        message = f"Talking to {self.spec.name} failed unexpectedly: {type(error).__name__}: {error}"
        return failure(GateError("unexpected", message, Command("log")))
