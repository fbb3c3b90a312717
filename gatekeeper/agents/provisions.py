"""Supplies one agent with the user's login and settings, for as long as its program runs."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.events import Notice
from gatekeeper.agents.logins import lend, lent_folder, link_logins
from gatekeeper.agents.missing import missing_settings
from gatekeeper.agents.presets import PRESETS, user_path
from gatekeeper.agents.program import Program
from gatekeeper.agents.renewal import renew_if_due
from gatekeeper.agents.settings import copy_settings, read_settings
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import Advice, GateError
from gatekeeper.sandbox.confinement import Confinement

_WATCH_SECONDS = 0.25
_FIRST_RETRY_SECONDS = 30.0


class Provisions:
    def __init__(self, spec: AgentSpec, confinement: Confinement, log: Log) -> None:
        self._spec, self._confinement, self._log = spec, confinement, log
        self._preset = PRESETS.get(spec.preset)
        self._warnings: deque[GateError] = deque()
        self._guard = threading.Lock()
        self._retry_at, self._retry_seconds = 0.0, _FIRST_RETRY_SECONDS

    def prepare(self) -> dict[str, str]:
        """Before the program starts. Returns variables for it."""
        if not (preset := self._preset):
            return {}
        self._keep_login()
        env = {"DEFAULT_AUTH_REQUEST": '{"methodId": "api-key"}'} if self._may_save_api_key() else {}
        if not self._confinement.confined:
            return env
        try:
            copy_settings(preset, self._confinement.spec.home, self._spec.checkout)
            link_logins(preset, self._confinement.spec.home)
        except OSError as error:
            message = f"Cannot copy {self._spec.name}'s settings into the sandbox: {error}"
            raise GateError("bad-agent-config", message, "Make that file readable.") from error
        if preset.lent_variable and lent_folder(preset).is_dir():
            env[preset.lent_variable] = str(lent_folder(preset))
        return {**preset.confined_env, **env}

    def accompany(self, program: Program) -> None:
        def watch() -> None:
            while program.alive:
                time.sleep(_WATCH_SECONDS)
                self._keep_login()

        if self._preset and self._preset.lent:
            threading.Thread(target=watch, name="keeper of the login", daemon=True).start()

    def before_turn(self) -> None:
        """The machine may have slept since a warm agent's last turn."""
        self._keep_login()
        self._warnings.extend(missing_settings(self._spec, self._confinement))

    def notices(self) -> Iterator[Notice]:
        """Those that have not been taken yet."""
        with suppress(IndexError):  # none is left
            while warning := self._warnings.popleft():
                yield Notice(warning.code, Advice(warning.message, warning.next_step))

    def _keep_login(self) -> None:
        """A failure only warns: the agent may not need this login, or its token may last long enough."""
        if not (preset := self._preset) or not preset.lent:
            return
        with self._guard:
            may_retry = time.monotonic() >= self._retry_at
            try:
                try:
                    if may_retry:
                        renew_if_due(self._spec)
                finally:
                    if self._confinement.confined:
                        lend(preset)
            except (GateError, OSError, ValueError) as error:
                if may_retry:
                    self._note_failure(error)

    def _note_failure(self, error: Exception) -> None:
        self._retry_at = time.monotonic() + self._retry_seconds
        self._retry_seconds = min(self._retry_seconds * 2, 3600)
        self._log.failure("agent.login-failed", error, agent=self._spec.name)
        if not isinstance(error, GateError):
            preset = PRESETS[self._spec.preset]
            message = (
                f"Your {preset.title} login in {user_path(preset.lent[0]).parent} cannot be used: {error}."
            )
            error = GateError("login-unreadable", message, f"Log in again with `{preset.log_in}`.")
        self._warnings.append(error)

    def _may_save_api_key(self) -> bool:
        """Codex uses an exported key only by logging in with it, over any login that has lapsed."""
        login = user_path(".codex/auth.json", {**os.environ, **self._spec.env})
        if self._spec.preset != "codex" or login.exists():
            return False
        if self._confinement.confined:
            return True
        store = read_settings(login.with_name("config.toml")).get("cli_auth_credentials_store")
        return store not in ("keyring", "auto")
