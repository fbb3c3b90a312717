"""Sending receipts upstream, never by force. Teammates' gates may keep theirs in the same notes."""

from __future__ import annotations

from gatekeeper.landing.receipts.envelopes import Sealed
from gatekeeper.landing.receipts.keys import KEYS_NOTE, Keyring
from gatekeeper.landing.receipts.notes import read_notes, write_notes
from gatekeeper.landing.receipts.signing import sign_receipts
from gatekeeper.policy.names import RECEIPTS
from gatekeeper.store.gate import Gate
from gatekeeper.store.receipts import Signed, load_signed
from gatekeeper.upstream.remote import Upstream
from gatekeeper.upstream.report import UpstreamReport

_ATTEMPTS = 3


def publish_receipts(upstream: Upstream, report: UpstreamReport) -> None:
    gate = upstream.gate
    sign_receipts(gate)
    signed, theirs = load_signed(gate), upstream.fetch_notes()
    for _ in range(_ATTEMPTS):
        if (commit := _joined(gate, signed, theirs)) == theirs:
            report.receipts = "up-to-date"
            return
        if not (refusal := upstream.push([f"{commit}:{RECEIPTS}"])):
            gate.log.info("receipts.published", url=upstream.name, notes=commit, actor=gate.actor)
            report.receipts = "published"
            return
        tried, theirs = theirs, upstream.fetch_notes()
        if theirs == tried:  # else a teammate was quicker
            break
    gate.log.warning("receipts.refused", url=upstream.name, message=refusal)
    report.receipts = "refused"
    report.notes.append(
        f"Upstream refused the receipts, so its clones cannot verify. Allow pushes to {RECEIPTS} there, "
        f"and publish again. It said: {refusal}"
    )


def _joined(gate: Gate, signed: Signed, theirs: str | None) -> str | None:
    """Notes that continue upstream's and hold all of ours. The gate's own stay as they are."""
    if not theirs or not signed.notes or gate.git.is_ancestor(theirs, signed.notes):
        return signed.notes
    retired = Keyring(map(str.encode, signed.key_statements)).retired_by(signed.key)
    before, ours = read_notes(gate.git, theirs), read_notes(gate.git, signed.notes)
    joined = {}
    for name in {**before, **ours}:
        kept = before.get(name, [])
        if retired and name != KEYS_NOTE:
            kept = [line for line in kept if not Sealed.read(line).names_one_of(retired)]
        joined[name] = list(dict.fromkeys([*kept, *ours.get(name, [])]))
    if joined == before:
        return theirs
    return write_notes(gate.git, joined, [theirs, signed.notes], "Join receipts", whole=True)
