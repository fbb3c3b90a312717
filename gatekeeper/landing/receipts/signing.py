"""Signing a gate's receipts, and rotating its key. Each step can be killed and done again."""

from __future__ import annotations

import os

from securesystemslib.signer import CryptoSigner, Key

from gatekeeper.core.durability import sync
from gatekeeper.install.files import read_file, write_file
from gatekeeper.landing.receipts import keys
from gatekeeper.landing.receipts.envelopes import Sealed, seal
from gatekeeper.landing.receipts.format import Receipt
from gatekeeper.landing.receipts.keys import KEYS_NOTE, Keyring
from gatekeeper.landing.receipts.notes import Notes, read_notes, read_own_notes, write_notes
from gatekeeper.landing.receipts.statements import receipts_for
from gatekeeper.policy.names import RECEIPTS, ZERO, is_agent
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.receipts import Signed, key_path, load_signed, newest_entry, next_key_path, save_signed


def sign_receipts(gate: Gate) -> None:
    """Makes the key if the gate has never had one."""
    with gate.lock("receipts"):
        _sign(gate)


def public_key(gate: Gate) -> Key:
    """The one that signed the gate's notes. It needs no access to the private key."""
    signed = load_signed(gate)
    if not signed.key:
        _require_signing(gate)
        sign_receipts(gate)
        signed = load_signed(gate)
    return Keyring(map(str.encode, signed.key_statements)).keys[signed.key]


def rotate_key(gate: Gate, *, lost: bool) -> bool:
    """Signs every receipt again with a new key. Returns whether the old key could hand over to it."""
    _require_signing(gate)
    if is_agent(gate.actor):
        raise GateError("agent-cannot-review", "Only a person can replace the gate's key.", Command("key"))
    with gate.lock("backup"), gate.lock("receipts"):  # a backup must not get one key and the other's notes
        signed = load_signed(gate)
        is_lost = bool(signed.key) and _load_key(gate, signed.key) is None
        if not (lost and is_lost):
            _sign(gate)
        if not _next_key(gate):
            write_file(next_key_path(gate.layout), keys.new_private_key(), private=True)
        _sign(gate)
    return not (lost and is_lost)


def _require_signing(gate: Gate) -> None:
    if not gate.config.receipts.sign:
        reason = "This gate does not sign receipts."
        raise GateError("receipts-off", reason, Command("config set receipts.sign true"))


def _sign(gate: Gate) -> None:
    path, next_path, signed = key_path(gate.layout), next_key_path(gate.layout), load_signed(gate)
    if not signed.key and not os.path.lexists(path):
        write_file(path, keys.new_private_key(), private=True)
    present = _load_key(gate, signed.key)
    coming = _next_key(gate)
    if not (signer := coming or present):
        state = "is not the Ed25519 key of this gate's receipts" if os.path.lexists(path) else "is missing"
        lead = "Copy it from a backup. If there is none, run:"
        step = Advice(lead, Command("key --rotate --lost"), browser=Advice(lead, Command("doctor")))
        raise GateError("key-lost", f"The signing key {path} {state}.", step)
    notes = gate.git.read_ref(RECEIPTS)
    if (signed.key, signed.notes) == (signer.public_key.keyid, notes):
        _add_new(gate, signed, signer)
    else:
        _sign_all(gate, signed, notes, signer, present)
    if coming:
        os.replace(next_path, path)
        sync(gate.layout.state)


def _load_key(gate: Gate, wanted: str) -> CryptoSigner | None:
    key = keys.read_private_key(read_file(key_path(gate.layout)) or b"")
    return key if key and wanted in ("", key.public_key.keyid) else None


def _next_key(gate: Gate) -> CryptoSigner | None:
    return keys.read_private_key(read_file(next_key_path(gate.layout)) or b"")


def _add_new(gate: Gate, signed: Signed, signer: CryptoSigner) -> None:
    if (entry := newest_entry(gate, signed.entry)) == signed.entry:
        return
    receipts = receipts_for(gate, signed.entry, entry)
    notes = read_own_notes(gate.git, signed.notes, {receipt.commit for receipt in receipts})
    added, commit = 0, signed.notes
    for receipt in receipts:
        if (line := seal(receipt.statement, signer)) not in notes.setdefault(receipt.commit, []):
            notes[receipt.commit].append(line)
            added += 1
    if added:
        commit = _store(gate, notes, signed.notes, "Add receipts", whole=False)
        gate.log.info("receipts.signed", receipts=added, notes=commit)
    save_signed(gate, Signed(signed.key, commit, entry, signed.key_statements))


def _sign_all(
    gate: Gate, signed: Signed, before: str | None, signer: CryptoSigner, old: CryptoSigner | None
) -> None:
    """The first time, for a new key, and when the notes are not as they were left."""
    name, found = signer.public_key.keyid, read_notes(gate.git, before)
    ring = Keyring([*map(str.encode, signed.key_statements), *found.pop(KEYS_NOTE, [])])
    replaced = signed.key if signed.key not in ("", name) else None
    announced = [sealed.line for _, sealed in ring.statements]
    if name not in ring.keys:
        announced.append(keys.announce(signer, replaced, old if replaced else None))
    own = {name: signer.public_key, **({replaced: ring.keys[replaced]} if replaced else {})}
    entry = newest_entry(gate, 0)
    receipts = {receipt.move: receipt for receipt in receipts_for(gate, 0, entry)}
    notes: Notes = {KEYS_NOTE: announced}
    # What was signed before stays word for word, and outlives a lost database. So do other gates' receipts.
    for commit, sealed in ((each, Sealed.read(line)) for each in found for line in found[each]):
        if sealed.envelope and not sealed.names_one_of(own):
            notes.setdefault(commit, []).append(sealed.line)
        elif any(map(sealed.is_signed_by, own.values())) and (kept := Receipt.read(sealed.statement)):
            receipts[kept.move] = kept
    for receipt in receipts.values():
        notes.setdefault(receipt.commit, []).append(seal(receipt.statement, signer))
    after = _store(gate, notes, before, f"Sign all receipts with the key {name[:16]}", whole=True)
    with gate.transaction():
        save_signed(gate, Signed(name, after, entry, [line.decode() for line in announced]))
        if name != signed.key:
            gate.record("signing-key", None, key=name, replaces=replaced)
    if name == signed.key:
        gate.log.warning("receipts.rebuilt", expected=signed.notes, found=before, notes=after)
    gate.log.info("receipts.signed", receipts=len(receipts), notes=after, key_id=name)


def _store(gate: Gate, notes: Notes, before: str | None, message: str, *, whole: bool) -> str:
    commit = write_notes(gate.git, notes, [before], message, whole=whole)
    gate.git.run("update-ref", RECEIPTS, commit, before or ZERO)
    return commit
