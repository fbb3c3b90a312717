"""Any program as an agent: the prompt is its standard input, and its output is the answer."""

from __future__ import annotations

import codecs
import os
import threading
from contextlib import suppress

from gatekeeper.agents.base import TICK_SECONDS, Choices, Turn
from gatekeeper.agents.driver import DrivenAgent
from gatekeeper.agents.events import End, Model, Notice, Step, Text
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.program import Program
from gatekeeper.agents.trimming import clip

_LONGEST_VARIABLE = 30_000  # characters of up to four bytes; Linux allows a variable 128 KiB
_STOP_SECONDS = 2.0


class CommandAgent(DrivenAgent):
    def start(self) -> None:
        """There is nothing to keep warm: the program runs once for each turn."""

    def choices(self) -> Choices:
        """A program cannot be asked, so any model and effort are passed on to it."""
        return Choices(default_model=self.spec.model, default_effort=self.spec.effort)

    def _play(self, turn: Turn, live: LiveTurn) -> End:
        if live.aborting:
            return End("aborted")
        model, effort = turn.model or self.spec.model, turn.effort or self.spec.effort
        env = {
            "GATEKEEPER_INSTRUCTIONS": clip(turn.system.replace("\0", ""), _LONGEST_VARIABLE),
            "GATEKEEPER_MODEL": model,
            "GATEKEEPER_EFFORT": effort,
        }
        program = self._spawn((), env)
        if model:
            live.emit(Model(model, effort))
        live.emit(Step())
        threading.Thread(target=_send, args=(program, turn.prompt), daemon=True).start()
        reader = threading.Thread(target=_relay, args=(program, live), daemon=True)
        reader.start()
        while not program.exits_within(TICK_SECONDS) and not live.aborting:
            pass
        stopped = program.alive
        # Also after a normal exit: what it left running would hold its output open.
        program.process.kill_tree(_STOP_SECONDS if stopped else 0)
        reader.join(_STOP_SECONDS * 5)
        if stopped:
            return End("aborted")
        if program.process.returncode:
            next_step = f"Check agents.{self.spec.name}.command, then run the agent again."
            if self._confinement.confined:
                next_step += (
                    " If it misses a file or a variable, name that in sandbox.read or sandbox.pass_env."
                )
            raise program.exit_error("agent-failed", f"The agent {self.spec.name}", next_step)
        if not live.transcript.reply()["answer"]:
            program.kill()  # which waits for the last of its standard error
            words = f" On standard error it said:\n{said}" if (said := program.last_words()) else ""
            live.emit(Notice("no-answer", f"The agent's program succeeded, but printed nothing.{words}"))
        return End("finished")


def _send(program: Program, prompt: str) -> None:
    with suppress(BrokenPipeError), program.stdin:  # a program need not read its prompt
        program.stdin.write(prompt.encode(errors="replace"))


def _relay(program: Program, live: LiveTurn) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    with program.stdout:
        while data := os.read(program.stdout.fileno(), 65536):
            live.emit(Text("output", decoder.decode(data)))
    live.emit(Text("output", decoder.decode(b"", final=True)))
