"""Git as the user runs it, with their settings and credentials: for their checkout and their remotes."""

from __future__ import annotations

import os
import re
import shutil

from gatekeeper.core.git import GitError, failure_cause, user_environment
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact
from gatekeeper.core.spawn import spawn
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


def attempt_user_git(*args: str, env: dict[str, str] | None = None) -> tuple[int, str, str]:
    status, output, errors = spawn([b"git", *map(os.fsencode, args)], _environment(env))
    return status, from_git(output).removesuffix("\n"), from_git(errors)


def user_git(*args: str) -> str | None:
    """The command's output, or None if it answered "no" by exit status 1."""
    status, output, errors = attempt_user_git(*args)
    if status not in (0, 1):
        raise GitError(redact(" ".join(args)), status, redact(errors))
    return None if status else output


def transfer(args: list[str], progress: Progress, env: dict[str, str] | None = None) -> str | None:
    """Run a clone or push, passing on git's meter. Returns what git said if it failed."""
    from gatekeeper.repo.remote_git import talk

    reply = talk(args, progress, env)
    return failure_cause(redact(reply.errors)) if reply.status else None


def _environment(extra: dict[str, str] | None) -> dict[str, str]:
    # Without optional locks, `git status` does not rewrite the user's index.
    return {**user_environment(), "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(extra or {})}
