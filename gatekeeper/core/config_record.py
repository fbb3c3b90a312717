"""What the ledger says about a change to gate.toml."""

from __future__ import annotations

import json
from collections.abc import Iterator
from sqlite3 import Connection

from gatekeeper.core.config import Config
from gatekeeper.core.lean import sha256
from gatekeeper.core.redact import redact


def settings(config: Config) -> str:
    """Every setting by its dotted key, as JSON that holds no credentials."""
    return json.dumps(dict(_flatten(config.as_table(), "")))


def changed_keys(before: str, after: str) -> dict[str, list[object]]:
    """Each key that differs, with its old and new value."""
    old, new = json.loads(before), json.loads(after)
    return {key: [old.get(key), new.get(key)] for key in sorted({*old, *new}) if old.get(key) != new.get(key)}


def last_protected(connection: Connection) -> list[str]:
    """The protected branches under the last valid gate.toml, which may be broken now."""
    row = connection.execute("SELECT settings FROM config_cache").fetchone()
    return json.loads(row[0])["protected"] if row else []


def _flatten(table: dict[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif prefix.startswith(("agents.", "checks.")) and prefix.split(".")[2:] == ["env", ""]:
            yield prefix + name, f"(digest {sha256(str(value).encode())[:6]})"
        elif isinstance(value, tuple):
            yield prefix + name, [redact(item, set()) for item in value]
        else:
            yield prefix + name, redact(value, set()) if isinstance(value, str) else value
