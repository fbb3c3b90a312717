"""Reads OpenCode's own settings, to name what is wrong with them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from gatekeeper.agents.presets import user_path
from gatekeeper.agents.settings import read_settings
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.untrusted import walk

_BUILT_IN = ("build", "plan")
_FILE_NAMES = ("opencode.json", "opencode.jsonc")


def config_problems(project: Path | None = None) -> list[GateError]:
    """Files that cannot be read, and a `default_agent` that names no agent. Nothing is run."""
    problems = []
    settings: dict[Path, dict[str, Any]] = {}
    for file in settings_files(project):
        try:
            settings[file] = read_settings(file)
        except GateError as error:
            problems.append(error)
    chosen = [file for file, values in settings.items() if values.get("default_agent")]
    if chosen:
        name = str(settings[chosen[-1]]["default_agent"])
        if name not in _agents(list(settings.values()), _folders(project)):
            plugins = any(values.get("plugin") for values in settings.values())
            problems.append(_stale(name, chosen[-1], plugins))
    return problems


def _stale(name: str, file: Path, plugins: bool) -> GateError:
    doubt = "Unless one of your plugins adds it, " if plugins else "So "
    return GateError(
        "stale-default-agent",
        f'default_agent in {file} names "{name}", which no settings file defines. {doubt}'
        "OpenCode on its own leaves prompts unanswered. Runs through gatekeeper are not affected.",
        f"Remove default_agent from {file}" + (" if that plugin is gone." if plugins else "."),
    )


def _folders(project: Path | None) -> list[Path]:
    folders = [user_path(".config/opencode"), *([project / ".opencode"] if project else [])]
    return [*folders, Path.home() / ".opencode", *_named_by("OPENCODE_CONFIG_DIR")]


def settings_files(project: Path | None) -> list[Path]:
    """In the order in which OpenCode merges them: the last wins."""
    user, *others = _folders(project)
    files = [user / name for name in ("config.json", *_FILE_NAMES)] + _named_by("OPENCODE_CONFIG")
    files += [folder / name for folder in ([project] if project else []) + others for name in _FILE_NAMES]
    return [file for file in dict.fromkeys(files) if os.path.isfile(file)]


def _named_by(variable: str) -> list[Path]:
    return [Path(os.environ[variable])] if os.environ.get(variable) else []


def _agents(settings: list[dict[str, Any]], folders: list[Path]) -> set[str]:
    names = set(_BUILT_IN)
    for folder in folders:
        for kind in ("agent", "agents", "mode", "modes"):
            paths = (entry.path for entry in walk(Path(os.path.realpath(folder / kind))))
            names |= {path.removesuffix(".md") for path in paths if path.endswith(".md")}
    for table in (values.get(key) for values in settings for key in ("mode", "agent")):
        for name, agent in table.items() if isinstance(table, dict) else ():
            if isinstance(agent, dict) and agent.get("disable"):
                names.discard(name)
            else:
                names.add(name)
    return names
