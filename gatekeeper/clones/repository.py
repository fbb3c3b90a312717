"""Making a ticket's clone, and moving it to other commits."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from gatekeeper.clones import history, lfs
from gatekeeper.clones.shielded import ShieldedGit, broken_clone
from gatekeeper.clones.snapshots import MERGE_FILES, Work, adopt_index, forget_operations
from gatekeeper.core.git import GitError, isolated_environment
from gatekeeper.core.git_locks import TOP_LOCKS, clear_stale_locks
from gatekeeper.core.layout import Layout
from gatekeeper.core.text import from_git, to_git
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.sandbox.home import config_value
from gatekeeper.sandbox.untrusted import remove_tree, walk, write_plain

BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
TAGS = "+refs/tags/*:refs/tags/*"
REBASE_FOLDERS = ("rebase-merge", "rebase-apply")
_ORIGIN = "refs/remotes/origin/"
_COPY_SECONDS = 3600  # it may copy a whole repository


def own_git(folder: Path, *args: str, data: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    """Git in a folder that only the gate has written so far."""
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=folder,
            env={**isolated_environment(), **(env or {})},
            input=data,
            capture_output=True,
            timeout=_COPY_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        reason = f"In {folder}, git did not finish in {_COPY_SECONDS} seconds."
        raise GateError("clone-stuck", reason, Command("doctor")) from error
    if done.returncode:
        raise GitError(args[0], done.returncode, from_git(done.stderr))
    return done.stdout


def start_repository(folder: Path, *options: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    own_git(folder, "init", "--quiet", "--template=", *options)


def draft_mirror(layout: Layout, draft: Path) -> None:
    """A bare repository with the gate's branches and tags, whose objects it borrows."""
    refs = history.update_history(layout)
    remove_tree(draft)
    start_repository(draft, "--bare")
    history.borrow(layout, draft)
    _write_refs(draft, refs)


def draft_clone(source: str, draft: Path, branch: str, name: str, commit: str) -> None:
    """A clone of the gate whose only branch is `name`, at `commit`. It holds only what that adds to the history."""
    layout, git_dir = Layout(source), draft / ".git"
    refs = history.update_history(layout)
    remove_tree(draft)
    start_repository(draft, f"--initial-branch={name}")
    history.borrow(layout, git_dir)
    if commit not in refs.values():
        history.copy_objects(layout, git_dir / "objects", [commit], list(refs.values()))
    _write_refs(git_dir, {re.sub(f"^{HEADS}", _ORIGIN, ref): value for ref, value in refs.items()})
    write_plain(git_dir, f"{_ORIGIN}HEAD", to_git(f"ref: {_ORIGIN}{branch}\n"))
    with open(git_dir / "config", "ab") as config:
        config.write(to_git(f'[remote "origin"]\n\turl = {config_value(source)}\n\tfetch = {BRANCHES}\n'))
    own_git(draft, "update-ref", "-m", "gatekeeper: clone", "HEAD", commit)
    with lfs.filling(source, commit, draft) as env:
        own_git(draft, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", commit, env=env)


def _write_refs(git_dir: Path, refs: dict[str, str]) -> None:
    write_plain(git_dir, "packed-refs", to_git("".join(f"{value} {ref}\n" for ref, value in refs.items())))


def rewind(git: ShieldedGit, name: str, commit: str, work: Work) -> None:
    """Put the clone on branch `name` at `commit`. All that is not ignored goes: save it first."""
    clear_locks(git)
    forget_operations(git, (*MERGE_FILES, *REBASE_FOLDERS, "sequencer"))
    adopt_index(git, work)
    # First, under the clone's own ignore rules: what only they ignore was not saved, so it must stay.
    git.run("clean", "--quiet", "--force", "-d")
    git.run("checkout", "--quiet", "--force", "--no-recurse-submodules", "-B", name, commit, "--")


def apply_change(git: ShieldedGit, base: str, commit: str, label: str, own_label: str = "HEAD") -> list[str]:
    """Stage the change from `base` to `commit` in a clean clone. Returns the paths left in conflict."""
    git.run("update-index", "-q", "--ignore-submodules", "--refresh")
    head = git.commit_of("HEAD") or "HEAD"
    labels = {f"GITHEAD_{head}": own_label, f"GITHEAD_{commit}": label}
    status, output, errors = git.attempt("merge-recursive", base, "--", head, commit, env=labels)
    conflicts = unmerged(git)
    if status and not conflicts:
        raise broken_clone(git.work, f"git could not merge: {errors.strip() or from_git(output).strip()}")
    return conflicts


def note_merge(git: ShieldedGit, commit: str, message: str) -> None:
    """Make the next commit in the clone a merge of `commit`."""
    write_plain(git.git_dir, "MERGE_HEAD", f"{commit}\n".encode())
    write_plain(git.git_dir, "MERGE_MSG", to_git(message + "\n"))


def unmerged(git: ShieldedGit) -> list[str]:
    return sorted({entry.partition("\t")[2] for entry in git.records("ls-files", "-z", "--unmerged")})


def clear_locks(git: ShieldedGit) -> None:
    """Those of a git that was killed in the clone, be it ours or an agent's."""
    refs = [f"refs/{entry.path}" for entry in walk(git.git_dir / "refs") if entry.path.endswith(".lock")]
    locks = [str(git.git_dir / name) for name in (*TOP_LOCKS, "index.lock", *refs)]
    clear_stale_locks(str(git.git_dir), locks)
