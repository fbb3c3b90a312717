"""Turning a clone's work, committed or not, into a commit in the gate."""

from __future__ import annotations

import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from gatekeeper.clones.conversions import as_checked_out
from gatekeeper.clones.shielded import ShieldedGit, broken_clone
from gatekeeper.core.git import Git, GitError
from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.policy.names import EMPTY_TREE
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.packs import read_pack
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, write_plain

GITLINK = "160000"
PLACED = "refs/gatekeeper/placed"  # in a submodule: the commit that the gate checked out there
MERGE_FILES = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_LARGEST_INDEX = 2**31
_LEFT_DETACHED = re.compile(r"\tcheckout: moving from ([0-9a-f]{40}) to ")
_MOST_LEFT = 20
_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")


@dataclass(frozen=True)
class Work:
    """What a clone holds right now."""

    tree: str
    head: str | None
    head_tree: str
    merging: list[str]
    index: Path  # a private index that matches `tree`
    submodules: list[str]  # those that are checked out
    nested: list[str]  # repositories inside it, whose files git cannot save
    changed_submodules: list[str]

    @property
    def is_clean(self) -> bool:
        return self.tree == self.head_tree and not self.merging


def survey(git: ShieldedGit, kept_out: Collection[str] = ()) -> Work:
    """Stage everything in a private index. Paths in `kept_out`, and below them, stay out unless committed.

    `git add -A` would be shorter, but it runs git inside nested repositories, with their configuration.
    """
    head = git.commit_of("HEAD")
    if head is None and _head_is_lost(git):
        raise broken_clone(git.work, "the commit that HEAD names is missing.")
    index = git.scratch / f"index-{secrets.token_hex(4)}"
    env = {"GIT_INDEX_FILE": str(index)}
    staged = _private_index(git, head, index, env)
    gitlinks = {path for path, (_, mode) in staged.items() if mode == GITLINK}
    _notice_hidden_edits(git, staged, env)

    changed_submodules = [path for path in sorted(gitlinks) if any(map(_holds_work, git.inside(path)))]
    changes = git.whole_listing("diff-files", "--name-status", "-z", "--ignore-submodules=dirty", env=env)
    status = {path: letter for letter, path in zip(changes[::2], changes[1::2], strict=True)}
    unmerged = {path for letter, path in zip(changes[::2], changes[1::2], strict=True) if letter == "U"}
    gone = {path for path in status if status[path] == "D" or not _is_plain(git.work, path)}
    strays = {path for path in staged if is_under(path, kept_out)}
    if strays and head:
        strays -= set(git.records("ls-tree", "-r", "-z", "--name-only", head))
    git.update_index(["--force-remove"], gone | strays, env)

    others = git.whole_listing("ls-files", "-z", "--others", "--exclude-standard", env=env)
    others = [path for path in others if not is_under(path, kept_out)]
    new = [path for path in others if not path.endswith("/")]
    # A submodule that still is where the gate put it says nothing about where the clone wants it.
    unmoved = {path for path in gitlinks & set(status) if any(map(_is_as_placed, git.inside(path)))}
    edited = [path for path in status.keys() - gone - strays if path not in unmoved or status[path] == "U"]
    _require_room(git.work, [*edited, *new])
    if any(path.endswith(".gitattributes") for path in (*staged, *new)):
        untouched = as_checked_out(
            git, {path for path in edited if status[path] == "M"} - gitlinks - unmerged, env
        )
        edited = [path for path in edited if path not in untouched]
    git.update_index(["--add", "--remove", "--replace"], [*edited, *new], env)

    present = [path for path in sorted(gitlinks - gone) if (git.work / path / ".git").exists()]
    head_tree = git.text("rev-parse", f"{head}^{{tree}}") if head else EMPTY_TREE
    return Work(
        tree=git.text("write-tree", env=env),
        head=head,
        head_tree=head_tree,
        merging=_COMMIT.findall(git.read("MERGE_HEAD")),
        index=index,
        submodules=present,
        nested=[path[:-1] for path in others if path.endswith("/")] + _undeclared(git, present),
        changed_submodules=changed_submodules,
    )


