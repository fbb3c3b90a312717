"""Why jobs wait, and the holds that a person or a provider has put on them."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Any

from gatekeeper.policy.problem import Problem, pack, unpack
from gatekeeper.store.gate import Gate

EVERYTHING = ""  # in place of an account


class Wait(Problem):
    """It has a next step only when a person has to act. `until` is in seconds since 1970."""

    def __init__(self, code: str, message: str, next_step: str = "", until: float | None = None) -> None:
        resumes = f" It resumes at {datetime.fromtimestamp(until):%H:%M on %A}." if until else ""
        super().__init__(code, message + resumes, next_step)
        self.cause, self.until = message, until

    def as_json(self) -> dict[str, Any]:
        until = self.until and f"{datetime.fromtimestamp(self.until, UTC):%Y-%m-%dT%H:%M:%S}.000Z"
        return {**super().as_json(), "next": self.next_step or None, "until": until}

    def dump(self) -> str:
        return json.dumps(
            pack({"code": self.code, "message": self.cause, "next_step": self.next_step, "until": self.until})
        )

    @staticmethod
    def load(text: str) -> Wait:
        return Wait(**unpack(json.loads(text)))


def list_holds(gate: Gate) -> dict[str, Wait]:
    """By account. Those whose time is up are among them."""
    return {
        account: Wait.load(reason) for account, reason in gate.db.execute("SELECT account, reason FROM holds")
    }


def set_hold(gate: Gate, account: str, reason: Wait) -> None:
    with gate.transaction():
        gate.db.execute("INSERT OR REPLACE INTO holds VALUES (?, ?)", [account, reason.dump()])


def lift_hold(gate: Gate, account: str) -> None:
    with gate.transaction():
        gate.db.execute("DELETE FROM holds WHERE account = ?", [account])
