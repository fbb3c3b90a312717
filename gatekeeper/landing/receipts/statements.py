"""What a receipt says. It holds only stored facts, so the same move always gives the same statement."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from gatekeeper.core.config_record import last_protected
from gatekeeper.core.lean import sha256
from gatekeeper.landing.branch_history import is_landed
from gatekeeper.landing.receipts.envelopes import make_statement
from gatekeeper.landing.receipts.format import (
    ACKNOWLEDGED,
    BEFORE_SIGNING,
    BRANCH,
    LANDING,
    RECEIPT_TYPE,
    Receipt,
)
from gatekeeper.policy.names import HEADS, ZERO, ticket_name
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import first_old_tip, moves_on
from gatekeeper.store.receipts import recorded_moves

_Move = tuple[str, str, dict[str, Any]]  # branch, new tip, predicate


def receipts_for(gate: Gate, after: int, until: int) -> list[Receipt]:
    """For a stretch of the ledger. A commit that was dropped from its branch and pruned gets none."""
    moves = [*_starts(gate), *(_move(gate, entry) for entry in recorded_moves(gate, after, until))]
    asked = "".join(f"{new}^{{tree}}\n" for _, new, _ in moves).encode()
    trees = gate.git.text("cat-file", "--batch-check=%(objectname)", "--buffer", data=asked).splitlines()
    return [
        Receipt(make_statement(_subject(branch, new, tree), RECEIPT_TYPE, predicate))
        for (branch, new, predicate), tree in zip(moves, trees, strict=True)
        if not tree.endswith(" missing")
    ]


def _subject(branch: str, commit: str, tree: str) -> dict[str, Any]:
    return {"digest": {"gitCommit": commit, "gitTree": tree}, "annotations": {"sourceRefs": [HEADS + branch]}}


def _move(gate: Gate, entry: dict[str, Any]) -> _Move:
    detail = entry["detail"]
    branch, old, new = detail["branch"], detail["old"], detail["new"]
    facts: dict[str, Any]
    if entry["kind"] == "acknowledged":
        kind, facts = ACKNOWLEDGED, {"reasonSha256": sha256(detail["reason"].encode())}
        if ZERO not in (old, new) and not _continues(gate, old, new):
            old, facts["dropped"] = _last_recorded(gate, branch, new), old
    elif entry["ticket"] is None:
        kind, facts = BRANCH if detail["how"] == "create" else detail["how"], {}
    else:
        kind = LANDING if entry["grounds"] else BEFORE_SIGNING
        facts = {"how": detail["how"], "ticket": ticket_name(entry["ticket"]), "revision": detail["revision"]}
        facts |= json.loads(entry["grounds"] or "{}")
    record = {
        "actor": entry["actor"],
        "at": entry["at"],
        "ledger": {"entry": entry["id"], "hash": entry["hash"]},
    }
    return branch, new, {"kind": kind, "old": None if old == ZERO else old, **facts, **record}


def _continues(gate: Gate, old: str, new: str) -> bool:
    return all(map(gate.git.commit_of, (old, new))) and gate.git.is_ancestor(old, new)


def _last_recorded(gate: Gate, branch: str, commit: str) -> str:
    """Where a rewritten branch leaves its recorded history."""
    recorded = {new for _, _, new in moves_on(gate, branch)}
    line = gate.git.text("rev-list", "--first-parent", "--ignore-missing", commit, "--").split()
    return next((each for each in line[1:] if each in recorded), ZERO)


def _starts(gate: Gate) -> Iterator[_Move]:
    """A branch that existed before it was protected has no move that began it."""
    for branch in last_protected(gate.db.conn):
        tip = gate.git.read_ref(HEADS + branch)  # first: a push that has moved it has left a row by then
        start = first_old_tip(gate, branch) or tip
        if start and start != ZERO and is_landed(gate, start):
            yield branch, start, {"kind": BRANCH, "old": None}
