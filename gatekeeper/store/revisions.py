"""Revisions, and what is worked out about each one when it is submitted."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gatekeeper.core.clock import now
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.history import History
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import one_line, storable, to_git
from gatekeeper.policy.names import FLAGS, SIGNALS, revision_ref, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate

_KEY = "fingerprint_key"


@dataclass(frozen=True)
class Revision:
    id: int
    ticket: int
    number: int
    sha: str
    tree: str
    base: str
    author: str
    run: int | None
    message: str
    created_at: str

    @property
    def ref(self) -> str:
        return revision_ref(self.ticket, self.number)


def list_revisions(gate: Gate, ticket: int) -> list[Revision]:
    """Oldest first."""
    return _select(gate, "ticket = ? ORDER BY number", ticket)


def newest_revision(gate: Gate, ticket: int) -> Revision | None:
    return next(iter(_select(gate, "ticket = ? ORDER BY number DESC LIMIT 1", ticket)), None)


def get_revision(gate: Gate, ticket: int, number: int | None = None) -> Revision:
    """The numbered revision, or else the newest."""
    revisions, name = list_revisions(gate, ticket), ticket_name(ticket)
    if not revisions:
        reason = f"Nothing has been submitted to {name} yet."
        raise GateError("no-revision", reason, Command("run-agent", name))
    if number is not None and not 1 <= number <= len(revisions):
        reason = f"{name} has no revision {number}; its newest is {len(revisions)}."
        raise GateError("no-revision", reason, Command("ticket show", name))
    return revisions[-1 if number is None else number - 1]


def revisions_of_commit(gate: Gate, sha: str) -> list[Revision]:
    return _select(gate, "sha = ? ORDER BY id DESC", sha)


def newest_open_revisions(gate: Gate, branch: str) -> list[Revision]:
    return _select(
        gate,
        "id IN (SELECT (SELECT max(id) FROM revisions WHERE ticket = tickets.id) FROM tickets"
        " WHERE state = 'open' AND branch = ?) ORDER BY id DESC",
        branch,
    )


def insert_revision(
    gate: Gate, ticket: int, commits: list[str], paths: list[bytes], **columns: object
) -> Revision:
    previous = newest_revision(gate, ticket)
    row = {**columns, "ticket": ticket, "number": previous.number + 1 if previous else 1, "created_at": now()}
    (revision,) = _select(gate, "id = ?", gate.db.table("revisions").insert(row).last_pk)
    many = gate.db.conn.executemany
    many("INSERT INTO revision_commits VALUES (?, ?)", [(revision.id, sha) for sha in commits])
    many("INSERT INTO revision_paths VALUES (?, ?)", [(revision.id, path) for path in paths])
    # A commit is the work of the first ticket to submit it. But when a stack was submitted from the top,
    # a ticket that ends inside it takes over the lower part.
    gate.db.execute(
        "UPDATE commit_owners SET ticket = :ticket"
        " WHERE sha IN (SELECT sha FROM revision_commits WHERE revision = :id)"
        " AND ticket = (SELECT ticket FROM commit_owners WHERE sha = :sha)"
        " AND ticket NOT IN (SELECT ticket FROM revisions WHERE sha = :sha)"
        " AND (SELECT state FROM tickets WHERE id = commit_owners.ticket) != 'merged'",
        {"ticket": ticket, "id": revision.id, "sha": revision.sha},
    )
    many("INSERT OR IGNORE INTO commit_owners VALUES (?, ?)", [(sha, ticket) for sha in commits])
    for twin in revisions_of_commit(gate, revision.sha):
        hand_over_if_closed(gate, twin.ticket)
    return revision


def hand_over_if_closed(gate: Gate, ticket: int) -> None:
    """A closed duplicate's commits become the work of the open ticket that has the very same revision."""
    twins = gate.db.execute(
        "SELECT twin.ticket, twin.id FROM revisions own JOIN revisions twin USING (sha)"
        " WHERE own.ticket = ?1 AND (SELECT state FROM tickets WHERE id = ?1) = 'closed'"
        " AND (SELECT state FROM tickets WHERE id = twin.ticket) = 'open' ORDER BY twin.id",
        [ticket],
    )
    for heir, revision in twins.fetchall():
        gate.db.execute(
            "UPDATE commit_owners SET ticket = ? WHERE ticket = ?"
            " AND sha IN (SELECT sha FROM revision_commits WHERE revision = ?)",
            [heir, ticket, revision],
        )


def set_owners(gate: Gate, owners: dict[str, int]) -> None:
    gate.db.conn.executemany("INSERT OR REPLACE INTO commit_owners VALUES (?, ?)", owners.items())


