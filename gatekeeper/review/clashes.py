"""Which open tickets cannot both land as they are. Git is asked once for each pair of revisions."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations, islice

from gatekeeper.core.git import GitError
from gatekeeper.core.merging import merge_commits
from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, newest_open_revisions

MOST_NEW_PAIRS = 50  # at one look; the next one goes on
MOST_IN_ONE_FILE = 100

Pair = tuple[int, int]


def clashes_among(gate: Gate, revisions: Collection[Revision]) -> dict[int, dict[int, list[str]]]:
    """For each ticket, the others that it conflicts with, and in which files. All are for one branch."""
    by_id = {revision.id: revision for revision in revisions}
    found: dict[int, dict[int, list[str]]] = defaultdict(dict)
    for (older, newer), conflicts in _merged(gate, by_id, _sharing_files(gate, by_id)).items():
        if conflicts is not None:
            one, other = by_id[older].ticket, by_id[newer].ticket
            paths = [one_line(from_git(path)) for path in conflicts.split(b"\0") if path]
            found[one][other] = found[other][one] = paths
    return dict(found)


def compare_ahead(gate: Gate, revision: Revision, branch: str) -> None:
    """In the background, so that `status` finds its answers waiting."""
    by_id = {each.id: each for each in newest_open_revisions(gate, branch)}
    _merged(gate, by_id, [pair for pair in _sharing_files(gate, by_id) if revision.id in pair])


def _sharing_files(gate: Gate, revisions: Collection[int]) -> list[Pair]:
    rows = gate.db.execute(
        "SELECT json_group_array(revision) FROM revision_paths"
        " WHERE revision IN (SELECT value FROM json_each(?)) GROUP BY path HAVING count(*) > 1",
        [json.dumps(list(revisions))],
    )
    groups = {tuple(sorted(json.loads(group))[:MOST_IN_ONE_FILE]) for (group,) in rows}
    return sorted({pair for group in groups for pair in combinations(group, 2)})


def _merged(gate: Gate, by_id: dict[int, Revision], pairs: list[Pair]) -> dict[Pair, bytes | None]:
    query = (
        "SELECT older, newer, conflicts FROM revision_pairs WHERE older IN (SELECT value FROM json_each(?))"
    )
    rows = gate.db.execute(query, [json.dumps(list({older for older, _ in pairs}))])
    known = {(older, newer): conflicts for older, newer, conflicts in rows}
    unknown = islice((pair for pair in pairs if pair not in known), MOST_NEW_PAIRS)
    if new := {pair: _conflicts(gate, by_id[pair[0]], by_id[pair[1]]) for pair in unknown}:
        with gate.transaction():
            values = [(*pair, conflicts) for pair, conflicts in new.items()]
            gate.db.conn.executemany("INSERT OR REPLACE INTO revision_pairs VALUES (?, ?, ?)", values)
    known |= new
    return {pair: known[pair] for pair in pairs if pair in known}


def _conflicts(gate: Gate, one: Revision, other: Revision) -> bytes | None:
    try:
        merged = merge_commits(gate.git, one.sha, other.sha, other.base)
    except GitError as error:  # a forecast must not take `status` down with it
        gate.log.failure("not-compared", error, ticket=f"T-{other.ticket}")
        return None
    return None if merged.clean else to_git("\0".join(merged.conflicts))
