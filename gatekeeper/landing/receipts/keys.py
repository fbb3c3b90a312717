"""Ed25519 keys, and the statements by which one key hands over to the next."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import sha256

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from securesystemslib.signer import CryptoSigner, Key, SSlibKey

from gatekeeper.landing.receipts.envelopes import Sealed, make_statement, seal
from gatekeeper.policy.names import EMPTY_TREE

KEY_TYPE = "urn:gatekeeper:key:v1"
KEYS_NOTE = EMPTY_TREE  # the object whose note holds the keys' statements. Every repository has it


def new_private_key() -> bytes:
    key = Ed25519PrivateKey.generate()
    return key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())


def read_private_key(text: bytes) -> CryptoSigner | None:
    """None unless it is an Ed25519 key in PEM, with no passphrase."""
    try:
        key = pem.load_pem_private_key(text, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return CryptoSigner(key, _with_id(key.public_key())) if isinstance(key, Ed25519PrivateKey) else None


def read_public_key(text: str) -> Key | None:
    """None unless it is an Ed25519 key in PEM."""
    try:
        key = pem.load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        return None
    return _with_id(key) if isinstance(key, Ed25519PublicKey) else None


def public_text(key: Key) -> str:
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.keyval["public"]))
    return public.public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo).decode()


def _with_id(key: Ed25519PublicKey) -> SSlibKey:
    """An id that `openssl pkey -pubin -outform DER | sha256sum` gives too."""
    der = key.public_bytes(pem.Encoding.DER, pem.PublicFormat.SubjectPublicKeyInfo)
    return SSlibKey.from_crypto(key, sha256(der).hexdigest())


def announce(signer: CryptoSigner, replaces: str | None, old: CryptoSigner | None) -> bytes:
    """A key's statement. Without the old key's signature, nobody's trust passes to the new one."""
    key = signer.public_key
    predicate = {"publicKey": public_text(key), "replaces": replaces}
    statement = make_statement({"digest": {"sha256": key.keyid}}, KEY_TYPE, predicate)
    return seal(statement, *filter(None, (signer, old)))


class Keyring:
    """The keys that some notes announce. Being here earns a key no trust."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self.keys: dict[str, Key] = {}
        self.statements: list[tuple[str, Sealed]] = []  # with the id of the key that each announces
        for sealed in map(Sealed.read, dict.fromkeys(lines)):
            match sealed.statement:
                case {"predicateType": kind, "predicate": {"publicKey": str(text), "replaces": str() | None}}:
                    if kind == KEY_TYPE and (key := read_public_key(text)) and sealed.is_signed_by(key):
                        self.keys[key.keyid] = key
                        self.statements.append((key.keyid, sealed))

    def newest(self) -> list[str]:
        """One for each gate whose receipts are here."""
        replaced = {_replaces(sealed) for _, sealed in self.statements}
        return [name for name in self.keys if name not in replaced]

    def successors(self, key: Key) -> set[str]:
        """Those that this key has itself handed over to."""
        return {
            name
            for name, sealed in self.statements
            if name != key.keyid == _replaces(sealed) and sealed.is_signed_by(key)
        }

    def retired_by(self, name: str) -> set[str]:
        """All the keys that came before this one, by its own word."""
        before = {each: _replaces(sealed) for each, sealed in self.statements}
        retired = set()
        while name := before.pop(name, None) or "":
            retired.add(name)
        return retired


def _replaces(sealed: Sealed) -> str | None:
    replaced: str | None = sealed.statement["predicate"]["replaces"]
    return replaced
