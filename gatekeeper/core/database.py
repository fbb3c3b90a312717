"""Opening gate.db, for hooks and the store alike."""

from __future__ import annotations

import _sqlite3
import os

from gatekeeper.policy.problem import Advice, Command, GateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

SCHEMA_VERSION = 2
BUSY_SECONDS = 20
AFTER_CORRUPTION = Advice("Restore it from a backup. With none, move it away and run:", Command("install"))
DatabaseError: type[Exception] = _sqlite3.Error


def has_database(path: str) -> bool:
    """SQLite takes a file of no bytes for a new database, which would hide that everything is gone."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def connect(path: str, *, create: bool = False) -> Connection:
    if not create and not has_database(path):
        reason = f"The gate's database {path} is {'empty' if os.path.isfile(path) else 'missing'}."
        step = Advice("Restore it from a backup, or start an empty one with:", Command("install"))
        raise GateError("database-missing", reason, step)
    connection: Connection = _sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    # Whatever was committed survives a loss of power. Only macOS needs, or heeds, the second line.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")
    return connection


def schema_version(connection: Connection) -> int:
    """The stored version. A database from a newer release is refused before anything reads it."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise GateError(
            "database-newer",
            f"The gate's database has format {version}, from a newer gatekeeper; this one reads up to "
            f"{SCHEMA_VERSION}.",
            Advice("Upgrade gatekeeper (the git-gatekeeper package), then run:", Command("doctor --fix")),
        )
    return version


def explain(error: Exception, path: str) -> GateError:
    """Turn an SQLite error into one that names its cause and a way out."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        reason = f"Another program has kept {path} locked for {BUSY_SECONDS} seconds."
        return GateError("database-locked", reason, "Close whatever holds it open, then try again.")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        reason = f"Cannot write {path}: {error}. The disk may be full."
        return GateError("disk-full", reason, "Free space, then try again.")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return GateError("database-corrupt", f"{path} is corrupt: {error}.", AFTER_CORRUPTION)
    return GateError("database-failed", f"Cannot use {path}: {error}.", Command("doctor"))


def get_meta(connection: Connection, key: str) -> str | None:
    row = connection.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def set_meta(connection: Connection, key: str, value: str | None) -> None:
    if value is None:
        connection.execute("DELETE FROM meta WHERE key = ?", (key,))
    else:
        connection.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


class Transaction:
    """BEGIN IMMEDIATE, since a deferred transaction that reads and then writes fails under contention.

    Inside another transaction it joins that one.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.outermost = False

    def __enter__(self) -> None:
        self.outermost = not self.connection.in_transaction
        if self.outermost:
            self.connection.execute("BEGIN IMMEDIATE")

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self.outermost:
            return
        try:
            if kind is None:
                self.connection.commit()
        finally:
            self.connection.rollback()  # does nothing after a commit that worked
