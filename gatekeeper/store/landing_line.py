"""The line of landings on each branch: its unfinished `merge` jobs, and what each expects to land."""

from __future__ import annotations

import heapq
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from graphlib import CycleError, TopologicalSorter

from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import EVERYTHING, list_holds

CHECKING, PASSED, BLOCKED, LEFT = "checking", "passed", "blocked", "left"


@dataclass(frozen=True)
class Forecast:
    """`2-landing-line.sql` explains each field. It is a guess, on which no landing rests."""

    state: str
    onto: str = ""
    on_top_of: int | None = None
    revision: int | None = None
    tree: str = ""
    sha: str = ""


@dataclass(frozen=True)
class Entry:
    job: int
    ticket: int
    paused: bool
    forecast: Forecast | None


def landing_lines(gate: Gate) -> dict[str, list[Entry]]:
    """By branch, in the order of asking, except that a ticket goes behind those that it needs."""
    lines: dict[str, list[Entry]] = {}
    is_paused = EVERYTHING in list_holds(gate)  # which the dispatcher may not have noted in the rows yet
    for branch, job, ticket, state, waits_as, *forecast in gate.db.execute(
        "SELECT branch, jobs.id, ticket, jobs.state, json_extract(waiting, '$.code'),"
        " forecasts.state, onto, on_top_of, forecasts.revision, tree, sha"
        " FROM jobs JOIN tickets ON tickets.id = ticket LEFT JOIN forecasts ON job = jobs.id"
        " WHERE kind = 'merge' AND jobs.state IN ('waiting', 'running') AND forecasts.state IS NOT 'left'"
        " ORDER BY jobs.id"
    ).fetchall():
        is_held = waits_as in ("paused", "low-disk") or (is_paused and state == "waiting")
        entry = Entry(job, ticket, is_held, forecast[0] and Forecast(*forecast))
        lines.setdefault(branch, []).append(entry)
    return {
        branch: [line[index] for index in landing_order(gate, [entry.ticket for entry in line])]
        for branch, line in lines.items()
    }


def landings_ahead(gate: Gate) -> dict[int, int]:
    """How many stand before each job in its line."""
    return {entry.job: ahead for line in landing_lines(gate).values() for ahead, entry in enumerate(line)}


def landing_order(gate: Gate, tickets: Sequence[int]) -> list[int]:
    """Indexes into `tickets`. Each time, the earliest is taken that needs none of those that are left."""
    first = {ticket: index for index, ticket in reversed(list(enumerate(tickets)))}
    needs = open_tickets_needed(gate, first)
    sorter = TopologicalSorter(
        {
            index: [first[other] for other in needs.get(ticket, ()) if other in first]
            for index, ticket in enumerate(tickets)
        }
    )
    with suppress(CycleError):  # those in a circle go last, and each is refused in its turn
        sorter.prepare()
    order: list[int] = []
    free: list[int] = []
    while True:
        for index in sorter.get_ready():
            heapq.heappush(free, index)
        if not free:
            return order + sorted(set(range(len(tickets))) - set(order))
        order.append(heapq.heappop(free))
        sorter.done(order[-1])


def open_tickets_needed(gate: Gate, tickets: Collection[int]) -> dict[int, list[int]]:
    """Those that each ticket waits for, or whose commits it stands on. It asks git nothing."""
    needs: dict[int, list[int]] = {}
    for ticket, other in gate.db.execute(
        "WITH asked AS (SELECT value FROM json_each(?)), needs (ticket, other) AS ("
        " SELECT ticket, waits_for FROM ticket_waits WHERE ticket IN asked UNION"
        " SELECT own.ticket, owners.ticket FROM revisions AS own"
        " JOIN revision_commits AS held ON held.revision = own.id JOIN commit_owners AS owners ON owners.sha = held.sha"
        " WHERE own.id IN (SELECT max(id) FROM revisions WHERE ticket IN asked GROUP BY ticket)"
        " AND owners.ticket NOT IN (SELECT ticket FROM revisions WHERE sha = own.sha) AND owners.ticket != own.ticket"
        ") SELECT ticket, other FROM needs JOIN tickets ON id = other WHERE state = 'open'",
        [json.dumps(list(tickets))],
    ):
        needs.setdefault(ticket, []).append(other)
    return needs


def set_forecast(gate: Gate, job: int, lease: int, forecast: Forecast) -> None:
    """Nothing is stored for a process that has lost its lease."""
    with gate.transaction():
        gate.db.execute(
            "INSERT OR REPLACE INTO forecasts SELECT id, ?, ?, ?, ?, ?, ? FROM jobs"
            " WHERE id = ? AND lease = ? AND state = 'running'",
            [*astuple(forecast), job, lease],
        )


def adopt_attempts(gate: Gate, ticket: int, tree: str) -> list[int]:
    """Results that were found ahead of time become the ticket's own, now that this tree is its candidate."""
    unowned = "tree = ? AND ticket IS NULL AND status IN ('passed', 'failed', 'timed-out')"
    found = [row for (row,) in gate.db.execute(f"SELECT id FROM check_attempts WHERE {unowned}", [tree])]
    if found:
        with gate.transaction():
            gate.db.execute(f"UPDATE check_attempts SET ticket = ? WHERE {unowned}", [ticket, tree])
    return sorted(found)


def void_stopped_attempts(gate: Gate, sha: str) -> None:
    """Those on a forecast's commit. Its tree may yet be some ticket's candidate, which would seem to have failed.

    The rows are kept, under a definition that no check has.
    """
    with gate.transaction():
        gate.db.execute(
            "UPDATE check_attempts SET definition = '' WHERE ticket IS NULL AND sha = ? AND status = 'could-not-run'",
            [sha],
        )


def wishes(gate: Gate) -> dict[int, str]:
    """The tickets that are to land once they are ready, each with who asked."""
    return dict(gate.db.execute("SELECT ticket, actor FROM landing_wishes ORDER BY ticket"))


def set_wish(gate: Gate, ticket: int, wanted: bool) -> None:
    with gate.transaction():
        gate.db.execute("DELETE FROM landing_wishes WHERE ticket = ?", [ticket])
        if wanted:
            gate.db.execute("INSERT INTO landing_wishes VALUES (?, ?)", [ticket, gate.actor])
