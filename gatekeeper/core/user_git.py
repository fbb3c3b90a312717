"""Git as the user runs it, with their settings and credentials: for their checkout and their remotes."""

from __future__ import annotations

import re
import shutil

from gatekeeper.core.git import GitError, start_git, user_environment
from gatekeeper.core.redact import redact
from gatekeeper.core.text import from_git
from gatekeeper.policy.problem import GateError

OLDEST_GIT = (2, 38)  # for merge-tree --write-tree


def require_git() -> None:
    needed = "git {}.{} or newer".format(*OLDEST_GIT)
    if shutil.which("git") is None:
        raise GateError("no-git", "git is not on PATH.", f"Install {needed}.")
    version = user_git("version") or ""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise GateError("git-too-old", f"This is {version}, and a gate needs {needed}.", f"Install {needed}.")


def user_git_environment(extra: dict[str, str] | None) -> dict[str, str]:
    # Without optional locks, `git status` does not rewrite the user's index.
    return {**user_environment(), "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(extra or {})}


def attempt_user_git(*args: str, env: dict[str, str] | None = None) -> tuple[int, str, str]:
    status, output, errors = start_git(args, user_git_environment(env))
    return status, from_git(output).removesuffix("\n"), errors


def user_git(*args: str) -> str | None:
    """The command's output, or None if it answered "no" by exit status 1."""
    status, output, errors = attempt_user_git(*args)
    if status not in (0, 1):
        raise GitError(redact(" ".join(args)), status, redact(errors))
    return None if status else output
