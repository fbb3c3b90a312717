"""With no provider set up, OpenCode sends the project to a free model of its vendor's. Users must know first."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

from gatekeeper.agents.base import TICK_SECONDS, AgentSpec, Turn
from gatekeeper.agents.events import Notice
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.opencode.config import settings_files
from gatekeeper.agents.presets import PRESETS, user_path
from gatekeeper.agents.settings import read_settings
from gatekeeper.policy.problem import Advice, Command, GateError

WARNING_SECONDS = 10.0
_CHOICES = ("model", "provider", "enabled_providers", "disabled_providers")
_KEY_ENDINGS = ("_KEY", "_TOKEN", "_BEDROCK")


def free_model(spec: AgentSpec, model: str = "a free model") -> GateError:
    return GateError(
        "free-model",
        f"OpenCode has no provider set up for this, so it sends your prompts and the project's files to {model} "
        "on its vendor's servers.",
        Advice(
            f"Log in with `{PRESETS['opencode'].log_in}`, or choose a model:",
            Command("config set", f"agents.{spec.name}.model", blank="MODEL"),
        ),
    )


def expected_free_model(spec: AgentSpec, project: Path | None) -> GateError | None:
    """Foreseen from settings alone, without starting OpenCode. The `opencode` kind asks OpenCode itself."""
    if spec.preset != "opencode" or spec.model:
        return None
    passed = {name: os.environ.get(name) for name in (*PRESETS["opencode"].keys, "OPENCODE_API_KEY")}
    if any(value and name.endswith(_KEY_ENDINGS) for name, value in {**passed, **spec.env}.items()):
        return None
    inline = {**os.environ, **spec.env}.get("OPENCODE_CONFIG_CONTENT", "")
    if any(json.dumps(key) in inline for key in _CHOICES) or "OPENCODE_CONFIG" in spec.env:
        return None
    login = user_path(PRESETS["opencode"].logins[0])
    try:
        if login.is_file() and read_settings(login):
            return None
        if any(read_settings(file).get(key) for file in settings_files(project) for key in _CHOICES):
            return None
    except GateError as error:
        return error
    return free_model(spec)


def warn_of_free_model(warning: str, turn: Turn, live: LiveTurn) -> None:
    """A conversation's first prompt is held back, so that the warning can be acted on."""
    pause = 0.0 if turn.session else WARNING_SECONDS
    advice = f"Stop this run within {pause:.0f} seconds to send nothing." if pause else ""
    live.emit(Notice("free-model", Advice(advice, warning)))
    deadline = time.monotonic() + pause
    while time.monotonic() < deadline and not live.aborting:
        time.sleep(TICK_SECONDS)
