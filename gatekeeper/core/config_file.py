"""Parsing and validating gate.toml."""

from __future__ import annotations

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from gatekeeper.core.config import CONFIG_VERSION, Config
from gatekeeper.core.config_values import NotText
from gatekeeper.core.globs import check_spelling
from gatekeeper.core.text import decode_user_file
from gatekeeper.policy.problem import Command, GateError

MAX_BYTES = 1_000_000
TOO_DEEP = "lists or tables are nested too deeply"
_NAME = re.compile(r"\w[\w-]{0,63}")
_LOOK_ALIKES = {
    "“”‘’": "curly quotes",
    "\u00a0\u3000\u200b": "an invisible or wide space",
    "＝，": "wide punctuation",
    "`": "backticks, as around a Markdown code block",
}


def parse_config(source: bytes) -> Config:
    if len(source) > MAX_BYTES:
        raise InvalidConfig(f"the file is larger than {MAX_BYTES:,} bytes")
    try:
        return _parse(decode_user_file(source, "gate.toml"))
    except RecursionError:
        raise InvalidConfig(TOO_DEEP) from None


def _parse(text: str) -> Config:
    try:
        table = tomllib.loads(text)
    except ValueError as error:  # bad syntax, or a number of thousands of digits
        raise InvalidConfig(f"{error}{_syntax_hint(text, str(error))}") from error
    version = table.get("version")
    if isinstance(version, int) and CONFIG_VERSION < version < 10**9:
        reason = f"gate.toml has version {version}, from a newer gatekeeper; this one reads {CONFIG_VERSION}."
        raise GateError("bad-config", reason, "Upgrade gatekeeper (the git-gatekeeper package).")
    config: Config = _build(Config, table, "")
    for key, patterns in config.path_globs().items():  # a misspelt one would let its paths through
        check_spelling(patterns, f"gate.toml: {key}")
    return config


class InvalidConfig(GateError):
    def __init__(self, reason: str, *, wants_text: bool = False) -> None:
        super().__init__("bad-config", f"gate.toml: {reason}.", Command("config edit"))
        self.reason, self.wants_text = reason, wants_text


def config_of_table(table: dict[str, Any], kind: type = Config) -> Any:
    """From `Config.as_table`, whose values have been checked. A section that is left out gets its defaults."""
    values = {}
    for field in (each for each in dataclasses.fields(kind) if each.name.rstrip("_") in table):
        value = table[field.name.rstrip("_")]
        if "section" in field.metadata:
            value = config_of_table(value, field.metadata["section"])
        elif "named" in field.metadata:
            value = {name: config_of_table(each, field.metadata["named"]) for name, each in value.items()}
        values[field.name] = tuple(value) if isinstance(value, list) else value
    return kind(**values)


def all_keys(kind: type = Config, prefix: str = "") -> Iterator[str]:
    """Every dotted key, with NAME standing for the name of a check, rule or agent."""
    for field in dataclasses.fields(kind):
        if "section" in field.metadata:
            yield from all_keys(field.metadata["section"], f"{prefix}{field.name}.")
        elif "named" in field.metadata:
            yield from all_keys(field.metadata["named"], f"{prefix}{field.name.rstrip('_')}.NAME.")
        else:
            yield prefix + field.name


def unknown_key(dotted: str) -> GateError:
    dotted = dotted[:200]
    parts = dotted.split(".")
    dashed = ".".join([parts[0], "-".join(parts[1:-1]), parts[-1]])
    if len(parts) > 3 and f"{parts[0]}.NAME.{parts[-1]}" in all_keys():
        return InvalidConfig(f"unknown key {dotted} (a name cannot hold a dot; did you mean {dashed}?)")
    keys = [key.replace("NAME", parts[1]) if len(parts) > 2 else key for key in all_keys()]
    keys += sorted({key.partition(".")[0] for key in keys})
    # A right name in the wrong section is as common as a typo.
    guesses = difflib.get_close_matches(dotted, keys, n=1, cutoff=0.85)
    guesses += [key for key in keys if key.rpartition(".")[2] == parts[-1]]
    guesses += difflib.get_close_matches(dotted, keys, n=1, cutoff=0.5)
    return InvalidConfig(f"unknown key {dotted}" + (f" (did you mean {guesses[0]}?)" if guesses else ""))


def _build(kind: type, table: object, prefix: str) -> Any:
    if not isinstance(table, dict):
        raise InvalidConfig(f"{prefix[:-1]} must be a table, written [{prefix[:-1]}]")
    fields = {field.name.rstrip("_"): field for field in dataclasses.fields(kind)}
    for name, value in table.items():
        if name not in fields:
            inner = f".{next(iter(value))}" if isinstance(value, dict) and len(value) == 1 else ""
            raise unknown_key(prefix + name + inner)
    for name, field in fields.items():
        if name not in table and field.default is field.default_factory is dataclasses.MISSING:
            raise InvalidConfig(f"{prefix}{name} is missing")
    read = {fields[name].name: _read(fields[name], value, prefix + name) for name, value in table.items()}
    return kind(**read)


def _read(field: dataclasses.Field[Any], value: object, dotted: str) -> object:
    if "section" in field.metadata:
        return _build(field.metadata["section"], value, f"{dotted}.")
    if "named" in field.metadata:
        if not isinstance(value, dict):
            raise InvalidConfig(f"{dotted} must hold tables, written [{dotted}.NAME]")
        for name in value:
            if not _NAME.fullmatch(name):
                raise InvalidConfig(f"the name {name!r} in {dotted} may hold only letters, digits, - and _")
        return {
            name: _build(field.metadata["named"], item, f"{dotted}.{name}.") for name, item in value.items()
        }
    try:
        return field.metadata["reader"](value)
    except ValueError as error:
        raise InvalidConfig(f"{dotted} {error}", wants_text=isinstance(error, NotText)) from None


def _syntax_hint(text: str, message: str) -> str:
    position = re.search(r"at line (\d+)", message)
    line = text.split("\n")[int(position[1]) - 1] if position else ""
    causes = [cause for characters, cause in _LOOK_ALIKES.items() if any(char in line for char in characters)]
    return f"; that line holds {causes[0]}" if causes else ""
