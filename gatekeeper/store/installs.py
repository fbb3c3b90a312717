"""What install and doctor ask of the database, also of one that cannot be opened as a gate."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from gatekeeper.core.database import DatabaseError, connect, explain, has_database, schema_version
from gatekeeper.core.layout import Layout
from gatekeeper.store.gate import Gate


def read_meta(layout: Layout) -> dict[str, str]:
    """Empty if there is no database yet."""
    return dict(_query(layout, "SELECT key, value FROM meta")) if has_database(layout.database) else {}


def integrity_faults(layout: Layout) -> list[str]:
    return [fault for (fault,) in _query(layout, "PRAGMA quick_check(5)") if fault != "ok"]


def skip_numbers(gate: Gate, table: str, highest: int) -> None:
    """Make a new, empty table count on from `highest`."""
    gate.db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
    gate.db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, highest))


def _query(layout: Layout, sql: str) -> list[Any]:
    try:
        with closing(connect(layout.database)) as connection:
            return connection.execute(sql).fetchall() if schema_version(connection) else []
    except DatabaseError as error:
        raise explain(error, layout.database) from error
