"""Brings the user's login and settings for an agent into a sandbox, and nothing else of theirs."""

from __future__ import annotations

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import json5

from gatekeeper.agents.base import Needs
from gatekeeper.agents.logins import lent_folder
from gatekeeper.agents.presets import PRESETS, Preset, user_path
from gatekeeper.core.text import decode_user_file, from_git
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.home import write_link
from gatekeeper.sandbox.mounts import is_within
from gatekeeper.sandbox.untrusted import remove_tree, unlink_links, write_plain

_PACKAGES = "node_modules"  # too big to copy, so it is shown read-only
REFERENCE = re.compile(r"\{(env|file):([^}\n]+)\}")
_CLAUDE_STATE = ".claude.json"


def needs_of(preset: Preset) -> Needs:
    read = [user_path(name) for name in _shown(preset)]
    variables = list(preset.keys)
    if preset.kind == "opencode":
        read += [Path(os.environ.get(name, "")) for name in ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")]
        for kind, target in _opencode_references():
            if kind == "env":
                variables.append(target)
            else:
                read.append(Path(os.path.expanduser(target)))
    read = [path for path in read if path.is_absolute() and os.path.exists(path)]
    return Needs(
        read=(*read, lent_folder(preset)) if preset.lent else tuple(read),  # which is made later
        write=tuple(path for path in map(user_path, preset.logins) if os.path.exists(path)),
        pass_env=tuple(variables),
    )


def copy_settings(
    preset: Preset, home: Path, checkout: Path | None = None, clean: Callable[[bytes], bytes] = bytes
) -> None:
    """Copied afresh, so that what an agent does to them reaches neither the user nor later runs."""
    for name in preset.settings:
        source = user_path(name)
        _clear(home, name)
        for file in _files(source):
            mode = file.stat().st_mode & 0o700 | 0o600
            write_plain(home, name / file.relative_to(source), clean(file.read_bytes()), mode)
    for name in (*preset.logins, *_shown(preset)):
        source = user_path(name)
        if source.exists() and source != Path.home() / name:
            # The sandbox shows it under its own name, but the agent looks in the default place.
            write_link(home, name, source)
    if preset is PRESETS["claude"]:
        write_plain(home, _CLAUDE_STATE, clean(json.dumps(claude_state(checkout)).encode()), 0o600)


def is_copied(preset: Preset, path: Path) -> bool:
    return is_within(path, [Path.home() / name for name in preset.settings])


def read_settings(file: Path) -> dict[str, Any]:
    """An agent's TOML or JSON file, which may have comments. Empty if there is none."""
    if not os.path.isfile(file):
        return {}
    try:
        text = decode_user_file(file.read_bytes(), str(file))
        values = tomllib.loads(text) if file.suffix == ".toml" else parse_json(text if text.strip() else "{}")
        if not isinstance(values, dict):
            raise ValueError("it must hold one object, in braces")
    except (OSError, ValueError, RecursionError) as error:
        message = f"The settings in {file} cannot be read: {str(error).replace('<string>:', 'line ')}"
        raise GateError("bad-agent-config", message, f"Correct {file}.") from error
    return values


def claude_state(checkout: Path | None) -> dict[str, Any]:
    """The MCP servers and the account. The rest of that file tells of the user's other projects."""
    state = read_settings(user_path(_CLAUDE_STATE))
    kept: dict[str, Any] = {key: state[key] for key in ("oauthAccount", "primaryApiKey") if key in state}
    return {**kept, "mcpServers": table(state.get("mcpServers")) | checkout_servers(checkout)}


def checkout_servers(checkout: Path | None) -> dict[str, Any]:
    """Those that `claude mcp add` set up for the user's checkout alone, as it does by default."""
    projects = table(read_settings(user_path(_CLAUDE_STATE)).get("projects"))
    return table(table(projects.get(str(checkout))).get("mcpServers"))


def table(value: Any) -> dict[str, Any]:
    """A section of the wrong type is the agent's to complain of."""
    return value if isinstance(value, dict) else {}


def parse_json(text: str) -> Any:
    try:
        return json.loads(
            text
        )  # json5 takes many seconds for a megabyte, and Claude Code's state grows to that
    except ValueError:
        return json5.loads(text)


def _shown(preset: Preset) -> list[str]:
    return [*preset.installs, *(f"{name}/{_PACKAGES}" for name in preset.settings)]


def _opencode_references() -> Iterator[tuple[str, str]]:
    """Settings name keys as {env:NAME} or {file:PATH}."""
    for file in user_path(".config/opencode").glob("*.json*"):
        if file.is_file():
            yield from REFERENCE.findall(from_git(file.read_bytes()))


def _clear(home: Path, name: str) -> None:
    unlink_links(home, Path(name))
    if (home / name).is_file():
        (home / name).unlink()
    for child in list((home / name).glob("*")):
        if child.name != _PACKAGES:
            remove_tree(child)


def _files(source: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, since many people keep their settings in a repository of dotfiles."""
    if source.is_file():
        yield source
    elif source.is_dir() and (real := source.resolve()) not in above:
        for child in source.iterdir():
            if child.name not in (_PACKAGES, ".git"):
                yield from _files(child, above | {real})