def commit_work(git: ShieldedGit, work: Work, message: str, user: dict[str, str] | None = None) -> str:
    """A commit of the work, on no branch. HEAD itself when there is nothing to add."""
    if work.head and work.is_clean:
        return work.head
    # A branch of the gate that is being merged in goes first, so that the result can land by a plain push.
    leads = work.merging and not git.text(
        "rev-list", "-1", "--ignore-missing", *work.merging, "--not", "--remotes"
    )
    order = (*work.merging, work.head) if leads else (work.head, *work.merging)
    parents = [word for parent in order if parent for word in ("-p", parent)]
    text = to_git(message.replace("\0", "").strip() + "\n")
    return git.text("commit-tree", work.tree, *parents, data=text, env=user)


def advance(git: ShieldedGit, work: Work, commit: str) -> None:
    """Make `commit` the clone's HEAD, as if its owner had committed everything."""
    if commit != work.head:
        git.run("update-ref", "-m", "gatekeeper: commit", "HEAD", commit, work.head or "")
        forget_operations(git, MERGE_FILES)
    adopt_index(git, work)


def adopt_index(git: ShieldedGit, work: Work) -> None:
    _copy_index(work.index.parent, work.index.name, git.git_dir, "index")


def forget_operations(git: ShieldedGit, names: Iterable[str]) -> None:
    for name in names:
        remove_tree(git.git_dir / name)


def send(git: ShieldedGit, gate: Git, commits: list[str], known: list[str], most_bytes: int) -> None:
    """Copy commits into the gate as a pack that git verifies there. `known` is what the gate already has."""
    revisions = "".join(f"{commit}\n" for commit in commits) + "".join(f"^{commit}\n" for commit in known)
    objects = git.run("rev-list", "--objects", "--ignore-missing", "--stdin", data=revisions.encode())
    if not objects:
        return
    with open(git.scratch / "outgoing.pack", "w+b", buffering=0) as pack:
        git.run("pack-objects", "--quiet", "--stdout", data=objects, into=pack)
        if os.fstat(pack.fileno()).st_size > most_bytes:
            reason = f"The work in {git.work} is larger than limits.pack_size ({most_bytes:,} bytes)."
            step = Advice("Add the large files to .gitignore, or raise the limit:", Command("config edit"))
            raise GateError("too-large", reason, step)
        take_pack(gate, pack, f"in {git.work}")


def take_pack(gate: Git, pack: IO[bytes], place: str) -> None:
    """Whatever comes from a clone or a worker enters the gate here."""
    try:
        read_pack(gate, pack, "--strict")
    except GitError as error:
        reason = f"The gate cannot take the work {place}: {one_line(error.stderr)}"
        step = "Correct the file or commit that git names, then try again."
        raise GateError("bad-objects", reason, step) from None


def side_commits(git: ShieldedGit) -> list[str]:
    """The tips of the clone's branches, its stashes, and each detached HEAD that was left behind."""
    branches = git.text("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash").split()
    stashes = [line[41:81] for line in git.read("logs/refs/stash").split("\n") if _COMMIT.match(line, 41)]
    left = filter(None, map(git.commit_of, set(_LEFT_DETACHED.findall(git.read("logs/HEAD"))[-_MOST_LEFT:])))
    return list(dict.fromkeys([*branches, *stashes, *autostashes(git), *sorted(left)]))


def autostashes(git: ShieldedGit) -> list[str]:
    """What `--autostash` set aside for a rebase or merge that is still open. No ref names it."""
    files = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
    return [commit for name in files for commit in _COMMIT.findall(git.read(name)) if git.commit_of(commit)]


