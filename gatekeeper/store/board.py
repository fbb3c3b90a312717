"""Queries for the inbox and its neighbours. Only those for a span of time read through finished tickets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision

_STARTED = (
    "(EXISTS (SELECT 1 FROM revisions WHERE ticket = tickets.id)"
    " OR EXISTS (SELECT 1 FROM runs WHERE ticket = tickets.id))"
)


class LastResult(NamedTuple):
    attempt: int
    status: str


class Size(NamedTuple):
    files: int
    added: int | None  # not known for a revision of release 0.1
    removed: int | None


def open_ticket_ids(gate: Gate, *, started: bool) -> list[int]:
    """Most recently active first. A ticket is started once it has a run or a revision."""
    condition = _STARTED if started else f"NOT {_STARTED}"
    query = f"SELECT id FROM tickets WHERE state = 'open' AND {condition} ORDER BY updated_at DESC, id DESC"
    return [number for (number,) in gate.db.execute(query)]


def troubled_ticket_ids(gate: Gate) -> set[int]:
    """Those that may need a person even if they have not started: a job has failed, or a parent was closed."""
    rows = gate.db.execute(
        "SELECT ticket FROM jobs WHERE state = 'failed' AND run IS NULL AND NOT dismissed"
        " UNION SELECT ticket FROM ticket_waits JOIN tickets ON id = waits_for WHERE state = 'closed'"
    )
    return {number for (number,) in rows}


def is_overtaken(gate: Gate, run: int) -> bool:
    """Whether its ticket has had a revision or a review since the run ended."""
    since = "EXISTS (SELECT 1 FROM {0}s WHERE {0}s.ticket = runs.ticket AND {0}s.id > last_{0})"
    query = (
        f"SELECT {since.format('revision')} OR {since.format('review')} FROM runs JOIN run_ends ON run = id"
    )
    return any(found for (found,) in gate.db.execute(f"{query} WHERE id = ?", [run]))


def recent_landings(gate: Gate, most: int) -> list[dict[str, Any]]:
    """Newest first. Each has ticket, commit, how, actor and at."""
    # The unary plus keeps SQLite walking back by id, instead of sorting every landing.
    return list(
        gate.db.query(
            'SELECT ticket, new AS "commit", kind AS how, actor, at FROM landings'
            " WHERE +state = 'landed' AND +ticket IS NOT NULL ORDER BY id DESC LIMIT ?",
            [most],
        )
    )


def landed_as(gate: Gate, commits: Iterable[str]) -> list[int]:
    """The tickets whose landings made these commits the tip, in the same order."""
    query = "SELECT ticket FROM landings WHERE new = ? AND +state = 'landed' AND +ticket IS NOT NULL"
    return list(dict.fromkeys(ticket for sha in commits for (ticket,) in gate.db.execute(query, [sha])))


def open_tickets_sharing_paths(gate: Gate, revision: int, branch: str) -> list[int]:
    """Those whose newest revision changes a file that this revision, a row id, changes too."""
    rows = gate.db.execute(
        "SELECT id FROM tickets WHERE state = 'open' AND branch = ? AND EXISTS ("
        " SELECT 1 FROM revision_paths AS theirs JOIN revision_paths AS ours USING (path)"
        " WHERE theirs.revision = (SELECT max(id) FROM revisions WHERE ticket = tickets.id) AND ours.revision = ?"
        ") ORDER BY id",
        [branch, revision],
    )
    return [number for (number,) in rows]


def last_results(gate: Gate, revision: Revision) -> dict[str, LastResult]:
    """Each present check's last finished attempt, on whichever tip the revision was replayed."""
    # An attempt on a commit that was a tip is a comparison with the base, and says nothing of the revision.
    rows = gate.db.execute(
        "SELECT name, definition, id, status FROM check_attempts WHERE ticket = ?"
        " AND id > (SELECT last_attempt FROM revision_starts WHERE revision = ?)"
        " AND status != 'running' AND NOT EXISTS (SELECT 1 FROM landings WHERE new = sha)"
        " AND sha IS NOT (SELECT old FROM landings ORDER BY id LIMIT 1) ORDER BY id",
        [revision.ticket, revision.id],
    ).fetchall()
    if not rows:
        return {}
    config = gate.config
    return {
        name: LastResult(attempt, status)
        for name, definition, attempt, status in rows
        if name in config.checks and config.check_definition(name) == definition
    }


def set_size(gate: Gate, revision: Revision, size: Size) -> None:
    gate.db.execute("INSERT INTO revision_sizes VALUES (?, ?, ?, ?)", [revision.id, *size])


def size_of(gate: Gate, revision: Revision) -> Size:
    rows = gate.db.execute(
        "SELECT files, added, removed FROM revision_sizes WHERE revision = ?1"
        " UNION ALL SELECT count(*), NULL, NULL FROM revision_paths WHERE revision = ?1 LIMIT 1",
        [revision.id],
    )
    return Size(*rows.fetchone())


def finding_counts(gate: Gate, revision: Revision) -> dict[str, int]:
    """Of flags and signals, by code."""
    query = "SELECT code, count(*) FROM flags WHERE revision = ? GROUP BY code"
    return dict(gate.db.execute(query, [revision.id]).fetchall())


def tickets_opened_since(gate: Gate, since: str) -> list[int]:
    return [number for (number,) in gate.db.execute("SELECT id FROM tickets WHERE created_at >= ?", [since])]


def runs_since(gate: Gate, since: str) -> list[tuple[int, str, float]]:
    """The ticket, outcome and cost of each run that has ended since then, or is still at work."""
    return gate.db.execute(
        "SELECT ticket, coalesce(outcome, 'running'), cost_usd FROM runs"
        " WHERE ended_at >= ? OR outcome IS NULL AND started_at NOT NULL ORDER BY id",
        [since],
    ).fetchall()
