"""Who the gate's commits are by: whoever git would name in the user's checkout."""

from __future__ import annotations

import re
from pathlib import Path

from gatekeeper.core.user_git import attempt_user_git
from gatekeeper.repo.source import source_checkout
from gatekeeper.store.gate import Gate

_IDENT = re.compile(r"(.+) <(.+)> \d+ [-+]\d+")


def with_user_settings(checkout: Path | str | None, repo: str) -> tuple[str, str]:
    """The option that makes git read the checkout's settings, or the user's own if there is no checkout."""
    return ("-C", str(checkout)) if checkout and Path(checkout, ".git").exists() else ("--git-dir", repo)


def identity(gate: Gate) -> dict[str, str]:
    return identity_in(source_checkout(gate), gate.layout.repo)


def identity_in(checkout: Path | str | None, repo: str) -> dict[str, str]:
    """As GIT_AUTHOR_* and GIT_COMMITTER_* variables. A role for which git would refuse to commit is left out."""
    found, place = {}, with_user_settings(checkout, repo)
    for role in ("AUTHOR", "COMMITTER"):
        if ident := _IDENT.fullmatch(attempt_user_git(*place, "var", f"GIT_{role}_IDENT")[1]):
            found[f"GIT_{role}_NAME"], found[f"GIT_{role}_EMAIL"] = ident.groups()
    return found


def identity_settings(variables: dict[str, str]) -> dict[str, str]:
    """The same as git settings, for those who commit in a clone."""
    settings = {}
    for field in ("name", "email"):
        author, committer = (variables.get(f"GIT_{role}_{field.upper()}") for role in ("AUTHOR", "COMMITTER"))
        if author:
            settings[f"user.{field}"] = author
        if committer and committer != author:
            settings[f"committer.{field}"] = committer
    return settings
