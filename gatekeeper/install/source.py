"""Where a gate's history comes from: a checkout, a bare repository, a bundle or a URL."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gatekeeper.core.git import PLAIN_FORMATS, Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.progress import Progress
from gatekeeper.core.user_git import attempt_user_git, user_git
from gatekeeper.install.formats import is_git_dir, reftable, require_supported
from gatekeeper.install.history import head_branch
from gatekeeper.install.lfs import fetch_source_content
from gatekeeper.install.settings import is_true, read_settings, value_of
from gatekeeper.policy.names import count, shell_word, some
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.repo.remote_git import transfer

REMOTE = "gate"


@dataclass(frozen=True)
class Source:
    label: str  # the path or URL, without credentials
    git_dir: str  # shared by all its worktrees
    head_dir: str  # holds its HEAD; differs from git_dir in a linked worktree
    checkout: str | None = None

    @property
    def git(self) -> Git:
        return Git(self.head_dir)


def is_url(text: str) -> bool:
    """As git sees it: a scheme, or scp's host:path."""
    return not os.path.exists(text) and re.match(r"[^/]{2,}:", text) is not None


def without_credentials(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def local_repository(path: str) -> Source | None:
    """The repository at or around a folder."""
    if is_git_dir(path) and not os.path.lexists(os.path.join(path, ".git")):
        if os.path.basename(path) != ".git" or is_true(read_settings(Git(path)), "core.bare"):
            return Source(path, path, path)
        path = os.path.dirname(path)
    answers = []
    for question in ("--git-common-dir", "--git-dir", "--show-cdup"):
        status, answer, errors = attempt_user_git("-C", path, "rev-parse", question)
        if status and "not a git repository (or any" in errors:
            return None
        if status and "refstorage" in errors:
            raise reftable(path)
        if status:
            raise GateError("bad-source", f"git cannot open {path}: {errors.strip()}", "Correct that first.")
        answers.append(os.path.realpath(os.path.join(path, answer)))
    git_dir, head_dir, top = answers
    if not os.path.lexists(os.path.join(top, ".git")):  # somewhere inside a git directory
        return local_repository(git_dir) if git_dir != path else Source(path, git_dir, head_dir)
    return Source(top, git_dir, head_dir, top)


@contextmanager
def open_source(given: str, progress: Progress) -> Iterator[Source]:
    """A repository on this machine to push from. URLs and bundles are cloned to a temporary folder."""
    if not is_url(given) and not os.path.isfile(given):
        yield _open_folder(os.path.realpath(given))
        return
    given = given if is_url(given) else os.path.abspath(given)
    label = without_credentials(given)
    with tempfile.TemporaryDirectory(prefix="gatekeeper-source-") as folder:
        clone = ["-c", "transfer.fsckObjects=false", "clone", "--bare"]
        failure = transfer(
            [*clone, "--template=", "--progress", "--", given, folder], progress, PLAIN_FORMATS
        )
        if failure:
            step = f"Check the address and your access: git ls-remote -- {shell_word(label)}"
            raise GateError("bad-source", f"Cannot fetch {label}:\n{failure}", step)
        require_supported(folder, label)
        if is_url(given):
            fetch_source_content(folder, given, progress)
        yield Source(label, folder, folder)


def require_usable(source: Source) -> None:
    owner, ending = os.path.splitext(os.path.dirname(source.label))
    if ending == ".clones" and any(os.path.isfile(Layout(owner + end).hook_env) for end in ("", ".git")):
        reason = f"{source.label} is a ticket's clone. An agent may have set it up to run programs."
        raise GateError("bad-source", reason, "Install from that ticket's gate, or from your own checkout.")
    require_supported(source.git_dir, source.label)


def remote_url(source: Source) -> str | None:
    """Where the project really lives, which relative submodule URLs are resolved against."""
    if not os.path.isdir(source.label):
        return source.label if is_url(source.label) else None
    settings = read_settings(source.git)
    tracked = value_of(settings, f"branch.{head_branch(source.git)}.remote")
    others = [key[7:-4] for key in settings if key.startswith("remote.") and key.endswith(".url")]
    for name in (tracked, "origin", *others):
        if name != REMOTE and (url := value_of(settings, f"remote.{name}.url")):
            return (
                without_credentials(url) if is_url(url) else os.path.normpath(os.path.join(source.label, url))
            )
    return None if source.checkout else source.label


def left_behind(source: Source) -> list[Problem]:
    """What is in a checkout but on none of its branches, and so not in the gate."""
    if source.checkout is None:
        return []
    notes = []
    status = user_git("-C", source.checkout, "status", "--porcelain", "-z", "--no-renames", "-unormal") or ""
    if paths := [entry[3:] for entry in status.split("\0") if entry]:
        message = f"{count(len(paths), 'uncommitted file')} left out, so agents will not see: {some(paths)}."
        notes.append(Problem("uncommitted", message))
    if head_branch(source.git) is None:
        loose = int(
            source.git.text("rev-list", "--count", "HEAD", "--not", "--branches", "--tags", "--remotes")
        )
        if loose:
            notes.append(
                Problem("detached", f"HEAD is detached, with {count(loose, 'commit')} on no branch.")
            )
    return notes


def _open_folder(path: str) -> Source:
    source = local_repository(path) if os.path.isdir(path) else None
    if source is None:
        fault = "is not a git repository" if os.path.exists(path) else "does not exist"
        reason = f"The source {path} {fault}."
        raise GateError("bad-source", reason, "Give --from a repository's path or URL.")
    if path not in (source.label, source.git_dir, os.path.realpath(".")):
        reason = f"The source {path} is only a folder inside the repository {source.label}."
        step = f"To guard that repository, use: --from {shell_word(source.label)}"
        raise GateError("bad-source", reason, step)
    require_usable(source)
    return source
