"""Repositories that a gate cannot be made from, each refused with its reason."""

from __future__ import annotations

import os
import re

from gatekeeper.core.git import Git, GitError
from gatekeeper.core.layout import git_command
from gatekeeper.core.text import from_git
from gatekeeper.core.user_git import user_git
from gatekeeper.install.files import read_file
from gatekeeper.policy.names import EMPTY_TREE, HEADS, some
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.repo.filters import LFS, filtered_paths, new_pointers

PLAIN_REFS = {"GIT_DEFAULT_REF_FORMAT": "files"}  # whatever the user or a later git prefers
_LFS_RULE = r"^[[:space:]]*[^#[:space:]].*[[:space:]]filter=lfs([[:space:]]|$)"
_FILTER_RULE = re.compile(r"^[ \t]*[^#\s].*[ \t]filter=(\S+)", re.MULTILINE)
_ATTRIBUTES = ":(glob)**/.gitattributes"
_TREES_AT_ONCE = 500


def is_git_dir(path: str) -> bool:
    folders = (os.path.isdir(os.path.join(path, name)) for name in ("objects", "refs"))
    return os.path.isfile(os.path.join(path, "HEAD")) and all(folders)


def require_supported(git_dir: str, label: str) -> None:
    # Read as a plain file: a git that lacks one of these formats will not open the repository.
    extensions = (
        user_git("config", "--file", os.path.join(git_dir, "config"), "--get-regexp", "^extensions") or ""
    )
    if "objectformat sha256" in extensions:
        raise GateError(
            "sha256",
            f"{label} uses SHA-256 object names. A gate needs SHA-1, and git cannot push between the two.",
            "Make a SHA-1 copy with git fast-export --all and git fast-import, then install from the copy.",
        )
    if "refstorage reftable" in extensions:
        raise reftable(label)
    if os.path.exists(os.path.join(git_dir, "shallow")):
        local = os.path.exists(label)
        raise GateError(
            "shallow",
            f"{label} is shallow, and a gate needs the whole history.",
            git_command(git_dir, "fetch", "--unshallow") if local else "Install from a complete repository.",
        )


def reftable(label: str) -> GateError:
    reason = f"{label} keeps its refs in the reftable format, which gatekeeper cannot read."
    step = "In that repository, with git 2.46 or newer: git refs migrate --ref-format=files"
    return GateError("reftable", reason, step)


def commits_using_lfs(git: Git, commits: list[str]) -> set[str]:
    """Those whose .gitattributes files hand some path to Git LFS."""
    found: set[str] = set()
    for start in range(0, len(commits), _TREES_AT_ONCE):
        trees = commits[start : start + _TREES_AT_ONCE]
        status, output, errors = git.attempt("grep", "-l", "-z", "-E", _LFS_RULE, *trees, "--", _ATTRIBUTES)
        if status > 1:
            raise GitError("grep", status, errors)
        found.update(hit.partition(":")[0] for hit in from_git(output).split("\0")[:-1])
    return found


def refuse_lfs(git: Git, tip: str, branch: str, label: str) -> None:
    private_rules = read_file(os.path.join(git.git_dir, "info", "attributes")) or b""
    if b"filter=lfs" in private_rules or commits_using_lfs(git, [tip]):
        raise GateError(
            "lfs",
            f"{branch} in {label} uses Git LFS. A gate does not carry LFS content, so agents, checks and "
            "reviewers would get pointer files in place of the real ones.",
            "Commit those files as ordinary ones and remove their filter=lfs rules, then install again.",
        )


def content_warnings(git: Git, branch: str) -> list[Problem]:
    """Files that agents and checks will not see as the user does."""
    return [*_pointer_warnings(git, branch), *_filter_warnings(git, branch)]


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


def _pointer_warnings(git: Git, branch: str) -> list[Problem]:
    """Pointers get in with no committed rule to show for it, or by the push that an empty gate awaits."""
    if not (paths := new_pointers(git, EMPTY_TREE, HEADS + branch)):
        return []
    message = f"{branch} holds Git LFS pointers, so agents and checks lack the content of: {some(paths)}."
    return [Problem("lfs", message, "Commit those files as ordinary ones, in a ticket.")]
