"""How large a change is."""

from __future__ import annotations

from gatekeeper.store.board import Size
from gatekeeper.store.gate import Gate


def measure(gate: Gate, base: str, commit: str) -> Size:
    """A renamed file counts once, and a binary one has no lines."""
    listing = gate.git.run("diff-tree", "-r", "-M", "--numstat", base, commit)
    rows = [line.split(b"\t")[:2] for line in listing.split(b"\n") if line]
    added, removed = (sum(int(row[side]) for row in rows if row[side] != b"-") for side in (0, 1))
    return Size(len(rows), added, removed)
