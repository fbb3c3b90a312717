"""Git LFS in clones and check directories: content goes in with each commit, and comes out with the work.

The gate's own git-lfs runs in an empty repository, so it never reads a clone's settings or an .lfsconfig, and
has no server to call. A clone holds copies: a link would let an agent write to the gate's content.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gatekeeper.core.git import Git
from gatekeeper.core.lfs import content_path
from gatekeeper.core.text import to_git
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.lfs import (
    ContentStore,
    Pointer,
    lfs_program,
    pointers_at,
    pointers_in_history,
    start_empty_repository,
)
from gatekeeper.sandbox.home import config_value
from gatekeeper.sandbox.untrusted import open_plain, write_plain

_BORROWED = (
    "GIT_WORK_TREE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_INDEX_FILE GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS"
)
# For whoever works in the clone. Its server is the clone itself, and these outrank an .lfsconfig.
_CLONE_SETTINGS = {
    "filter.lfs.process": "git -c core.hooksPath=.git/lfs/hooks lfs filter-process",
    "filter.lfs.required": "true",
    "lfs.repositoryformatversion": "0",  # which git-lfs would add
    "lfs.url": ".",
    "lfs.pushurl": ".",
    "lfs.fetchinclude": "",
    "lfs.fetchexclude": "",
    "lfs.locksverify": "false",
    "lfs.skipdownloaderrors": "true",
}


def clone_settings() -> dict[str, str]:
    return dict(_CLONE_SETTINGS) if lfs_program() else {}


def filter_config(folder: Path, storage: Path) -> str:
    """Settings by which our git uses the content in `storage`. `folder` is made for git-lfs to run in.

    Where content is missing, the file stays a pointer.
    """
    if not (program := lfs_program()):
        return ""
    start_empty_repository(
        folder, f"[lfs]\nstorage = {config_value(str(storage))}\nskipdownloaderrors = true\n"
    )
    start = f"cd {shlex.quote(str(folder))} && unset {_BORROWED} && GIT_DIR=. {shlex.quote(program)} filter-process"
    return f'[filter "lfs"]\nprocess = {config_value(start)}\nrequired = true\n'


@contextmanager
def checking_out(source: str | Path, commit: str) -> Iterator[dict[str, str]]:
    """Variables with which `own_git` writes the commit's LFS files with their content."""
    if not (store := ContentStore(source)).is_used:
        yield {}
        return
    with store.lending(pointers_at(Git(str(source)), commit).values()) as folder:
        (folder / "filter").write_bytes(to_git(filter_config(folder, ContentStore(folder).folder)))
        yield {"GIT_CONFIG_GLOBAL": str(folder / "filter")}


@contextmanager
def filling(source: str, commit: str, draft: Path) -> Iterator[dict[str, str]]:
    """Like `checking_out`, for a new clone that someone will run git in."""
    with checking_out(source, commit) as env:
        yield env
    if env:
        supply(source, [commit], draft)
        for key, value in clone_settings().items():
            Git(str(draft / ".git")).run("config", key, value)


def supply(source: str, commits: Iterable[str], work: Path) -> None:
    """Copy into the clone's own store what a checkout of these commits needs."""
    if not (store := ContentStore(source)).is_used:
        return
    pointers = {pointer for commit in commits for pointer in pointers_at(Git(source), commit).values()}
    for pointer in pointers:
        if store.has(pointer) and not ContentStore(work / ".git").has(pointer):
            with open(store.path(pointer.oid), "rb") as content:
                write_plain(work, _place(pointer), content)


def save_content(work: Path, gate: Git, commits: list[str], known: list[str], most_bytes: int) -> None:
    """Take from the clone the content of commits that the gate has just been given."""
    if ContentStore(gate.git_dir).is_used or (work / ".git" / "lfs").exists():
        paths = {pointer: path for path, pointer in pointers_at(gate, commits[0]).items()}
        take(work, gate, dict.fromkeys(pointers_in_history(gate, commits, known), "") | paths, most_bytes)


def take(work: Path, gate: Git, paths: Mapping[Pointer, str], most_bytes: int) -> None:
    """Each is looked for in the clone's store, then at its path. What is in neither, a submission will refuse."""
    store, room = ContentStore(gate.git_dir), most_bytes
    for pointer, path in paths.items():
        for place in filter(None, (_place(pointer), path)):
            if store.has(pointer) or (file := open_plain(work, place)) is None:
                continue
            with file:
                if pointer.size > room and (work / place).lstat().st_size == pointer.size:
                    reason = f"The Git LFS files in {work} are larger than limits.pack_size ({most_bytes:,} bytes)."
                    step = Advice(
                        "Add the large files to .gitignore, or raise the limit:", Command("config edit")
                    )
                    raise GateError("too-large", reason, step)
                room -= pointer.size * store.add(pointer, file)


def _place(pointer: Pointer) -> str:
    return content_path(".git/lfs", pointer.oid)
