"""What hooks know of Git LFS: where content lies, and which a revision needs. It starts no process."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


def content_path(storage: str, oid: str) -> str:
    """As git-lfs has it, since a client that reaches a repository by its path reads and writes there."""
    return os.path.join(storage, "objects", oid[:2], oid[2:4], oid)


def has_content(storage: str, oid: str, size: int) -> bool:
    path = content_path(storage, oid)
    return os.path.isfile(path) and os.path.getsize(path) == size


def lfs_files(connection: Connection, git_dir: str, revision: int) -> tuple[list[str], dict[str, str]]:
    """The revision's paths in LFS, and the content that the gate lacks, as a path for each digest."""
    rows = connection.execute(
        "SELECT path, oid, size FROM lfs_files WHERE revision = ?", (revision,)
    ).fetchall()
    storage = os.path.join(git_dir, "lfs")
    missing = {oid: path for path, oid, size in rows if oid and not has_content(storage, oid, size)}
    return sorted({row[0] for row in rows}), missing


def may_bring_content(connection: Connection, revision: int) -> bool:
    query = (
        "SELECT 1 FROM lfs_scans WHERE revision = ?1"
        " AND NOT EXISTS (SELECT 1 FROM lfs_files WHERE revision = ?1 AND oid IS NOT NULL)"
    )
    return connection.execute(query, (revision,)).fetchone() is None
