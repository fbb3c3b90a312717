"""Reading and changing gate.toml. Nothing is written unless the whole result is valid."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gatekeeper.core.config import Config
from gatekeeper.core.config_cache import load_rules, read_source
from gatekeeper.core.config_file import TOO_DEEP, InvalidConfig, all_keys, parse_config, unknown_key
from gatekeeper.core.config_record import last_protected
from gatekeeper.core.text import decode_user_file, storable
from gatekeeper.install.files import write_file
from gatekeeper.landing.branch_history import is_landed
from gatekeeper.policy.names import HEADS, is_agent
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate


def get_setting(gate: Gate, key: str | None = None) -> Any:
    """A value, a table, or with no key everything, defaults included. Times and sizes read as they were written."""
    value: Any = gate.config.as_table()
    value["merge"]["parallel"] = gate.config.parallel_landings
    _overlay(value, tomllib.loads(current_text(gate)))
    for part in key.split(".") if key else ():
        if not isinstance(value, dict) or part not in value:
            with _blaming_the_input(gate):
                raise _not_set(key or "")
        value = value[part]
    return value


def set_setting(gate: Gate, key: str, text: str) -> None:
    """Reads `text` as TOML, else as a string."""
    text = storable(text)
    with gate.lock("config"), _blaming_the_input(gate):
        try:
            value = tomllib.loads(f"value = {text}")
        except (ValueError, RecursionError):
            value = {}
        if list(value) == ["value"]:
            try:
                return replace_text(gate, _with(gate, {key: value["value"]}))
            except InvalidConfig as error:
                # `config set checks.ok.run true` means the command `true`.
                if isinstance(value["value"], list | dict) or not error.wants_text:
                    raise
        return replace_text(gate, _with(gate, {key: text}))


def written_setting(gate: Gate, key: str) -> Any:
    """As it stands in gate.toml. None if it is left to its default."""
    value: Any = tomllib.loads(current_text(gate))
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def fill_settings(gate: Gate, settings: dict[str, object]) -> dict[str, object]:
    """Writes those that gate.toml lacks, all at once, and returns them."""
    with gate.lock("config"), _blaming_the_input(gate):
        missing = {key: value for key, value in settings.items() if written_setting(gate, key) is None}
        if missing:
            replace_text(gate, _with(gate, missing))
    return missing


def add_to_setting(gate: Gate, key: str, item: str) -> None:
    """One more item for a list, unless it is there. Two of these at once both count."""
    with gate.lock("config"):
        if not isinstance(items := get_setting(gate, key), list | tuple):
            raise GateError("bad-config", f"{key} is not a list.", Command("config set", key, item))
        with _blaming_the_input(gate):
            if (item := storable(item).strip()) not in items:
                replace_text(gate, _with(gate, {key: [*items, item]}))


def doubts_about(gate: Gate, key: str = "") -> list[str]:
    """Why a value that was accepted cannot work yet. What it names may well be set up next."""
    from gatekeeper.agents.resolve import resolve_agent
    from gatekeeper.review.unmatched import unmatched_settings
    from gatekeeper.upstream.address import usable_address

    try:
        if key in ("runner.agent", "review.reviewer") and (name := get_setting(gate, key)):
            resolve_agent(gate.config, name)
        elif key == "upstream.url" and gate.config.upstream.url:
            usable_address(gate, gate.config.upstream.url)
        elif key == "sandbox.allow" and gate.config.sandbox.network != "listed":
            return ['sandbox.allow has no effect until sandbox.network is "listed".']
        elif key == "sandbox.network" and gate.config.sandbox.network == "listed":
            from gatekeeper.install.network import listed_network_obstacle

            obstacle = listed_network_obstacle(gate.config.sandbox)
            return [f"Agents and checks will refuse to run. {obstacle.message}"] if obstacle else []
    except GateError as error:
        return [error.message]
    return unmatched_settings(gate, key)


def unset_setting(gate: Gate, key: str) -> None:
    with gate.lock("config"), _blaming_the_input(gate):
        replace_text(gate, _with(gate, {key: None}))


@contextmanager
def _blaming_the_input(gate: Gate) -> Iterator[None]:
    """A wrong key or value on the command line must not send the user to edit a file that is sound."""
    try:
        yield
    except InvalidConfig as error:
        parse_config(read_source(gate.layout))
        raise GateError(error.code, f"Not accepted: {error.reason}.", Command("config get")) from None


def current_text(gate: Gate) -> str:
    return decode_user_file(read_source(gate.layout), "gate.toml")


def replace_text(gate: Gate, text: str) -> None:
    if is_agent(gate.actor):
        reason = "An agent may not change the gate's rules."
        raise GateError("agent-cannot-review", reason, "Ask a person to do it.")
    config = parse_config(text.encode())
    try:
        before = gate.config
    except GateError:  # this edit repairs the file
        before = Config(version=config.version, protected=())
    _require_reviewed_branches(gate, config)
    _require_sound_globs(before, config)
    if config.upstream.url != before.upstream.url:
        from gatekeeper.upstream.address import refuse_unreviewed_source

        refuse_unreviewed_source(gate, config.upstream.url)
    with gate.transaction():  # so that no other process notices the edit first and records it as anonymous
        write_file(os.path.realpath(gate.layout.config), text.encode())
        load_rules(gate.layout, gate.db.conn, gate.git, editor=gate.actor)
    gate.log.info("config-changed", actor=gate.actor)


def _with(gate: Gate, settings: dict[str, object]) -> str:
    """The file's text with each key set, or removed if its value is None. Comments stay."""
    try:
        document = tomlkit.parse(current_text(gate))
        for key, value in settings.items():
            _put(document, key, value)
        return tomlkit.dumps(document)
    except (TOMLKitError, ValueError) as error:
        raise InvalidConfig(str(error)) from error
    except RecursionError:
        raise InvalidConfig(TOO_DEEP) from None


