"""A revision's Git LFS content. It is in the gate, and verified, before anyone reviews and again before it lands."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gatekeeper.core.git import Git
from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.names import shell_word, some
from gatekeeper.policy.problem import Advice, GateError, Shell
from gatekeeper.repo.filters import LFS, filtered_paths
from gatekeeper.repo.lfs import ContentStore, Pointer, pointers_among
from gatekeeper.store.gate import Gate

_MOST_NAMED = 100


class LfsFile(NamedTuple):
    path: str
    needs: Pointer | None  # None for a pointer that was replaced, or that is only text


def find_lfs_files(gate: Gate, base: str, commit: str, commits: list[str], tip: str) -> set[LfsFile]:
    """In the change as a whole and in each of `commits`, since those may enter history too."""
    versions = list(_versions(gate.git, [f"{commit} {base}", *commits]))
    pointers = pointers_among(gate.git, (blob for _, _, blob in versions))
    found = [(writer, path, pointers[blob]) for writer, path, blob in versions if blob in pointers]
    store = ContentStore(gate.layout.repo)
    lacking = [(writer, path) for writer, path, pointer in found if writer and not store.has(pointer)]
    paths = {path for _, path in lacking}
    trees = {tip, commit, *(writer for writer, _ in lacking)} if lacking else ()
    tracked = {
        path for at in trees for path, name in filtered_paths(gate.git, at, paths).items() if name == LFS
    }
    return {
        LfsFile(path, pointer if writer and (path in tracked or store.has(pointer)) else None)
        for writer, path, pointer in found
    }


def require_content(gate: Gate, files: set[LfsFile], ticket: int | None) -> None:
    """Content that came after the revision would have passed by its flags and its reviewers."""
    store = ContentStore(gate.layout.repo)
    needed = {file.needs: file.path for file in files if file.needs}
    missing = {pointer: path for pointer, path in needed.items() if not store.verify(pointer)}
    if missing and ticket is not None:  # a push from a ticket's clone sends no content
        from gatekeeper.clones.lfs import take

        take(Path(gate.layout.clone(ticket)), gate.git, missing, gate.config.limits.pack_size)
        missing = {pointer: path for pointer, path in missing.items() if not store.has(pointer)}
    if missing:
        paths = one_line(some(sorted(set(missing.values()))))
        reason = f"The Git LFS content of {paths} did not reach the gate, or does not match its pointer."
        oids = sorted(pointer.oid for pointer in missing)
        first = f"the first {_MOST_NAMED}" if len(oids) > _MOST_NAMED else "it"
        step = Advice(
            f"Send {first} from a checkout, then submit again:", _send_command(gate, oids[:_MOST_NAMED])
        )
        raise GateError("lfs-missing", reason, step)


def record_lfs_files(gate: Gate, revision: int, files: set[LfsFile]) -> None:
    """Inside a transaction."""
    if gate.db.execute("INSERT OR IGNORE INTO lfs_scans VALUES (?)", [revision]).rowcount:
        rows = [(revision, storable(file.path), *(file.needs or (None, None))) for file in files]
        gate.db.conn.executemany("INSERT INTO lfs_files VALUES (?, ?, ?, ?)", rows)


def verify_revision(gate: Gate, revision: int) -> None:
    """Afterwards the evidence tells the truth: the revision's needs are known, and no damaged content meets them."""
    query = gate.db.execute
    if not query("SELECT 1 FROM lfs_scans WHERE revision = ?", [revision]).fetchone():
        base, commit, branch = query(
            "SELECT base, sha, branch FROM revisions JOIN tickets ON tickets.id = ticket WHERE revisions.id = ?",
            [revision],
        ).fetchone()
        commits = [sha for (sha,) in query("SELECT sha FROM revision_commits WHERE revision = ?", [revision])]
        files = find_lfs_files(gate, base, commit, commits, gate.tip(branch))
        with gate.transaction():
            record_lfs_files(gate, revision, files)
    needs = query(
        "SELECT DISTINCT oid, size FROM lfs_files WHERE revision = ? AND oid IS NOT NULL", [revision]
    )
    for oid, size in needs.fetchall():
        if not ContentStore(gate.layout.repo).verify(Pointer(oid, size)):
            gate.log.warning("lfs-missing", revision=revision, oid=oid)


def _versions(git: Git, lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each file that these commits change, as (the commit that wrote it, or "" for the old side, path, blob)."""
    options = ("--stdin", "--root", "-r", "-c", "-z", "--raw", "--no-renames", "--no-abbrev")
    question, writer = "".join(f"{line}\n" for line in lines).encode(), ""
    fields = iter(git.text("diff-tree", *options, data=question).split("\0")[:-1])
    for field in fields:
        if not field.startswith(":"):
            writer = field
            continue
        *words, _ = field.lstrip(":").split()  # each side's mode, then each side's blob, the new one last
        path, sides = next(fields), len(words) // 2
        for side in range(sides):
            if words[side].startswith("100"):
                yield writer if side == sides - 1 else "", path, words[sides + side]


def _send_command(gate: Gate, oids: list[str]) -> Shell:
    """It names the server, which an .lfsconfig would otherwise choose. git-lfs reaches a path only as a remote."""
    url = os.environ.get("GATEKEEPER_URL")
    remote = shell_word(f"remote.gate.url={url or gate.layout.repo}")
    server = shell_word(f"lfs.pushurl={url}/info/lfs" if url else f"lfs.pushurl={gate.layout.repo}")
    return Shell(f"git -c {remote} -c {server} lfs push --object-id gate {' '.join(oids)}")
