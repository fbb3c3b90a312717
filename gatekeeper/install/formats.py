"""Repositories that a gate cannot be made from, each refused with its reason."""

from __future__ import annotations

import os
import re

from gatekeeper.core.git import Git
from gatekeeper.core.layout import git_command
from gatekeeper.core.text import from_git
from gatekeeper.core.user_git import attempt_user_git, user_git
from gatekeeper.install.files import read_file
from gatekeeper.install.lfs import pointer_warnings
from gatekeeper.policy.names import HEADS, some
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.repo.filters import LFS, filtered_paths

_FILTER_RULE = re.compile(r"^[ \t]*[^#\s].*[ \t]filter=(\S+)", re.MULTILINE)
_ATTRIBUTES = ":(glob)**/.gitattributes"


def is_git_dir(path: str) -> bool:
    folders = (os.path.isdir(os.path.join(path, name)) for name in ("objects", "refs"))
    return os.path.isfile(os.path.join(path, "HEAD")) and all(folders)


def extension(git_dir: str, name: str) -> str | None:
    """Read as a plain file: a git that lacks a format will not open the repository."""
    return user_git("config", "--file", os.path.join(git_dir, "config"), f"extensions.{name}")


def require_sha1(git_dir: str, label: str) -> None:
    if extension(git_dir, "objectFormat") == "sha256":
        raise GateError(
            "sha256",
            f"{label} uses SHA-256 object names. A gate needs SHA-1, and git cannot push between the two.",
            "Start a SHA-1 repository with git init --object-format=sha1, copy any history into it with "
            "git fast-export --all and git fast-import, and install from there.",
        )


def require_supported(git_dir: str, label: str) -> None:
    require_sha1(git_dir, label)
    if (
        extension(git_dir, "refStorage") == "reftable"
        and attempt_user_git("--git-dir", git_dir, "rev-parse")[0]
    ):
        raise reftable(label)
    if os.path.exists(os.path.join(git_dir, "shallow")):
        local = os.path.exists(label)
        raise GateError(
            "shallow",
            f"{label} is shallow, and a gate needs the whole history.",
            git_command(git_dir, "fetch", "--unshallow") if local else "Install from a complete repository.",
        )


def reftable(label: str) -> GateError:
    reason = f"{label} keeps its refs in the reftable format, which the git on your PATH cannot read."
    return GateError("reftable", reason, "Put git 2.48 or newer first on PATH, and install again.")


def content_warnings(git: Git, branch: str) -> list[Problem]:
    """Files that agents and checks will not see as the user does."""
    return [*pointer_warnings(git, branch), *_filter_warnings(git, branch)]


def private_filter_warnings(git_dir: str) -> list[Problem]:
    path = os.path.join(git_dir, "info", "attributes")
    if not (names := _filter_names(from_git(read_file(path) or b""))):
        return []
    message = (
        f"{path} names the filter {some(names)}. The gate runs no filter, and cannot flag the files of a rule "
        "that is not committed."
    )
    return [Problem("filter", message, "Commit those rules in .gitattributes, in a ticket.")]


def _filter_warnings(git: Git, branch: str) -> list[Problem]:
    """By the rules, since one that matches no file yet will match an agent's."""
    names = _filter_names(git.ask("grep", "-h", "-a", "filter=", HEADS + branch, "--", _ATTRIBUTES) or "")
    paths = filtered_paths(git, HEADS + branch) if names else {}
    warnings = []
    for name in names:
        files = some([path for path in paths if paths[path] == name], 3) or "no file yet"
        message = (
            f"{branch} uses the filter {name} ({files}), which the gate cannot run. Agents and checks see such "
            "files as git stores them, and what an agent writes there is stored unfiltered."
        )
        step = "Change such files in your own checkout. A revision that touches one is flagged."
        warnings.append(Problem("filter", message, step))
    return warnings


def _filter_names(rules: str) -> list[str]:
    return sorted(set(_FILTER_RULE.findall(rules)) - {LFS})
