"""Something that install or doctor has to tell the user."""

from __future__ import annotations

from typing import NamedTuple

from gatekeeper.core.errors import GateError
from gatekeeper.core.layout import Layout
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


def gate_command(layout: Layout, words: str) -> str:
    """A command that works from any folder."""
    return f"gatekeeper --gate {shell_word(layout.repo)} {words}"


def fix_command(layout: Layout) -> str:
    return gate_command(layout, "doctor --fix")


def install_command(repo: str, *options: str) -> str:
    return " ".join(["gatekeeper install", *map(shell_word, (repo, *options))])


def git_command(git_dir: str, *args: str) -> str:
    return " ".join(["git --git-dir", *map(shell_word, (git_dir, *args))])


def some(names: list[str], shown: int = 5) -> str:
    """A list short enough for a sentence."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
