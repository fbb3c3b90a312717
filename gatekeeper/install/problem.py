"""Something that install or doctor has to tell the user."""

from __future__ import annotations

from typing import NamedTuple

from gatekeeper.core.errors import GateError
from gatekeeper.policy.names import shell_word


class Problem(NamedTuple):
    code: str
    message: str
    next_step: str = ""

    @classmethod
    def from_error(cls, error: GateError) -> Problem:
        return cls(error.code, error.message, error.next_step)

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "next": self.next_step}


def install_command(repo: str, *options: str) -> str:
    return " ".join(["gatekeeper install", *map(shell_word, (repo, *options))])


def git_command(git_dir: str, *args: str) -> str:
    return " ".join(["git --git-dir", *map(shell_word, (git_dir, *args))])
