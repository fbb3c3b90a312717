"""Brings a database up to this release's format. Released migrations never change: add the next one."""

from __future__ import annotations

import time
from pathlib import Path
from sqlite3 import Connection

from sqlite_utils import Database, Migrations

from gatekeeper.core.database import (
    BUSY_SECONDS,
    SCHEMA_VERSION,
    DatabaseError,
    Transaction,
    schema_version,
)
from gatekeeper.core.layout import Layout
from gatekeeper.store.released import take_over_runs

_SCHEMA = Path(__file__).parent / "schema"
migrations = Migrations("gatekeeper")


@migrations()
def format_1(db: Database) -> None:
    _run_scripts(db, 1)


@migrations()
def format_2(db: Database) -> None:
    _run_scripts(db, 2)
    file = db.execute("PRAGMA database_list").fetchone()[2]
    take_over_runs(Layout(Path(file).parent.parent), db.conn)


def _run_scripts(db: Database, version: int) -> None:
    for script in sorted(_SCHEMA.glob(f"{version}-*.sql")):
        db.executescript(script.read_text(encoding="utf-8"))


def migrate(connection: Connection) -> None:
    db = Database(connection, execute_plugins=False)
    _enable_wal(db)
    # sqlite-utils decides what is pending outside its own transaction, so concurrent processes would race.
    with Transaction(db.conn):
        schema_version(db.conn)
        migrations.apply(db)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _enable_wal(db: Database) -> None:
    # Changing the journal mode fails at once when another process is doing the same; it ignores the timeout.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchone()
            return
        except DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
