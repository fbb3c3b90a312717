"""An agent's running program, and the last things that it said on standard error."""

from __future__ import annotations

import re
import subprocess
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, cast

from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.confinement import Confinement

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LINES_KEPT, _LINES_SHOWN = 200, 20
_LONGEST_LINE = 4_000


class Program:
    def __init__(self, confinement: Confinement, argv: Sequence[str], env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = confinement.spawn(argv, env, stdin=pipe, stdout=pipe, stderr=pipe)
        self.reach = confinement.reach
        self.stdin = cast("IO[bytes]", self.process.stdin)
        self.stdout = cast("IO[bytes]", self.process.stdout)
        self._lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._listener = threading.Thread(target=self.keep_lines, args=(self.process.stderr,), daemon=True)
        self._listener.start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def exits_within(self, seconds: float) -> bool:
        """A program's pipes and sockets close a moment before it can be seen to have ended."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return not self.alive

    def keep_lines(self, stream: IO[bytes]) -> None:
        """Read a stream to its end, so that the program never blocks on it."""
        with stream:
            while line := stream.readline(_LONGEST_LINE):
                self._lines.append(_COLOUR.sub("", line.decode(errors="replace")).rstrip())

    def last_words(self, containing: Sequence[str] = ("",)) -> str:
        lines = [line for line in self._lines.copy() if line and any(word in line for word in containing)]
        return "\n".join(
            ["(earlier lines are left out)"] * (len(lines) > _LINES_SHOWN) + lines[-_LINES_SHOWN:]
        )

    def kill(self) -> None:
        self.process.kill_tree()
        self._listener.join(1)

    def exit_error(self, code: str, who: str, next_step: str) -> GateError:
        """Describe how the program ended."""
        self.kill()
        if self.process.passed_limit:
            return self.process.passed_limit
        status = self.process.returncode
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        words = self.last_words()
        reason = f"{who} {how}" + (f":\n{words}" if words else " and gave no reason.")
        return GateError(code, reason, next_step)
