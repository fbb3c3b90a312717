"""A gate's own receipts, for `why` and the History page. Each is checked before it is shown."""

from __future__ import annotations

from collections.abc import Collection

from gatekeeper.core.claims import signs_receipts
from gatekeeper.core.view import View
from gatekeeper.landing.receipts.format import Receipt
from gatekeeper.landing.receipts.notes import read_own_notes
from gatekeeper.policy.names import RECEIPTS
from gatekeeper.store.gate import Gate
from gatekeeper.store.receipts import load_signed

SIGNED, PENDING = "signed", "pending"


class ReceiptView(View):
    def __init__(self, receipt: Receipt | None = None, key: str | None = None) -> None:
        self.state = SIGNED if receipt else PENDING
        self.kind = receipt.kind if receipt else None
        self.key = key
        self.statement = receipt.statement if receipt else None


def receipts_of(gate: Gate, moves: Collection[tuple[str, str]]) -> dict[tuple[str, str], ReceiptView]:
    """By branch and new tip. A move that has no receipt, and is to get none, is left out."""
    views = {move: ReceiptView() for move in moves if signs_receipts(gate.db.conn)}
    if load_signed(gate).key:
        from gatekeeper.landing.receipts.signing import public_key
        from gatekeeper.landing.receipts.verifying import judge_note

        key = public_key(gate)
        notes = read_own_notes(gate.git, gate.git.read_ref(RECEIPTS), {commit for _, commit in moves})
        for commit, lines in notes.items():
            for receipt in reversed(judge_note(commit, lines, key)[0]):
                views[receipt.branch, commit] = ReceiptView(receipt, key.keyid)
    return views