def commit_owners(gate: Gate, commits: Iterable[str]) -> dict[str, int]:
    """The ticket whose work each commit is, for those that were ever submitted."""
    query = "SELECT sha, ticket FROM commit_owners WHERE sha = ?"
    return dict(row for sha in commits for row in gate.db.execute(query, [sha]))


def revision_commits(gate: Gate, revision: Revision) -> list[str]:
    return [
        sha
        for (sha,) in gate.db.execute("SELECT sha FROM revision_commits WHERE revision = ?", [revision.id])
    ]


def revision_paths(gate: Gate, revision: Revision) -> set[bytes]:
    return {
        path
        for (path,) in gate.db.execute("SELECT path FROM revision_paths WHERE revision = ?", [revision.id])
    }


def replace_flags(
    gate: Gate, revision: Revision, inputs: dict[str, str], flags: Iterable[dict[str, Any]]
) -> None:
    """For the codes in `inputs`."""
    for code, given in inputs.items():
        gate.db.execute("DELETE FROM flags WHERE revision = ? AND code = ?", [revision.id, code])
        gate.db.execute("INSERT OR REPLACE INTO flag_inputs VALUES (?, ?, ?)", [revision.id, code, given])
    gate.db.table("flags").insert_all({**flag, "revision": revision.id} for flag in flags)


def add_signal(
    gate: Gate,
    revision: Revision,
    code: str,
    reason: str,
    *,
    path: str | None = None,
    line: int | None = None,
    identity: str = "",
) -> None:
    """One that is learned after the revision was examined. It replaces one of this code, path and identity."""
    fingerprint = sha256(json.dumps([code, path, identity]).encode())[:32]
    row = {"code": code, "path": path and storable(path), "line": line, "reason": one_line(reason)}
    with gate.transaction():
        gate.db.execute(
            "DELETE FROM flags WHERE revision = ? AND fingerprint = ?", [revision.id, fingerprint]
        )
        gate.db.table("flags").insert({**row, "revision": revision.id, "fingerprint": fingerprint})


def list_flags(gate: Gate, revision: Revision) -> list[dict[str, Any]]:
    """What must be accepted by name: flags, and the signals that block today."""
    return list_findings(gate, revision, (*FLAGS, *gate.config.flags.block))


def list_signals(gate: Gate, revision: Revision) -> list[dict[str, Any]]:
    return list_findings(gate, revision, SIGNALS)


def list_findings(gate: Gate, revision: Revision, codes: Iterable[str]) -> list[dict[str, Any]]:
    """Each has code, path, line, reason and fingerprint."""
    return list(
        gate.db.query(
            "SELECT code, path, line, reason, fingerprint FROM flags"
            " WHERE revision = ? AND code IN (SELECT value FROM json_each(?)) ORDER BY rowid",
            [revision.id, json.dumps(list(codes))],
        )
    )


def insert_carry(gate: Gate, revision: Revision, source: Revision, commits_match: bool) -> None:
    gate.db.execute("INSERT INTO carries VALUES (?, ?, ?)", [revision.id, source.id, commits_match])


def save_replays(gate: Gate, history: History) -> None:
    """Keep the candidates just worked out, so that the next command or hook need not merge again."""
    known = "SELECT 1 FROM replays WHERE sha = ? AND base = ? AND onto = ?"
    rows = [
        (*key, result.tree, None if result.clean else to_git("\0".join(result.conflicts)))
        for key, result in history.replayed().items()
        if key[1] != key[2] and not gate.db.execute(known, key).fetchone()
    ]
    if rows:
        with gate.transaction():
            gate.db.conn.executemany("INSERT OR REPLACE INTO replays VALUES (?, ?, ?, ?, ?)", rows)


def _select(gate: Gate, condition: str, value: object) -> list[Revision]:
    return [Revision(**row) for row in gate.db.query(f"SELECT * FROM revisions WHERE {condition}", [value])]


class Landed(NamedTuple):
    ticket: int
    old: str
    new: str


def fingerprint_key(gate: Gate) -> bytes:
    """This gate's own random key, so that nobody can test guesses at a password against a fingerprint."""
    key = get_meta(gate.db.conn, _KEY)
    if key is None:
        with gate.transaction():
            key = get_meta(gate.db.conn, _KEY) or os.urandom(32).hex()
            set_meta(gate.db.conn, _KEY, key)
    return bytes.fromhex(key)


def landed_at(gate: Gate, commits: list[str]) -> list[Landed]:
    """The tickets whose landings made these commits, in the order of the commits."""
    rows = gate.db.execute(
        "SELECT ticket, old, new FROM json_each(?) AS wanted CROSS JOIN landings ON new = wanted.value"
        " WHERE state = 'landed' AND ticket IS NOT NULL ORDER BY wanted.key",
        [json.dumps(commits)],
    )
    return [Landed(*row) for row in rows]
