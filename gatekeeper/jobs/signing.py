"""Signing the receipts that are due. What is due follows from the ledger, so no kill can lose any."""

from __future__ import annotations

from gatekeeper.core.claims import signs_receipts
from gatekeeper.core.failures import explain_failure
from gatekeeper.store.gate import Gate
from gatekeeper.store.receipts import is_signing_due, note_signing_trouble, signing_trouble


def sign_if_due(gate: Gate) -> None:
    """A failure holds up nothing else. It is stored, and each command and the History page tell of it."""
    known, trouble = signing_trouble(gate), None
    if signs_receipts(gate.db.conn):
        try:
            gate.settle()
            if known or is_signing_due(gate):
                from gatekeeper.landing.receipts.signing import sign_receipts

                sign_receipts(gate)
        except Exception as error:
            cause = explain_failure(error, gate.log.path, gate.layout.database)
            trouble = cause.but(message=f"Receipts are not being signed. {cause.message}")
            if trouble != known:
                gate.log.failure("receipts.not-signed", error)
    if trouble != known:
        note_signing_trouble(gate, trouble)
