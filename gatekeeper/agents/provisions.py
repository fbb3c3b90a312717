"""Supplies one agent with the user's login and settings, for as long as its program runs."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.events import End, Notice, failure
from gatekeeper.agents.logins import drop_saved_keys, lend, lent_folder, link_logins
from gatekeeper.agents.missing import missing_settings
from gatekeeper.agents.presets import PRESETS, Preset, user_path
from gatekeeper.agents.program import Program
from gatekeeper.agents.renewal import renew_if_due
from gatekeeper.agents.settings import copy_settings, read_settings
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import Advice, GateError, Problem
from gatekeeper.sandbox.confinement import Confinement

if TYPE_CHECKING:
    from gatekeeper.agents.keys.custody import Custody

_WATCH_SECONDS = 0.25
# What agents make of a proxy's refusal.
_LIKE_A_REFUSAL = ("provider-login", "provider-error", "agent-error", "agent-failed")
_FIRST_RETRY_SECONDS = 30.0


class Provisions:
    def __init__(self, spec: AgentSpec, confinement: Confinement, log: Log) -> None:
        self._spec, self._confinement, self._log = spec, confinement, log
        self._preset = PRESETS.get(spec.preset)
        self._warnings: deque[Problem] = deque()
        self._custody: Custody | None = None
        self._guard = threading.Lock()
        self._retry_at, self._retry_seconds = 0.0, _FIRST_RETRY_SECONDS

    def prepare(self, env: Mapping[str, str] = {}) -> dict[str, str]:
        """Before the program starts. Returns the variables to start it with, in place of `env`."""
        preset, confined = self._preset, self._confinement.confined
        self._keep_login()
        own = {"DEFAULT_AUTH_REQUEST": '{"methodId": "api-key"}'} if self._may_save_api_key() else {}
        if preset and confined:
            own |= preset.confined_env
            if preset.lent_variable and lent_folder(preset).is_dir():
                own[preset.lent_variable] = str(lent_folder(preset))
        custody = self._take_custody({**own, **env})
        if preset and confined:
            self._furnish(preset, custody)
        return custody.variables() if custody else {**own, **env}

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
        if self._confinement.network:
            self._confinement.network.begin_again()
        self._warnings.extend(missing_settings(self._spec, self._confinement))

    def notices(self) -> Iterator[Notice]:
        """Those that have not been taken yet."""
        self._warnings.extend(self._confinement.refusals())
        with suppress(IndexError):  # none is left
            while warning := self._warnings.popleft():
                yield Notice(warning.code, Advice(warning.message, warning.next_step))

    def explain(self, end: End) -> End:
        """A turn that failed on a refused host says so. Its agent would blame the login, which stops the queue."""
        network = self._confinement.network
        if not (network and end.error and end.error["code"] in _LIKE_A_REFUSAL):
            return end
        refusal = network.refusal_behind(said := end.error["message"])
        return (
            failure(refusal.error(message=f"{refusal.message} Then the turn failed: {said}"))
            if refusal
            else end
        )

    def _take_custody(self, env: Mapping[str, str]) -> Custody | None:
        if not (network := self._confinement.network):
            return None
        from gatekeeper.agents.keys.custody import Custody

        if self._custody:
            self._custody.close()
        self._custody = Custody(self._spec, self._confinement.variables(env))
        self._custody.open(network)
        self._confinement.withheld = self._custody.survey.withheld
        return self._custody

    def _furnish(self, preset: Preset, custody: Custody | None) -> None:
        home = self._confinement.spec.home
        try:
            drop_saved_keys(preset, home, is_listed=bool(custody))
            copy_settings(preset, home, self._spec.checkout, custody.clean if custody else bytes)
            link_logins(preset, home)
            if custody:
                custody.write_files(home)
        except OSError as error:
            message = f"Cannot copy {self._spec.name}'s settings into the sandbox: {error}"
            raise GateError("bad-agent-config", message, "Make that file readable.") from error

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
