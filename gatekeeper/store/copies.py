"""Copying the database of a gate that is in use."""

from __future__ import annotations

import sqlite3
from contextlib import closing

from gatekeeper.core.database import Transaction, connect
from gatekeeper.core.liveness import is_alive
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.holds import EVERYTHING, Wait

_NOBODY = "0-backup"  # a process that is never alive


def freeze_view(connection: sqlite3.Connection) -> None:
    """From now on the connection sees the database as it is at this moment, and holds up no writer."""
    connection.execute("BEGIN")
    connection.execute("SELECT count(*) FROM meta").fetchall()


def write_copy(source: sqlite3.Connection, path: str) -> None:
    with closing(connect(path, create=True)) as copy:
        source.backup(copy)
        with Transaction(copy):
            copy.execute("DELETE FROM replays")  # a cache of trees that no ref keeps
            _disown_processes(copy)
            _pause_queue(copy)
        (verdict,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise GateError("database-corrupt", f"The gate's database is damaged: {verdict}", Command("doctor"))


def _disown_processes(copy: sqlite3.Connection) -> None:
    """Pushes, runs and checks that are under way belong to the original. To the copy they were cut short."""
    copy.create_function("is_alive", 1, is_alive)
    tables = copy.execute(
        "SELECT tables.name FROM sqlite_master tables, pragma_table_info(tables.name) columns"
        " WHERE tables.type = 'table' AND columns.name = 'process'"
    )
    for (table,) in tables.fetchall():
        copy.execute(f"UPDATE {table} SET process = ? WHERE process != '' AND is_alive(process)", [_NOBODY])


def _pause_queue(copy: sqlite3.Connection) -> None:
    """The original goes on with what was queued, so a look at the copy must not send those prompts too."""
    message = "This gate is a backup, and the original may have done what is queued here."
    reason = Wait("paused", message, Command("queue resume")).dump()
    queued = "EXISTS (SELECT 1 FROM jobs WHERE state IN ('waiting', 'running'))"
    copy.execute(f"INSERT OR REPLACE INTO holds SELECT ?, ? WHERE {queued}", [EVERYTHING, reason])
    copy.execute("DELETE FROM meta WHERE key = 'dispatcher'")
