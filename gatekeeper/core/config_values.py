"""Readers for the values in gate.toml. Each returns the value to use, or raises ValueError("must be ...")."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from gatekeeper.policy.names import is_agent, parse_id

Reader = Callable[[object], object]

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_BAD_IN_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)")


class NotText(ValueError):
    """The same value would do, were it written as text."""


def text(value: object) -> str:
    if not isinstance(value, str):
        raise NotText("must be text in quotes")
    return value.strip()


def shell_text(value: object) -> str:
    """A shell does not split words at the spaces that come with text pasted from a page."""
    if odd := re.search(r"[\u00a0\u200b\u202f\u3000]", re.sub(r"'[^']*'|\"[^\"]*\"", "", text(value))):
        raise ValueError(
            f"holds an invisible or wide space (U+{ord(odd[0]):04X}): type a plain one, or quote it"
        )
    return text(value)


def command_line(value: object) -> str:
    if not shell_text(value):
        raise ValueError("must be a command")
    return text(value)


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false" + _no_quotes(value))
    return value


def texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError('must be a list of text, like ["a", "b"]')
    return tuple(value)


def hosts(value: object) -> tuple[str, ...]:
    from gatekeeper.core.hosts import read_entries  # most gates list none

    return read_entries(texts(value))


def some_texts(value: object) -> tuple[str, ...]:
    if not texts(value):
        raise ValueError("must not be empty")
    return texts(value)


def cache_folders(value: object) -> tuple[str, ...]:
    names = [name.strip().removeprefix("./").rstrip("/") for name in texts(value)]
    for name in names:
        parts = name.lower().removeprefix("~/").split("/")
        if {"", ".", "..", ".git"} & set(parts) or re.search(r"^~|[*?$\\:\x00-\x1f]", "/".join(parts)):
            raise ValueError(
                f'must name folders in the project or the home, like "target" or "~/.npm"; {name[:80]!r} is not one'
            )
        if inner := next((other for other in names if other.startswith(f"{name}/")), None):
            raise ValueError(f"must not name both {name[:80]!r} and {inner[:80]!r}, which is inside it")
    return tuple(dict.fromkeys(names))


def people(value: object) -> tuple[str, ...]:
    names = tuple(name.strip().removeprefix("@") for name in texts(value))
    for name in names:
        if not name or not name.isprintable() or is_agent(name):
            raise ValueError(
                f"must hold people's names, as their reviews show them; {name[:80]!r} is not one"
            )
    return names


def variables(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(item, str) for item in value.values()):
        raise NotText('must be a table of text, like { NAME = "value" }')
    return value


def environment(value: object) -> dict[str, str]:
    for name, item in variables(value).items():
        if not name or "=" in name or "\0" in name + item:
            raise ValueError(f"must not hold {name[:80]!r}: a program cannot be given that variable")
    return variables(value)


def whole_number(least: int, most: int = 10**9) -> Reader:
    def read(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
            raise ValueError(f"must be a whole number from {least} to {most:,}{_no_quotes(value)}")
        return value

    return read


def _no_quotes(value: object) -> str:
    return ", without quotes" if isinstance(value, str) and re.fullmatch(r"\d+|true|false", value) else ""


def one_of(*choices: str) -> Reader:
    def read(value: object) -> str:
        if not isinstance(value, str) or value.strip() not in choices:
            raise ValueError("must be one of " + ", ".join(f'"{choice}"' for choice in choices))
        return value.strip()

    return read


def some_of(*choices: str) -> Reader:
    def read(value: object) -> tuple[str, ...]:
        if not set(texts(value)) <= set(choices):
            raise ValueError("must list only " + ", ".join(f'"{choice}"' for choice in choices))
        return texts(value)

    return read


def _amount(value: object, units: dict[str, int], example: str) -> float:
    match = re.fullmatch(r"\s*([0-9]+(?:\.[0-9]+)?)\s*([a-z]*)\s*", str(value).lower())
    if not match or match[2] not in units or not 0 < float(match[1]) < math.inf:
        raise ValueError(f"must be {example}")
    return float(match[1]) * units[match[2]]


def duration(value: object) -> float:
    return _amount(value, _SECONDS, 'a time above zero, like "90s", "10m" or "2h"')


def size(value: object) -> int:
    return math.ceil(_amount(value, _BYTES, 'a size above zero, like "500KB" or "2GB"'))


def dollars(value: object) -> float:
    return _amount(value, {"": 1}, "a number of dollars above zero, like 2.5")


def branch_name(value: object) -> str:
    name = text(value)
    reserved = name in ("", "HEAD", "@") or name.startswith(("refs/", "for/"))
    if reserved or _BAD_IN_REF.search(name) or not name.isprintable():
        raise ValueError(f'must hold plain branch names, like "main"; {name!r} is not one')
    if parse_id(name, "T", bare=False) is not None:
        raise ValueError(f"must not hold {name!r}, which is how tickets are named")
    return name


def branches(value: object) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(branch_name(name) for name in texts(value)))
    if not names:
        raise ValueError("must name at least one branch")
    return names


def host_and_port(value: object) -> str:
    if (address := text(value)) and not re.fullmatch(
        r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}", address, re.ASCII
    ):
        raise ValueError('must be a host and a port, like "temporal.example.com:7233"')
    return address


def lease(value: object) -> float:
    if (seconds := duration(value)) < 3:
        raise ValueError("must be at least 3s")
    return seconds
