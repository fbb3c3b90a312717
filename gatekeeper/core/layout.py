"""Where a gate keeps things."""

from __future__ import annotations

import os

from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command, Shell


class Layout:
    """Paths as strings, because hooks cannot afford to import pathlib."""

    def __init__(self, repo: str | os.PathLike[str]) -> None:
        self.repo = os.path.realpath(repo)
        self.state = os.path.join(self.repo, "gatekeeper")
        self.database = os.path.join(self.state, "gate.db")
        self.config = os.path.join(self.state, "gate.toml")
        self.logs = os.path.join(self.state, "logs")
        self.log = os.path.join(self.logs, "gate.jsonl")
        self.locks = os.path.join(self.state, "locks")
        self.pushes = os.path.join(self.state, "pushes")  # notes that one hook leaves for the next
        self.hook_env = os.path.join(self.state, "hook-env")  # the programs that hooks run
        self.hooks = os.path.join(self.repo, "hooks")
        self.foreign_hooks = os.path.join(self.repo, "hooks.foreign")  # receive hooks that were there first
        self.clones = self.repo.removesuffix(".git") + ".clones"

    def clone(self, ticket: int) -> str:
        return os.path.join(self.clones, f"T-{ticket}")


def fix_command(layout: Layout) -> str:
    return Command("doctor --fix", gate=layout.repo)


def git_command(git_dir: str, *args: str) -> str:
    return Shell(" ".join(["git --git-dir", *map(shell_word, (git_dir, *args))]))
