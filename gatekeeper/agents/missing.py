"""Names what the user's settings for an agent refer to, and the agent will not get."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.presets import PRESETS, Preset, user_path
from gatekeeper.agents.settings import checkout_servers, claude_state, is_copied, read_settings, table
from gatekeeper.core.text import from_git
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, GateError, Shell
from gatekeeper.sandbox.confinement import Confinement

_SERVERS = ("mcpServers", "mcp_servers", "mcp")
_OTHER_SECTIONS = ("hooks", "instructions", "skills", "plugin", "apiKeyHelper", "model_instructions_file")
_NAMING_VARIABLES = ("env_vars", "bearer_token_env_var", "env_http_headers", "env_key")  # Codex's
_VARIABLE = re.compile(r"(?:\$\{?|\{env:)([A-Za-z_]\w*)")
_HOME = re.compile(r"\$HOME\b|\$\{HOME\}|\{env:HOME\}")
_PATH = re.compile(r"""(?<=["'])~?/[^"']+|(?<![^\s=])~?/[^\s"';|&]+""")
_IMPORT = re.compile(r"(?<!\S)@([\w~./][^\s`]*)")


def missing_settings(spec: AgentSpec, confinement: Confinement) -> list[GateError]:
    if not spec.preset:
        return []
    preset = PRESETS[spec.preset]
    try:
        if not confinement.confined:
            return list(_left_in_checkout(spec))
        found = [*_out_of_reach(spec, preset, confinement), *_expired_servers(preset)]
    except GateError as error:
        return [error]
    return list({error.message: error for error in found}.values())


def _out_of_reach(spec: AgentSpec, preset: Preset, confinement: Confinement) -> Iterator[GateError]:
    for user, needed in _needs(spec, preset):
        if isinstance(needed, str):
            if needed in os.environ and needed not in spec.env and not confinement.passes(needed):
                yield _kept_out(f"{preset.title}'s {user} needs the variable {needed}", "pass_env", needed)
        elif os.path.exists(needed) and not is_copied(preset, needed) and not confinement.shows(needed):
            is_program = (needed.is_file() and os.access(needed, os.X_OK)) or needed.suffix in (".js", ".py")
            hint = " Name its whole folder if it needs the files beside it." if is_program else ""
            yield _kept_out(f"{preset.title}'s {user} needs {needed}", "read", str(needed), hint)


def _kept_out(need: str, key: str, value: str, hint: str = "") -> GateError:
    entry = json.dumps(value, ensure_ascii=False)
    next_step = f"Add {entry} to sandbox.{key} with `gatekeeper config edit`.{hint}"
    return GateError("agent-setting-missing", f"{need}, which the sandbox keeps out.", next_step)


def _needs(spec: AgentSpec, preset: Preset) -> Iterator[tuple[str, Path | str]]:
    """Who needs it, and a path or the name of a variable."""
    files = [read_settings(user_path(name)) for name in preset.configs]
    for values in [*files, claude_state(spec.checkout)] if spec.preset == "claude" else files:
        users = {f'setting "{key}"': values.get(key) for key in _OTHER_SECTIONS}
        for key in _SERVERS:
            servers = table(values.get(key)).items()
            users |= {f'MCP server "{name}"': server for name, server in servers if table(server)}
        if isinstance(provider := values.get("model_provider"), str):
            users[f'provider "{provider}"'] = table(values.get("model_providers")).get(provider)
        for user, value in users.items():
            yield from ((user, needed) for needed in _references(value))
    for file in (user_path(name) for name in preset.settings if name.endswith(("CLAUDE.md", "GEMINI.md"))):
        if os.path.isfile(file) and spec.preset != "opencode":  # which follows no imports
            for name in _IMPORT.findall(from_git(file.read_bytes())):
                yield file.name, Path(os.path.normpath(file.parent / os.path.expanduser(name)))


def _references(value: Any, key: str = "") -> Iterator[Path | str]:
    if isinstance(value, dict) and value.get("enabled") is not False:
        for name, item in value.items():
            yield from _references(item, key if key in _NAMING_VARIABLES else name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _references(item, "" if index and key == "command" else key)
    elif isinstance(value, str) and key in _NAMING_VARIABLES:
        yield value
    elif isinstance(value, str) and "\0" not in value:
        text = _HOME.sub("~", value)
        yield from _VARIABLE.findall(text)
        program = shutil.which(text.partition(" ")[0]) if key == "command" else None
        for name in dict.fromkeys([text, program or "", *_PATH.findall(text)]):
            if os.path.isabs(name := os.path.expanduser(name.partition("*")[0])):
                yield Path(os.path.normpath(name))


def _expired_servers(preset: Preset) -> Iterator[GateError]:
    for login in (read_settings(user_path(name)) for name in preset.lent):
        for entry in table(login.get("mcpOAuth", login)).values():
            match entry:
                case {"serverName": name, "expiresAt": int(ms)} | {
                    "server_name": name,
                    "expires_at": int(ms),
                }:
                    if ms / 1000 < time.time():
                        message = f'{preset.title}\'s login to the MCP server "{name}" has run out.'
                        next_step = f"Start {preset.title} yourself once, which renews it."
                        yield GateError("agent-setting-missing", message, next_step)


def _left_in_checkout(spec: AgentSpec) -> Iterator[GateError]:
    """With no sandbox the agent reads the user's own file, in which the clone is another project."""
    for name in checkout_servers(spec.checkout) if spec.preset == "claude" else ():
        reason = f'Claude Code\'s MCP server "{name}" is set up for {spec.checkout} only, so clones lack it.'
        add = Shell(f"claude mcp add --scope user {shell_word(name)} ...")
        yield GateError("agent-setting-missing", reason, Advice("Add it for all folders:", add))
