"""The open database. Most commands only read it, which SQLite does alone; sqlite-utils builds inserts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from gatekeeper.core.database import SCHEMA_VERSION, schema_version

if TYPE_CHECKING:
    from sqlite_utils.db import Table


class Database:
    def __init__(self, connection: Connection) -> None:
        self.conn, self.execute = connection, connection.execute
        if schema_version(connection) != SCHEMA_VERSION:
            from gatekeeper.store.migrations import migrate

            migrate(connection)
        self.execute("PRAGMA recursive_triggers = ON")
        self.execute("PRAGMA foreign_keys = ON")

    def query(self, sql: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> Iterator[dict[str, Any]]:
        cursor = self.execute(sql, values)
        names = [column[0] for column in cursor.description]
        return (dict(zip(names, row, strict=True)) for row in cursor)

    def table(self, name: str) -> Table:
        import sqlite_utils  # it takes longer to load than click

        return sqlite_utils.Database(self.conn, execute_plugins=False).table(name)
