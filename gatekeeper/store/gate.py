"""An open gate: the handle that everything above the hooks works through."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from gatekeeper.core import ledger
from gatekeeper.core.actor import local_actor
from gatekeeper.core.claims import settle_claims
from gatekeeper.core.config import Config
from gatekeeper.core.config_cache import load_rules, read_source
from gatekeeper.core.config_file import parse_config
from gatekeeper.core.database import DatabaseError, Transaction, connect, explain
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import GateError
from gatekeeper.policy.refs import start_command
from gatekeeper.store.database import Database


class Gate:
    """One actor's connection to one gate. Use it only in the thread that opened it."""

    def __init__(
        self, repo: str | os.PathLike[str], actor: str | None = None, *, create: bool = False
    ) -> None:
        self.layout = Layout(repo)
        self.actor = actor or local_actor()
        self.authenticated = False  # the actor has shown a token
        self.git = Git(self.layout.repo)
        self.log = Log(self.layout.log)
        self.job: int | None = None  # the one that is being done through this connection
        self._parsed: tuple[bytes, Config] | None = None
        try:
            self.db = Database(connect(self.layout.database, create=create))
            self.git.turn_on_syncing(self.transaction())
            self.settle()
        except DatabaseError as error:
            raise explain(error, self.layout.database) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.conn.close()

    @property
    def config(self) -> Config:
        """gate.toml as it is now. A broken file stops only the commands that need it."""
        source = read_source(self.layout)
        if self._parsed is None or self._parsed[0] != source:
            self._parsed = source, parse_config(source)
            load_rules(self.layout, self.db.conn, self.git)
        return self._parsed[1]

    def transaction(self) -> Transaction:
        return Transaction(self.db.conn)

    def settle(self) -> None:
        """Note the landings of pushes that have finished since this gate was opened."""
        settle_claims(self.layout, self.db.conn, self.git)

    def record(self, kind: str, ticket: int | None, /, **detail: object) -> None:
        """Put a decision on the ledger, in the current transaction if there is one."""
        ledger.record(self.db.conn, kind, self.actor, ticket, **detail)

    def tip(self, branch: str) -> str:
        if commit := self.git.read_ref(HEADS + branch):
            return commit
        existing = [name for name in self.config.protected if self.git.read_ref(HEADS + name)]
        step = start_command(self.layout.repo, branch, existing)
        raise GateError("no-branch", f"The gate has no branch {branch} yet.", step)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Exclude other processes and threads. Freed when the holder dies; not re-entrant."""
        from urllib.parse import quote

        from filelock import FileLock

        os.makedirs(self.layout.locks, exist_ok=True)
        with FileLock(os.path.join(self.layout.locks, quote(name, safe="") + ".lock")):
            yield
