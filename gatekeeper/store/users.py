"""The people who may use the gate over HTTP, and their roles."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import void_decisions

# Each role includes those before it.
ROLES = {
    "read": "see everything, clone and fetch",
    "push": "push, open tickets, run agents and checks, comment",
    "review": "approve, request changes, waive checks, merge",
    "admin": "manage people and tokens, delete conversations",
}
WORKER = "worker"  # a machine's role. It includes no other, and none includes it
ALL_ROLES = {**ROLES, WORKER: "take checks and runs as a worker, and nothing else"}
# No colon: it would end the name in HTTP Basic authentication, and `agent:NAME` is not a person.
_NAME = re.compile(r"\w(?:[\w.@+ -]{0,62}[\w.+-])?")
_OUR_NAME = "gatekeeper"


@dataclass(frozen=True)
class User:
    name: str
    role: str
    created_at: str

    def may(self, role: str) -> bool:
        if WORKER in (role, self.role):
            return role == self.role
        order = list(ROLES)
        return order.index(self.role) >= order.index(role)


@dataclass(frozen=True)
class ChangedUser(User):
    affected: tuple[str, ...]  # the open tickets on which their decisions have just stopped counting

    @property
    def consequence(self) -> str:
        """A sentence to follow the news of the change, or nothing."""
        if not self.affected:
            return ""
        return f" Their approvals, waivers and dismissals no longer count on {', '.join(self.affected)}."


def list_users(gate: Gate) -> list[User]:
    return [User(**row) for row in gate.db.query("SELECT * FROM users ORDER BY name COLLATE NOCASE")]


def find_user(gate: Gate, name: str) -> User | None:
    """Names that differ only in case or Unicode form are one person, who must not approve twice."""
    return next((user for user in list_users(gate) if _folded(user.name) == _folded(name)), None)


def get_user(gate: Gate, name: str) -> User:
    if user := find_user(gate, name):
        return user
    raise GateError("no-user", f"There is no user named {one_line(name)[:80]}.", Command("user list"))


def add_user(gate: Gate, name: str, role: str) -> User:
    name = unicodedata.normalize("NFC", name.strip())
    if not _NAME.fullmatch(name) or _folded(name) == _OUR_NAME:
        reason = f"'{one_line(name)[:80]}' cannot be a user's name."
        rule = f"Use up to 64 letters, digits and . _ - + @, with no colon, and not '{_OUR_NAME}'."
        raise GateError("bad-user-name", reason, rule)
    with gate.transaction():
        if existing := find_user(gate, name):
            raise GateError("user-exists", f"{existing.name} is a user already.", Command("user list"))
        gate.db.execute("INSERT INTO users VALUES (?, ?, ?)", [name, _known(role), now()])
        note_change(gate, "user-added", user=name, role=role)
    return get_user(gate, name)


def local_user(gate: Gate) -> User:
    """Whoever can open the gate's files can do anything already, so they start as an admin."""
    with gate.transaction():
        return find_user(gate, gate.actor) or add_user(gate, gate.actor, "admin")


def set_role(gate: Gate, name: str, role: str) -> ChangedUser:
    with gate.transaction():
        before = get_user(gate, name)
        gate.db.execute("UPDATE users SET role = ? WHERE name = ?", [_known(role), before.name])
        user = get_user(gate, name)
        affected = _end_say(gate, user) if before.may("review") and not user.may("review") else ()
        note_change(gate, "role-changed", user=user.name, role=role, affected=list(affected))
    return ChangedUser(**vars(user), affected=affected)


def remove_user(gate: Gate, name: str) -> ChangedUser:
    """Their tokens go too. Their reviews stay on the record, and their requests for changes still stand."""
    with gate.transaction():
        user = get_user(gate, name)
        gate.db.execute("DELETE FROM users WHERE name = ?", [user.name])
        affected = _end_say(gate, user)
        note_change(gate, "user-removed", user=user.name, affected=list(affected))
    return ChangedUser(**vars(user), affected=affected)


def _end_say(gate: Gate, user: User) -> tuple[str, ...]:
    """For good: whoever is given the name or the role later has not seen that work."""
    gate.settle()
    return tuple(map(ticket_name, void_decisions(gate, lambda actor: _folded(actor) == _folded(user.name))))


def note_change(gate: Gate, event: str, **facts: object) -> None:
    gate.record("access", None, action=event, **facts)
    gate.log.info(event, actor=gate.actor, **facts)


def _known(role: str) -> str:
    if role not in ALL_ROLES:
        reason = f"There is no role named {one_line(role)[:80]}."
        raise GateError("no-role", reason, f"Choose from: {', '.join(ALL_ROLES)}.")
    return role


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name.strip()).casefold()
