"""Making a ticket's clone, and moving it to other commits."""

from __future__ import annotations

import subprocess
from pathlib import Path

from gatekeeper.clones.shielded import ShieldedGit, broken_clone
from gatekeeper.clones.snapshots import MERGE_FILES, Work, adopt_index, forget_operations
from gatekeeper.core.git import GitError, isolated_environment
from gatekeeper.core.git_locks import TOP_LOCKS, clear_stale_locks
from gatekeeper.core.text import from_git, to_git
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.sandbox.untrusted import remove_tree, walk, write_plain

BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
TAGS = "+refs/tags/*:refs/tags/*"
REBASE_FOLDERS = ("rebase-merge", "rebase-apply")
_COPY_ATTEMPTS = 5
_COPY_SECONDS = 3600  # it may copy a whole repository
_PLAIN_REFS = {"GIT_DEFAULT_REF_FORMAT": "files"}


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


def copy_repository(source: str, target: Path, *options: str) -> None:
    """A clone that shares no file with its source."""
    common = ("--quiet", "--no-hardlinks", "--dissociate", "--template=")
    target.parent.mkdir(parents=True, exist_ok=True)
    for attempts_left in reversed(range(_COPY_ATTEMPTS)):
        remove_tree(target)
        try:
            own_git(target.parent, "clone", *common, *options, "--", source, str(target), env=_PLAIN_REFS)
            return
        except GitError as error:
            # A push that ends meanwhile takes its temporary files away in the middle of the copy.
            if not attempts_left or "No such file or directory" not in error.stderr:
                raise


def start_repository(folder: Path, *options: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    own_git(folder, "init", "--quiet", "--template=", *options, env=_PLAIN_REFS)


def draft_clone(source: str, draft: Path, branch: str, name: str, commit: str) -> None:
    """A clone of `source` whose only branch is `name`, at `commit`."""
    copy_repository(source, draft, "--no-checkout", "--branch", branch)
    moves = f"delete refs/heads/{branch}\ncreate refs/heads/{name} {commit}\n"
    (draft / ".git" / "HEAD").write_text(f"ref: refs/heads/{name}\n", encoding="utf-8")
    own_git(draft, "update-ref", "-m", "gatekeeper: clone", "--stdin", data=to_git(moves))
    own_git(draft, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", commit)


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
