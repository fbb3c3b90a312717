"""What runs have cost, added up."""

from __future__ import annotations

from typing import Any

from gatekeeper.store.gate import Gate

TOKEN_KINDS = ("input", "output", "reasoning", "cache_read", "cache_write")

_SUMS = ", ".join(
    [
        "count(*) AS runs",
        "count(*) FILTER (WHERE cost_usd = 0) AS unpriced_runs",
        "round(total(cost_usd), 6) AS cost_usd",
        *(f"coalesce(sum(tokens_{kind}), 0) AS {kind}" for kind in TOKEN_KINDS),
    ]
)
_COUNTS_FROM = "(julianday(coalesce(ended_at, 'now')) - julianday('1970-01-01')) * 86400"
_RUNS = (
    "FROM runs JOIN tickets ON tickets.id = ticket"
    " WHERE started_at >= :since AND (:ticket IS NULL OR ticket = :ticket)"
)


def total_cost(gate: Gate, since: str, ticket: int | None) -> dict[str, Any]:
    return _sums(gate, f"SELECT {_SUMS} {_RUNS}", since, ticket)[0]


def cost_by_ticket(gate: Gate, since: str, ticket: int | None) -> list[dict[str, Any]]:
    """Dearest first."""
    query = f"SELECT 'T-' || ticket AS id, title, state, {_SUMS} {_RUNS} GROUP BY ticket"
    return _sums(gate, f"{query} ORDER BY total(cost_usd) DESC, ticket", since, ticket)


def cost_by_model(gate: Gate, since: str, ticket: int | None) -> list[dict[str, Any]]:
    """Dearest first. The model is None for agents that do not name theirs."""
    query = f"SELECT nullif(model, '') AS model, {_SUMS} {_RUNS} GROUP BY 1"
    return _sums(gate, f"{query} ORDER BY total(cost_usd) DESC, 1", since, ticket)


def spending_since(gate: Gate, moment: float) -> list[tuple[float, float]]:
    """When each run's cost counts, in seconds since 1970, and that cost. Oldest first. A run counts from its end."""
    query = f"SELECT {_COUNTS_FROM} AS at, cost_usd FROM runs WHERE cost_usd > 0 AND at > ? ORDER BY at"
    return gate.db.execute(query, [moment]).fetchall()


def count_runs_since(gate: Gate, moment: float) -> tuple[int, int]:
    """How many runs count from after that moment, and how many of them ended without reporting a cost."""
    unpriced = "count(*) FILTER (WHERE cost_usd = 0 AND ended_at NOT NULL)"
    query = f"SELECT count(*), {unpriced} FROM runs WHERE (steps OR cost_usd) AND {_COUNTS_FROM} > ?"
    runs, without_cost = gate.db.execute(query, [moment]).fetchone()
    return runs, without_cost


def _sums(gate: Gate, query: str, since: str, ticket: int | None) -> list[dict[str, Any]]:
    rows = list(gate.db.query(query, {"since": since, "ticket": ticket}))
    for row in rows:
        row["tokens"] = {kind: row.pop(kind) for kind in TOKEN_KINDS}
    return rows
