"""Secrets that prove who somebody is. Each is shown once; only its digest is kept."""

from __future__ import annotations

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line, to_git
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.users import WORKER, User, get_user, note_change

PERSONAL, LINK, BROWSER = "personal", "link", "browser"
LINK_LIFE = timedelta(minutes=15)
BROWSER_LIFE = timedelta(days=14)
_USE_NOTED_EVERY = timedelta(minutes=10)
_LIVE = "(expires_at IS NULL OR expires_at > :now)"
_COLUMNS = "id, user, kind, label, created_at, expires_at, used_at"


@dataclass(frozen=True)
class Token:
    id: int
    user: str
    kind: str
    label: str
    created_at: str
    expires_at: str | None
    used_at: str | None


def issue_token(gate: Gate, name: str, label: str = "", days: int | None = None) -> tuple[Token, str]:
    """A personal token and its secret, for git, scripts and signing in."""
    with gate.transaction():
        expires = None if days is None else _from_now(timedelta(days=days))
        token, secret = _insert(gate, get_user(gate, name).name, PERSONAL, expires, one_line(label)[:80])
        note_change(gate, "token-issued", user=token.user, number=token.id)
    return token, secret


def use_of(gate: Gate, token: Token) -> str:
    if get_user(gate, token.user).role == WORKER:
        return "Give it to `gatekeeper worker` as $GATEKEEPER_TOKEN."
    return "It is git's password, and signs in to the workbench."


def issue_link(gate: Gate, user: User) -> str:
    """The secret of a sign-in link."""
    return _insert(gate, user.name, LINK, _from_now(LINK_LIFE))[1]


def sign_in(gate: Gate, secret: str) -> tuple[Token, str] | None:
    """Trades a link, which is used up, or a personal token for a browser's key, which ends with that token."""
    if find_token(gate, secret) is None:  # a stranger's guess must not take the write lock
        return None
    with gate.transaction():
        token = find_token(gate, secret)
        if token is None or token.kind == BROWSER or not get_user(gate, token.user).may("read"):
            return None
        expires = _from_now(BROWSER_LIFE)
        if token.kind == LINK:
            _delete(gate, token.id)
            return _insert(gate, token.user, BROWSER, expires)
        note_use(gate, token)
        return _insert(gate, token.user, BROWSER, min(expires, token.expires_at or expires), parent=token.id)


def sign_out(gate: Gate, token: Token) -> None:
    if token.kind == BROWSER:
        _delete(gate, token.id)


def find_token(gate: Gate, secret: str) -> Token | None:
    return next(iter(_select(gate, "digest = :digest", digest=_digest(secret))), None)


def note_use(gate: Gate, token: Token) -> None:
    if (token.used_at or "") < _from_now(-_USE_NOTED_EVERY):
        with gate.transaction():
            gate.db.execute("UPDATE tokens SET used_at = ? WHERE id = ?", [now(), token.id])


def list_tokens(gate: Gate) -> list[Token]:
    return _select(gate, "1")


def revoke_token(gate: Gate, number: int) -> Token:
    """Browsers that signed in with it are signed out too."""
    with gate.transaction():
        for token in _select(gate, "id = :number", number=number):
            _delete(gate, token.id)
            note_change(gate, "token-revoked", user=token.user, number=token.id)
            return token
    raise GateError("no-token", f"There is no token number {number}.", Command("user list"))


def _insert(
    gate: Gate, user: str, kind: str, expires: str | None, label: str = "", parent: int | None = None
) -> tuple[Token, str]:
    secret = "gk_" + secrets.token_hex(24)  # the log masks text of this shape
    row = {"user": user, "kind": kind, "label": label, "created_at": now(), "expires_at": expires}
    with gate.transaction():
        gate.db.execute(f"DELETE FROM tokens WHERE NOT {_LIVE}", {"now": now()})
        number = gate.db.table("tokens").insert({**row, "digest": _digest(secret), "parent": parent}).last_pk
        return _select(gate, "id = :number", number=number)[0], secret


def _delete(gate: Gate, number: int) -> None:
    with gate.transaction():
        gate.db.execute("DELETE FROM tokens WHERE id = ?", [number])


def _select(gate: Gate, condition: str, **values: object) -> list[Token]:
    query = f"SELECT {_COLUMNS} FROM tokens WHERE {_LIVE} AND {condition} ORDER BY id"
    return [Token(**row) for row in gate.db.query(query, {**values, "now": now()})]


def _digest(secret: str) -> str:
    """A fast hash is enough: these are 192 random bits, not passwords."""
    return hashlib.sha256(to_git(secret.strip())).hexdigest()


def _from_now(span: timedelta) -> str:
    return (datetime.now(UTC) + span).isoformat(timespec="milliseconds").replace("+00:00", "Z")
