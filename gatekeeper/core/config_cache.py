"""The rules in force, kept parsed in the database so that hooks need not load a TOML parser.

The file stays the authority: its digest is compared on every use, which is also how edits reach the ledger.
"""

from __future__ import annotations

import marshal
import sys

from gatekeeper import __version__
from gatekeeper.core import ledger
from gatekeeper.core.database import Transaction
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.lean import sha256
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.policy.rules import PathRule, Rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

UNKNOWN_EDITOR = "(file edited)"
_FORMAT = 4  # raise it when the same gate.toml comes to give other rules
_WRITER = f"{__version__} {_FORMAT} {sys.implementation.cache_tag}"  # marshal's format belongs to one Python


def read_source(layout: Layout) -> bytes:
    try:
        with open(layout.config, "rb") as file:
            return file.read(2_000_000)
    except OSError as error:
        step = Advice("Restore the file, or write a new one with:", Command("config edit"))
        raise GateError("bad-config", f"Cannot read {layout.config}: {error.strerror}.", step) from error


def load_rules(layout: Layout, connection: Connection, git: Git, editor: str = UNKNOWN_EDITOR) -> Rules:
    row = connection.execute("SELECT digest, writer, rules FROM config_cache").fetchone()
    if row and row[:2] == (sha256(read_source(layout)), _WRITER):
        stored = marshal.loads(row[2])
        return Rules(**{**stored, "path_rules": [PathRule(**rule) for rule in stored["path_rules"]]})
    return _refresh(layout, connection, git, editor)


def _refresh(layout: Layout, connection: Connection, git: Git, editor: str) -> Rules:
    from gatekeeper.core.config_file import parse_config
    from gatekeeper.core.config_record import changed_keys, settings

    with Transaction(connection):
        source = read_source(layout)
        config = parse_config(source)
        rules, current = config.rules(), settings(config)
        row = connection.execute("SELECT settings, digest FROM config_cache").fetchone()
        is_edited = row is None or row[1] != sha256(source)  # else only the release is new
        changes = changed_keys(row[0] if row else "{}", current) if is_edited else {}
        if "limits.pack_size" in changes:
            git.configure("receive.maxInputSize", str(config.limits.pack_size))
        if changes:
            ledger.record(connection, "config", editor, None, changes=changes, first=row is None)
        stored = {**vars(rules), "path_rules": list(map(vars, rules.path_rules))}
        connection.execute(
            "INSERT OR REPLACE INTO config_cache VALUES (1, ?, ?, ?, ?)",
            (sha256(source), _WRITER, marshal.dumps(stored), current),
        )
    return rules