def submodules_with_side_work(git: ShieldedGit, work: Work) -> Iterator[str]:
    """Those with a branch or stash that exists nowhere else. It hinders no submission, but a deletion loses it."""
    for path in work.submodules:
        for inner in git.inside(path):
            if inner.commit_of(PLACED) and (
                inner.text("rev-list", "-1", "--all", "--not", "--remotes", "--tags", PLACED)
                or any(submodules_with_side_work(inner, survey(inner)))
            ):
                yield path


def is_under(path: str, roots: Collection[str]) -> bool:
    while roots and path:
        if path in roots:
            return True
        path = path.rpartition("/")[0]
    return False


def _require_room(work: Path, paths: list[str]) -> None:
    """Git would fill the disk with a part of its copy, and leave that there."""
    sizes = {path: (work / path).lstat().st_size for path in paths if os.path.lexists(work / path)}
    if sum(sizes.values()) > shutil.disk_usage(work).free:
        largest = max(sizes, key=sizes.__getitem__)
        raise GateError(
            "disk-full",
            f"The disk has no room to save the work in {work}. "
            f"Its largest file is {one_line(largest)} ({sizes[largest]:,} bytes).",
            "Delete that file if nobody needs it, or free other space, then try again.",
        )


def _head_is_lost(git: ShieldedGit) -> bool:
    return git.attempt("rev-parse", "--verify", "--quiet", "HEAD")[0] == 0


def _private_index(
    git: ShieldedGit, head: str | None, index: Path, env: dict[str, str]
) -> dict[str, tuple[str, str]]:
    """Each staged path with its tag and mode. An index that is lost or unreadable is rebuilt from HEAD."""
    listing = ("ls-files", "-z", "-v", "--stage")
    copied = _copy_index(git.git_dir, "index", index.parent, index.name)
    status, output, _ = git.attempt(*listing, env=env)
    if status or not copied:
        index.unlink(missing_ok=True)
        git.run("read-tree", head or "--empty", env=env)
        output = git.run(*listing, env=env)
    entries = (entry.partition("\t") for entry in from_git(output).split("\0")[:-1])
    return {path: (about[0], about[2:8]) for about, _, path in entries}


def _copy_index(source: Path, name: str, target: Path, new_name: str) -> bool:
    if (data := read_plain(source, name, _LARGEST_INDEX)) is None:
        return False
    # Git tells by the index's own time which entries were edited too soon after staging to trust.
    written = (source / name).stat().st_mtime_ns
    write_plain(target, new_name, data)
    os.utime(target / new_name, ns=(written, written))
    return True


def _notice_hidden_edits(git: ShieldedGit, staged: dict[str, tuple[str, str]], env: dict[str, str]) -> None:
    git.update_index(["--no-assume-unchanged"], [path for path in staged if staged[path][0].islower()], env)
    skipped = [path for path in staged if staged[path][0] in "Ss" and os.path.lexists(git.work / path)]
    git.update_index(["--no-skip-worktree"], skipped, env)


def _is_plain(work: Path, path: str) -> bool:
    """False for a pipe or socket that took a tracked file's place."""
    place = work / path
    return place.is_symlink() or place.is_file() or place.is_dir()


def _is_as_placed(submodule: ShieldedGit) -> bool:
    return submodule.commit_of("HEAD") == submodule.commit_of(PLACED)


def _holds_work(submodule: ShieldedGit) -> bool:
    if submodule.commit_of(PLACED) is None:
        return False
    unpublished = submodule.text("rev-list", "-1", "HEAD", "--not", "--remotes", "--tags", PLACED)
    work = survey(submodule)
    return bool(unpublished or not work.is_clean or work.changed_submodules)


def _undeclared(git: ShieldedGit, gitlinks: list[str]) -> list[str]:
    """Repositories that were staged as if they were submodules."""
    declared = from_git(read_plain(git.work, ".gitmodules") or b"")
    return [path for path in gitlinks if path not in declared]
