"""Gives an agent placeholders for its keys, and a port for each provider at which they work."""

from __future__ import annotations

import json
import os
import re
import socket
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.keys.opencode import survey_opencode
from gatekeeper.agents.keys.survey import Survey
from gatekeeper.agents.keys.vendors import survey_claude, survey_codex, survey_gemini, survey_program
from gatekeeper.agents.logins import PLACEHOLDER
from gatekeeper.agents.presets import PRESETS, user_path
from gatekeeper.core.redact import is_secret_name, remember_secret
from gatekeeper.sandbox.network import ListedNetwork
from gatekeeper.sandbox.ports import LOOPBACK, Port
from gatekeeper.sandbox.untrusted import write_plain

_SURVEYS = {
    "": survey_program,
    "opencode": survey_opencode,
    "claude": survey_claude,
    "codex": survey_codex,
    "gemini": survey_gemini,
}
_SHORTEST_UNIQUE = 16  # a shorter key, such as "ollama", may be an ordinary word elsewhere in the settings
_ASSIGNED = rb"""((?i:key|token)["']?\s*[:=]\s*["']?|Bearer )%s(?![\w-])"""


class Custody:
    """For one start of the agent's program. `env` is all that it would start with."""

    def __init__(self, spec: AgentSpec, env: Mapping[str, str]) -> None:
        self._spec = spec
        self.survey = Survey(dict(env))
        _SURVEYS[spec.preset](self.survey, spec)
        self._placeholders = {key: f"{PLACEHOLDER}-{index}" for index, key in enumerate(self.survey.keys, 1)}
        self._ports: list[Port] = []
        for key in self._placeholders:
            remember_secret(key)

    def open(self, network: ListedNetwork) -> None:
        network.admit_providers(self.survey.hosts)
        for provider in self.survey.providers:
            keys = {self._placeholders[key]: key for key in provider.keys}
            self._ports.append(network.serve(partial(_forward, network, provider.url, keys)))
            provider.redirect(f"http://{LOOPBACK}:{self._ports[-1].number}{urlsplit(provider.url).path}")

    def close(self) -> None:
        for port in self._ports:
            port.close()

    def variables(self) -> dict[str, str]:
        lines = {name: self.clean(os.fsencode(f"{name}={value}")) for name, value in self.survey.env.items()}
        return {name: os.fsdecode(line).partition("=")[2] for name, line in lines.items()}

    def write_files(self, home: Path) -> None:
        for name, values in self.survey.files.items():
            write_plain(home, name, self.clean(_spell(name, values).encode()), 0o600)

    def clean(self, data: bytes) -> bytes:
        """With a placeholder for each key."""
        for reference, key in self.survey.references.items():
            if key in self._placeholders:
                data = data.replace(os.fsencode(reference), self._placeholders[key].encode())
        for key in sorted(self._placeholders, key=len, reverse=True):
            raw, placeholder = os.fsencode(key), self._placeholders[key].encode()
            if len(raw) >= _SHORTEST_UNIQUE:
                data = data.replace(raw, placeholder)
            elif raw in data:
                data = re.sub(_ASSIGNED % re.escape(raw), rb"\g<1>" + placeholder, data)
        return data

    def left_inside(self) -> list[str]:
        secret = (name for name, value in self.variables().items() if is_secret_name(name) and _is_key(value))
        preset = PRESETS.get(self._spec.preset)
        shared = [*preset.logins[1:], *preset.lent[1:]] if preset else []  # the first is the provider's
        servers = ["your logins to MCP servers"] if any(user_path(name).exists() for name in shared) else []
        return [*self.survey.inside, *(f"${name}" for name in secret), *servers]


def _is_key(value: str) -> bool:
    return bool(value) and not value.isdigit() and not value.startswith(PLACEHOLDER)


def _spell(name: str, values: Mapping[str, object]) -> str:
    if not name.endswith(".toml"):
        return json.dumps(values)
    import tomlkit  # slow to import

    return tomlkit.dumps(values)


def _forward(network: ListedNetwork, url: str, keys: Mapping[str, str], connection: socket.socket) -> None:
    from gatekeeper.agents.keys.forwarder import forward  # the agent need not wait for this to start

    forward(network, url, keys, connection)
