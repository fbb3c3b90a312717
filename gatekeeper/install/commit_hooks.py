"""A project's own git hooks. They never run in a ticket's clone, so a check has to do their work."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from gatekeeper.checks.propose import commands_for
from gatekeeper.core.user_git import user_git
from gatekeeper.install.files import read_file
from gatekeeper.policy.names import some
from gatekeeper.policy.problem import Command, Problem
from gatekeeper.store.gate import Gate

_JUDGE_FILES = ("pre-commit", "pre-push")
# A check starts on a commit of the candidate. Hooks look at what is staged, and would otherwise see nothing.
_STAGE = "git reset -q --soft HEAD~ 2>/dev/null; "
_LEFTHOOK = [f"{dot}lefthook.{ending}" for dot in ("", ".") for ending in ("yml", "yaml", "toml", "json")]


class Hooks(NamedTuple):
    tool: str  # also the name of its check
    place: str
    run: str  # empty if none of them judges files
    network: bool = False

    @property
    def subject(self) -> str:
        return f"The git hooks in {self.place} ({self.tool})"

    def settings(self) -> dict[str, object]:
        keys = {"run": self.run, "network": self.network} if self.run else {}
        return {f"checks.{self.tool}.{key}": value for key, value in keys.items() if value}


def unchecked_hooks(gate: Gate, tip: str) -> list[Hooks]:
    checks = " ".join(f"{name} {check.run}" for name, check in gate.config.checks.items())
    return [hooks for hooks in _committed(gate, tip) if hooks.tool not in checks]


def hooks_left_off(gate: Gate, tip: str, checkout: str | None) -> tuple[list[Problem], list[Command]]:
    """What to tell the user, and the commands that make checks of them. Nothing of hooks that a check runs."""
    missing, notes = unchecked_hooks(gate, tip), []
    for hooks in missing:
        step = "Add the check below to have them run on every change." if hooks.run else ""
        notes.append(_note(hooks.subject, step))
    if checkout and (own := _installed(checkout)) and not _committed(gate, tip):
        notes.append(_note(f"Your git hooks ({some(own)})", Command("config set checks.hooks.run COMMAND")))
    return notes, [command for hooks in missing for command in commands_for(hooks.settings())]


def _note(subject: str, step: str) -> Problem:
    return Problem(
        "project-hooks", f"{subject} do not run in a ticket's clone, or when a ticket lands.", step
    )


def _committed(gate: Gate, tip: str) -> list[Hooks]:
    places = (".husky", ".githooks", "package.json", ".pre-commit-config.yaml", *_LEFTHOOK)
    files = gate.git.text("ls-tree", "-r", "-z", "--name-only", tip, "--", *places).split("\0")
    found = []
    if ".pre-commit-config.yaml" in files:  # it downloads what its hooks need
        run = "pre-commit run --all-files --show-diff-on-failure"
        found.append(Hooks("pre-commit", ".pre-commit-config.yaml", run, network=True))
    for tool, folder, runner in (("husky", ".husky/", "sh -e "), ("git-hooks", ".githooks/", "")):
        if any(path.startswith(folder) for path in files):
            lines = [runner + folder + name for name in _JUDGE_FILES if folder + name in files]
            found.append(Hooks(tool, folder, _staged(lines)))
    found += [
        Hooks("lefthook", name, "lefthook run pre-commit --all-files") for name in _LEFTHOOK if name in files
    ][:1]
    package = _package(gate, tip) if "package.json" in files else {}
    husky = package.get("husky")  # before version 5, its hooks were in package.json
    inline = {"husky": husky.get("hooks") if isinstance(husky, dict) else None}
    for tool, named in (inline | {"simple-git-hooks": package.get("simple-git-hooks")}).items():
        if isinstance(named, dict) and all(each.tool != tool for each in found):
            lines = [f"({named[name]})" for name in _JUDGE_FILES if isinstance(named.get(name), str)]
            found.append(Hooks(tool, "package.json", _staged(lines)))
    return found


def _package(gate: Gate, tip: str) -> dict[str, Any]:
    try:
        package = json.loads(gate.git.run("cat-file", "blob", f"{tip}:package.json"))
    except (ValueError, RecursionError):  # its own tools will say what is wrong with it
        return {}
    return package if isinstance(package, dict) else {}


def _staged(lines: list[str]) -> str:
    return _STAGE + " && ".join(lines) if lines else ""


def _installed(checkout: str) -> list[str]:
    """Git LFS puts a pre-push hook there, which judges nothing."""
    folder = os.path.join(checkout, user_git("-C", checkout, "rev-parse", "--git-path", "hooks") or "")
    paths = [os.path.normpath(os.path.join(folder, name)) for name in (*_JUDGE_FILES, "commit-msg")]
    return [
        path
        for path in paths
        if os.access(path, os.X_OK) and b"git lfs pre-push" not in (read_file(path) or b"")
    ]
