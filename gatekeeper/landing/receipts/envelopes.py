"""One line of a note: an in-toto statement in a DSSE envelope."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import Key, Signer

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


def make_statement(subject: dict[str, Any], kind: str, predicate: dict[str, Any]) -> dict[str, Any]:
    return {"_type": _STATEMENT_TYPE, "subject": [subject], "predicateType": kind, "predicate": predicate}


def seal(statement: dict[str, Any], *signers: Signer) -> bytes:
    """Ed25519 has no randomness, so signing again after a kill gives the same line."""
    envelope = Envelope(_compact(statement), _PAYLOAD_TYPE, {})
    for signer in signers:
        envelope.sign(signer)
    return _compact(envelope.to_dict())


@dataclass(frozen=True)
class Sealed:
    """Anyone can write a note, so `statement` is hearsay of any shape until `is_signed_by` has passed."""

    line: bytes
    envelope: Envelope | None  # None if the line is none
    statement: dict[str, Any]

    @staticmethod
    def read(line: bytes) -> Sealed:
        try:
            envelope = Envelope.from_dict(json.loads(line))
            statement = {**json.loads(envelope.payload)}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            return Sealed(line, None, {})
        return Sealed(line, envelope if envelope.payload_type == _PAYLOAD_TYPE else None, statement)

    @property
    def key_ids(self) -> list[str]:
        """Those that it claims to be signed by."""
        return list(map(str, self.envelope.signatures)) if self.envelope else []

    def names_one_of(self, key_ids: Iterable[str]) -> bool:
        return not set(self.key_ids).isdisjoint(key_ids)

    def is_signed_by(self, key: Key) -> bool:
        try:
            return self.envelope is not None and bool(self.envelope.verify([key], 1))
        except VerificationError:
            return False


def _compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
