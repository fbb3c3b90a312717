"""Real OpenCode, offline, talking to the scripted model.

    with ScriptedModel() as model:
        model.script("", calls(write("hello.txt", "hi\\n")), says("Done."))
        use_opencode(gate_toml, home, model)
        ...  # gatekeeper run-agent T-1

The models are mock/m1 (the default; efforts low, medium and high) and mock/m2 (no efforts).
"""

import json
from pathlib import Path

import tomlkit

from tests.support.programs import require

OFFLINE = {
    "npm_config_offline": "true",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
    "OPENCODE_PURE": "1",
}


def opencode_config(model, **overrides):
    priced = {"limit": {"context": 10**9, "output": 4096}, "cost": {"input": 1, "output": 2}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.origin}/v1", "apiKey": "scripted"},
        "models": {
            "m1": {"tool_call": True, "reasoning": True, **priced},
            "m2": {"tool_call": True, **priced},
        },
    }
    return {
        "model": "mock/m1",
        "small_model": "mock/m1",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "autoupdate": False,
        "share": "disabled",
        "lsp": False,
        "formatter": False,
        "snapshot": False,
        **overrides,
    }


def opencode_env(model, **overrides):
    """The variables that keep OpenCode offline and point it at `model`. Overrides are OpenCode settings."""
    require("opencode")
    require("rg")
    return {**OFFLINE, "OPENCODE_CONFIG_CONTENT": json.dumps(opencode_config(model, **overrides))}


def prepare_home(home):
    """OpenCode installs its plugin package into its config folder unless that looks done already."""
    folder = Path(home) / ".config" / "opencode"
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(lock))
    return folder


def use_opencode(gate_toml, home, model, name="opencode", **overrides):
    """Make the gate's agent `name` real OpenCode with the scripted model, in a sandbox too."""
    prepare_home(home)
    document = tomlkit.parse(Path(gate_toml).read_text())
    agents = document.setdefault("agents", tomlkit.table(is_super_table=True))
    agents[name] = {"kind": "opencode", "env": opencode_env(model, **overrides)}
    Path(gate_toml).write_text(tomlkit.dumps(document))
