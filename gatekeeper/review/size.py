"""How large a change is."""

from __future__ import annotations

from gatekeeper.repo.lfs import ContentStore
from gatekeeper.store.board import Size
from gatekeeper.store.gate import Gate


def measure(gate: Gate, base: str, commit: str) -> Size:
    """A renamed file counts once, and a binary one has no lines."""
    if ContentStore(gate.layout.repo).is_used:  # git would count the lines of pointers
        from gatekeeper.repo.diffs import diff_trees

        files = diff_trees(gate, base, commit)
        return Size(len(files), sum(file.added for file in files), sum(file.removed for file in files))
    listing = gate.git.run("diff-tree", "-r", "-M", "--numstat", base, commit)
    rows = [line.split(b"\t")[:2] for line in listing.split(b"\n") if line]
    added, removed = (sum(int(row[side]) for row in rows if row[side] != b"-") for side in (0, 1))
    return Size(len(rows), added, removed)
