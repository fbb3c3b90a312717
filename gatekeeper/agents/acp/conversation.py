"""One ACP session, and its model, effort and mode."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from gatekeeper.agents.acp.claude import SDK_MESSAGES
from gatekeeper.agents.acp.link import Link
from gatekeeper.agents.acp.witness import Json
from gatekeeper.agents.base import AgentSpec, Choices, Turn, effort_for, one_of, unknown_choice
from gatekeeper.agents.endings import NEW_SESSION
from gatekeeper.agents.events import Model
from gatekeeper.agents.mcp import SERVER
from gatekeeper.policy.problem import Advice, Command, GateError

_EFFORT = "thought_level"
_MEMORY = " gatekeeper="


@dataclass
class _Option:
    current: str = ""
    values: list[str] = field(default_factory=list)
    id: str = ""  # none for agents that still use session/set_model and session/set_mode


class Conversation:
    def __init__(self, link: Link, session: str, description: Json) -> None:
        self.id = session
        self.instructions = ""  # the last that were sent
        self.cost_usd = 0.0  # agents report a running total
        self._link = link
        self._real_names: dict[str, str] = {}
        self._options = _older_options(description) | _options(description)
        self._default_model = self._option("model").current
        self._default_efforts = {self._default_model: self._option(_EFFORT).current}

    @property
    def handle(self) -> str:
        """What a later process needs in order to resume: it is told neither the cost so far nor the defaults."""
        memory = {"spent": self.cost_usd, "model": self._default_model, "efforts": self._default_efforts}
        return self.id + _MEMORY + json.dumps(memory)

    def recall(self, memory: Json, *, spent: bool) -> None:
        """A resumed session shows what its last run chose, which was for that run only."""
        if memory["model"] in self._option("model").values:
            self._default_model = memory["model"]
        self._default_efforts |= memory["efforts"]
        self.cost_usd = memory["spent"] if spent else 0.0

    def is_named_by(self, handle: str) -> bool:
        return handle.partition(_MEMORY)[0] == self.id

    def choices(self, spec: AgentSpec) -> Choices:
        """An agent lists only its current model's efforts, so they stand in for all but the default model's."""
        models = {model: self._option(_EFFORT).values for model in self._option("model").values}
        model, effort = spec.model or self._default_model, ""
        if model in models:
            self._set("model", model)
            models[model] = self._option(_EFFORT).values
            effort = self._default_efforts.setdefault(model, self._option(_EFFORT).current)
        return Choices(
            models=models,
            modes=self._option("mode").values,
            default_model=model,
            default_effort=spec.effort or ("" if effort == "default" else effort),
        )

    def choose(self, spec: AgentSpec, turn: Turn) -> Model:
        modes = self._option("mode").values
        if spec.mode in modes:
            self._set("mode", spec.mode)
        elif spec.mode != "build":  # which means the agent's ordinary mode, whatever it calls that
            next_step = Advice(f"Set agents.{spec.name}.mode to one of them:", Command("config edit"))
            raise unknown_choice("mode", spec.mode, modes, spec.name, next_step)
        model, models = turn.model or spec.model or self._default_model, self._option("model").values
        if model != self._default_model and model not in models:
            raise unknown_choice("model", model, models, spec.name, one_of("model"))
        self._set("model", model)
        usual = self._default_efforts.setdefault(model, self._option(_EFFORT).current)
        self._set(_EFFORT, effort_for(spec, turn, model or spec.name, self._option(_EFFORT).values) or usual)
        return self.model()

    def model(self) -> Model:
        chosen, effort = self._option("model").current, self._option(_EFFORT).current
        return Model(self._real_names.get(chosen, chosen), "" if effort == "default" else effort)

    def note_real_model(self, name: str) -> None:
        self._real_names[self._option("model").current] = name

    def note_options(self, description: Json) -> None:
        if "configOptions" in description:
            older = {category: option for category, option in self._options.items() if not option.id}
            self._options = older | _options(description)

    def _option(self, category: str) -> _Option:
        return self._options.get(category) or _Option()

    def _set(self, category: str, value: str) -> None:
        option = self._option(category)
        if not value or value == option.current:
            return
        if option.id:
            change = {"sessionId": self.id, "configId": option.id, "value": value}
            self.note_options(self._link.call("session/set_config_option", change))
        else:
            self._link.call(f"session/set_{category}", {"sessionId": self.id, f"{category}Id": value})
            option.current = value


def begin(link: Link, folder: Path, spec: AgentSpec) -> Conversation:
    description = link.call("session/new", _place(link, folder, spec))
    return Conversation(link, description["sessionId"], description)


def resume(link: Link, folder: Path, handle: str, spec: AgentSpec) -> Conversation:
    """Raises `agent-error` if the agent cannot. What it replays of earlier turns is ignored."""
    capabilities = link.initialize()
    if (capabilities.get("sessionCapabilities") or {}).get("resume") is not None:
        method = "session/resume"
    elif capabilities.get("loadSession"):
        method = "session/load"
    else:
        reason = "It cannot resume conversations."
        raise GateError("agent-error", reason, Advice("Use --new-session.", browser=NEW_SESSION))
    session, _, memory = handle.partition(_MEMORY)
    description = link.call(method, {"sessionId": session, **_place(link, folder, spec)})
    conversation = Conversation(link, session, description)
    if memory:
        # Claude Code's total starts again with each process.
        conversation.recall(json.loads(memory), spent=spec.preset != "claude")
    return conversation


def takes_tools(link: Link) -> bool:
    return bool((link.initialize().get("mcpCapabilities") or {}).get("http"))


def _place(link: Link, folder: Path, spec: AgentSpec) -> Json:
    claude: Json = {"emitRawSDKMessages": SDK_MESSAGES}
    servers = []
    # Codex has the server in its settings, and would show a second one of that name as a failed call.
    if takes_tools(link) and spec.tools_url and spec.preset != "codex":
        servers.append({"type": "http", "name": SERVER, "url": spec.tools_url, "headers": []})
        claude["options"] = {"allowedTools": [f"mcp__{SERVER}"]}
    return {"cwd": str(folder), "mcpServers": servers, "_meta": {"claudeCode": claude}}


def _options(description: Json) -> dict[str, _Option]:
    found: dict[str, _Option] = {}
    for option in description.get("configOptions") or ():
        # Values may be listed in groups.
        entries = [entry for group in option.get("options", ()) for entry in group.get("options", [group])]
        read = _Option(str(option["currentValue"]), [entry["value"] for entry in entries], option["id"])
        found.setdefault(option.get("category") or option["id"], read)
    return found


def _older_options(description: Json) -> dict[str, _Option]:
    found = {}
    if models := description.get("models"):
        found["model"] = _Option(
            models["currentModelId"], [model["modelId"] for model in models["availableModels"]]
        )
    if modes := description.get("modes"):
        found["mode"] = _Option(modes["currentModeId"], [mode["id"] for mode in modes["availableModes"]])
    return found
