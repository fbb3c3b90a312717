"""Our own `opencode serve`. Its address is read from its output, so no other listener is ever adopted."""

from __future__ import annotations

import re
import secrets
import threading
import time
from collections.abc import Callable

from gatekeeper.agents.base import TICK_SECONDS, AgentSpec
from gatekeeper.agents.endings import RUN_AGAIN
from gatekeeper.agents.program import Program
from gatekeeper.policy.problem import Command, GateError

START_SECONDS = 120.0
USER = "opencode"
_LISTENING = re.compile(rb"server listening on http://127\.0\.0\.1:(\d+)")


def fresh_login() -> dict[str, str]:
    return {"OPENCODE_SERVER_USERNAME": USER, "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(24)}


class Server:
    def __init__(self, spec: AgentSpec, spawn: Callable[[list[str], dict[str, str]], Program]) -> None:
        login = fresh_login()
        self.password = login["OPENCODE_SERVER_PASSWORD"]
        self.url = ""
        self._spec = spec
        self._announced = threading.Event()
        address = ["--hostname", "127.0.0.1", "--port", str(spec.port)]
        self.program = spawn(["serve", *address, "--print-logs", "--log-level", "WARN"], login)
        self.program.stdin.close()
        threading.Thread(target=self._read_address, daemon=True).start()

    def wait_until_ready(self, give_up: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._announced.wait(TICK_SECONDS):
            if not self.program.alive or give_up():
                raise self._start_failure()
            if time.monotonic() > deadline:
                self.program.kill()
                message = f"OpenCode did not start within {START_SECONDS:.0f} seconds."
                raise GateError("agent-start-failed", self.with_log(message), Command("doctor"))

    def crash(self) -> GateError:
        return self.program.exit_error("agent-crashed", "OpenCode", RUN_AGAIN)

    def with_log(self, message: str) -> str:
        return f"{message}\n{self.program.last_words()}".rstrip()

    def explain(self, message: str) -> str:
        """OpenCode often says only "check the logs" with a reference, so add those lines."""
        references = re.findall(r"\berr_\w+", message)
        deadline = time.monotonic() + 1  # the line may still be on its way
        while references and not self.program.last_words(references) and time.monotonic() < deadline:
            time.sleep(TICK_SECONDS)
        lines = self.program.last_words(references)
        return f"{message}\nOpenCode's log: {lines}" if lines else message

    def _read_address(self) -> None:
        while line := self.program.stdout.readline(10_000):
            if found := _LISTENING.search(line):
                self.url = f"http://127.0.0.1:{self.program.reach(int(found[1]))}"
                self._announced.set()
                break
        self.program.keep_lines(self.program.stdout)

    def _start_failure(self) -> GateError:
        from gatekeeper.agents.opencode.config import config_problems

        error = self.program.exit_error("agent-start-failed", "OpenCode", Command("doctor"))
        if self._spec.port and "ServeError" in error.message:
            return GateError(
                "port-taken",
                f"Port {self._spec.port} is taken, and gatekeeper never uses a server that it did not start.",
                Command("config set", f"agents.{self._spec.name}.port", "0"),
            )
        # OpenCode names a broken file of the user's before it prints all of it, and only the end is kept.
        return next((each for each in config_problems() if each.code == "bad-agent-config"), error)
