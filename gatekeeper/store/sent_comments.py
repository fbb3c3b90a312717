"""Which comments each run was given."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.store.gate import Gate


@dataclass(frozen=True)
class Feedback:
    """A prompt that the gate wrote. Whoever sends one passes on a review, and has not worked on the ticket."""

    text: str
    comments: tuple[int, ...] = ()  # the reviews that it holds whole


def record_feedback(gate: Gate, run: int, feedback: Feedback) -> None:
    gate.db.execute("INSERT INTO relayed_runs (run) VALUES (?)", [run])
    rows = [(comment, run) for comment in feedback.comments]
    gate.db.conn.executemany("INSERT INTO sent_comments (review, run) VALUES (?, ?)", rows)


def prompt_like(gate: Gate, run: int, text: str) -> str | Feedback:
    """A prompt that stands in for that run's, with the same comments."""
    if not gate.db.execute("SELECT 1 FROM relayed_runs WHERE run = ?", [run]).fetchone():
        return text
    rows = gate.db.execute("SELECT review FROM sent_comments WHERE run = ?", [run])
    return Feedback(text, tuple(review for (review,) in rows))


def is_only_a_repair(gate: Gate, run: int) -> bool:
    """Whether it comes of the gate's own prompt about a conflict or a check, with no person's words in it."""
    query = (
        "SELECT 1 FROM runs WHERE id = ? AND root IN relayed_runs"
        " AND root NOT IN (SELECT run FROM sent_comments)"
    )
    return gate.db.execute(query, [run]).fetchone() is not None


def answered_comments(gate: Gate, ticket: int) -> set[int]:
    """Those that were given to a run which then made a revision."""
    query = (
        "SELECT review FROM sent_comments JOIN runs ON runs.id = run WHERE ticket = ? AND revision NOT NULL"
    )
    return {review for (review,) in gate.db.execute(query, [ticket])}


def comments_with_agent(gate: Gate, ticket: int) -> set[int]:
    """Those that were given to a run which has not ended, or which ended well."""
    query = (
        "SELECT review FROM sent_comments JOIN runs ON runs.id = run"
        " WHERE ticket = ? AND coalesce(outcome, 'succeeded') = 'succeeded'"
    )
    return {review for (review,) in gate.db.execute(query, [ticket])}