def _put(table: Any, key: str, value: object) -> None:
    *sections, name = key.split(".")
    for depth, section in enumerate(sections, 1):
        holds_tables = depth < len(sections) or isinstance(value, dict)
        table = table.setdefault(section, tomlkit.table(is_super_table=holds_tables))
        if not isinstance(table, MutableMapping):
            raise unknown_key(key)
    if value is not None:
        table[name] = value
    elif table.pop(name, None) is None:
        raise _not_set(key)


def _require_sound_globs(before: Config, config: Config) -> None:
    """Only new ones are judged, so that an old one does not stand in the way of other changes."""
    from gatekeeper.core.globs import validate

    validate(config.runner.setup_inputs, "runner.setup_inputs", kept=before.runner.setup_inputs)
    validate(config.runner.copy, "runner.copy", kept=before.runner.copy, outside=True)
    validate(config.flags.sensitive_paths, "flags.sensitive_paths", kept=before.flags.sensitive_paths)
    kept = before.path_globs()
    for key, patterns in config.path_globs().items():
        validate(patterns, key, kept=kept.get(key, ()))


def _require_reviewed_branches(gate: Gate, config: Config) -> None:
    """Protecting a branch must not bless commits that were pushed to it while it was free."""
    before = last_protected(gate.db.conn)
    guarded = [branch for branch in before if gate.git.read_ref(HEADS + branch)]
    if guarded and not any(gate.git.read_ref(HEADS + branch) for branch in config.protected):
        reason = (
            f"The gate has no branch {config.protected[0]}, and {guarded[0]} would be left unprotected. "
            "To move to a new branch, protect both until it exists."
        )
        raise GateError("no-branch", reason, Command("config get protected"))
    for branch in config.protected:
        commit = gate.git.read_ref(HEADS + branch)
        if commit and branch not in before and not is_landed(gate, commit):
            reason = (
                f"{branch} holds commits that were never reviewed. Delete it, protect it, and start it again."
            )
            raise GateError("unreviewed", reason, Command("branch delete", branch))


def _overlay(values: dict[str, Any], written: dict[str, Any]) -> None:
    for key, value in written.items():
        if isinstance(value, dict):
            _overlay(values[key], value)
        else:
            values[key] = value


def _not_set(key: str) -> GateError:
    if key in all_keys() or key.startswith(("checks.", "rules.", "agents.")):
        return GateError("bad-config", f"{key} is not set in gate.toml.", Command("config get"))
    return unknown_key(key)
