"""Git LFS content to and from another repository, by git-lfs with the user's settings and credentials.

The server follows from the repository's address, or from `server`. No .lfsconfig has a say.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gatekeeper.core.git import Git, failure_cause
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import count
from gatekeeper.repo.lfs import (
    ContentStore,
    Pointer,
    lfs_program,
    start_empty_repository,
)
from gatekeeper.repo.remote_git import talk
from gatekeeper.sandbox.home import config_value

_AT_ONCE = 100  # keeps a command line short enough for every system
_OWN_SETTINGS = (
    "storage = lfs\nfetchinclude =\nfetchexclude =\nfetchrecentalways = false\nlocksverify = false\n"
)
_NO_PROGRAM = "git-lfs is not installed."


@dataclass(frozen=True)
class LfsRemote:
    """Each transfer returns why it failed, if it did."""

    store: ContentStore
    url: str
    server: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    progress: Progress = SILENT

    def download(self, pointers: Iterable[Pointer]) -> str | None:
        """Whatever could be had is kept."""
        if not (wanted := {pointer for pointer in pointers if not self.store.has(pointer)}):
            return None
        if not lfs_program():
            return _NO_PROGRAM
        self.progress.doing(f"Fetching {count(len(wanted), 'Git LFS file')}")
        with self.store.scratch() as folder:
            self._start(folder)
            Git(str(folder)).run(
                "fast-import", "--quiet", data=_commit_of(wanted)
            )  # git-lfs fetches by commit
            failure = self._run(folder, "fetch", "origin", "refs/heads/wanted")
            arrived = [self.store.copy_from(ContentStore(folder), pointer) for pointer in wanted]
        return None if all(arrived) else failure or "What arrived does not match its digest."

    def upload(self, pointers: Iterable[Pointer]) -> str | None:
        """The store must have them all."""
        if not (wanted := sorted(set(pointers))):
            return None
        if not lfs_program():
            return _NO_PROGRAM
        self.progress.doing(f"Sending {count(len(wanted), 'Git LFS file')}")
        with self.store.lending(wanted) as folder:
            self._start(folder)
            for start in range(0, len(wanted), _AT_ONCE):
                oids = [pointer.oid for pointer in wanted[start : start + _AT_ONCE]]
                if failure := self._run(folder, "push", "--object-id", "origin", *oids):
                    return failure
        return None

    def _start(self, folder: Path) -> None:
        server = f"url = {config_value(self.server)}\n" if self.server else ""
        config = f'[remote "origin"]\nurl = {config_value(self.url)}\n[lfs]\n{_OWN_SETTINGS}{server}'
        start_empty_repository(folder, config)

    def _run(self, folder: Path, *args: str) -> str | None:
        env = {**self.env, "GIT_LFS_FORCE_PROGRESS": "1"}  # the meter shows that the other side is alive
        reply = talk(["-C", str(folder), "--git-dir", str(folder), "lfs", *args], self.progress, env)
        lines = f"{reply.output}\n{reply.errors}".splitlines()
        said = "\n".join(
            line for line in lines if " LFS objects: " not in line and not line.startswith("fetch: ")
        )
        return one_line(failure_cause(redact(said))) if reply.status else None


def _commit_of(pointers: set[Pointer]) -> bytes:
    files = (
        b"M 100644 inline %d\ndata %d\n%s" % (n, len(one.text()), one.text())
        for n, one in enumerate(pointers)
    )
    return b"commit refs/heads/wanted\ncommitter gatekeeper <> 0 +0000\ndata 0\n" + b"".join(files)
