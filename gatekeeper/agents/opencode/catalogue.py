"""OpenCode's real models, efforts and modes, and the choice among them for one prompt."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from gatekeeper.agents.base import AgentSpec, Choices, Turn, effort_for, one_of, unknown_choice
from gatekeeper.agents.endings import log_in_step
from gatekeeper.agents.opencode.api import Api, unsupported
from gatekeeper.agents.opencode.free_model import free_model
from gatekeeper.agents.opencode.parts import Json
from gatekeeper.agents.opencode.server import START_SECONDS
from gatekeeper.agents.presets import user_path
from gatekeeper.agents.settings import read_settings
from gatekeeper.policy.problem import Advice, Command, GateError


def read_choices(api: Api, spec: AgentSpec) -> Choices:
    version = str(api.get("/global/health").get("version"))
    if version.partition(".")[0] not in ("1", "0", "local"):  # development builds are 0.0.0-NAME or "local"
        raise unsupported(f"OpenCode {version} has another API.")
    # These first requests load the project, which may install plugins.
    agents = [agent for agent in api.get("/agent", START_SECONDS) if not agent.get("hidden")]
    offer = api.get("/config/providers", START_SECONDS)
    providers, settings = offer["providers"], api.get("/config")
    if not any(provider["models"] for provider in providers):
        raise GateError("no-model", "OpenCode has no model set up.", log_in_step(spec))
    own = next((agent.get("model") for agent in agents if agent["name"] == spec.mode), None)
    models = {
        f"{provider['id']}/{name}": list(model.get("variants") or ())
        for provider in providers
        for name, model in provider["models"].items()
    }
    named = spec.model or (_name(own) if own else settings.get("model"))
    default = named or _own_pick(models, offer["default"], settings)
    # "public" is the key that OpenCode uses with its own service when it has no account there.
    free = {each["id"] for each in providers if (each.get("options") or {}).get("apiKey") == "public"}
    warning = free_model(spec, default) if not named and default.partition("/")[0] in free else None
    return Choices(
        models=models,
        modes=[agent["name"] for agent in agents if agent["mode"] != "subagent"],
        default_model=default,
        default_effort=spec.effort,
        warning=Advice(warning.message, warning.next_step) if warning else "",
    )


def _own_pick(models: Collection[str], best: dict[str, str], settings: Json) -> str:
    """As OpenCode picks: the model last used, else the first provider's best. Prompts then name it."""
    history = user_path(".local/state/opencode/model.json")
    recent = (read_settings(history).get("recent") or ()) if history.is_file() else ()
    wanted = settings.get("provider") or best
    picks = [*map(_name, recent), *(f"{name}/{model}" for name, model in best.items() if name in wanted)]
    return next((pick for pick in picks if pick in models), "")


def _name(model: Json) -> str:
    return f"{model.get('providerID')}/{model.get('modelID')}"


def choose(spec: AgentSpec, turn: Turn, choices: Choices) -> dict[str, Any]:
    """The prompt's settings. OpenCode accepts wrong ones and then fails, or ignores them, without a word."""
    if spec.mode not in choices.modes:
        next_step = Advice(f"Set agents.{spec.name}.mode to one of them:", Command("config edit"))
        raise unknown_choice("mode", spec.mode, choices.modes, "OpenCode", next_step)
    # Named every time, so that a `default_agent` left behind by a removed plugin does not matter.
    settings: dict[str, Any] = {"agent": spec.mode}
    model = turn.model or choices.default_model
    if not model:
        if turn.effort or spec.effort:
            message = "An effort belongs to a model, and none is chosen."
            raise GateError(
                "no-model",
                message,
                Advice(f"Pass --model too, or set agents.{spec.name}.model.", browser="Choose a model too."),
            )
        return settings
    if model not in choices.models:
        raise unknown_choice("model", model, choices.models, "OpenCode", one_of("model"))
    provider, _, name = model.partition("/")
    settings["model"] = {"providerID": provider, "modelID": name}
    if effort := effort_for(spec, turn, model, choices.models[model]):
        settings["variant"] = effort
    return settings
