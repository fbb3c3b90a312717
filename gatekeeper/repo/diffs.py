"""Diffs for people. A repository's own attributes cannot hide or reshape them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffFind, DiffOption

from gatekeeper.core.history import History
from gatekeeper.core.text import from_git, storable
from gatekeeper.repo.binary import LARGEST_TEXT, is_binary
from gatekeeper.repo.lfs import ContentStore, read_pointer
from gatekeeper.repo.rebasing import unmarked_conflicts
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import last_seen, list_reviews
from gatekeeper.store.revisions import Revision, get_revision

SUBMODULE, SYMLINK = 0o160000, 0o120000
_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_MARKER = re.compile(r"(<{7}|>{7}) [0-9a-f]{40}")
_NO_NEWLINE = "=<>"
_IN_LFS = "in Git LFS"


@dataclass(frozen=True)
class Line:
    origin: str  # "+", "-", " ", or "\\" for "No newline at end of file"
    old: int | None
    new: int | None
    text: str  # without its newline; a carriage return stays


@dataclass(frozen=True)
class Hunk:
    header: str
    lines: list[Line]


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    status: str  # added, deleted, renamed or modified
    old_mode: int
    new_mode: int
    old_size: int = 0
    new_size: int = 0
    binary: bool = False  # or too large to show
    added: int = 0
    removed: int = 0
    hunks: list[Hunk] = field(default_factory=list)
    note: str = ""  # what of the file is not shown, or not as it is, and why
    conflict: str = ""  # what it is compared with, if it had a conflict without markers
    old_blob: str = ""
    new_blob: str = ""
    new_length: int = 0  # in lines, if it is shown as text

    @property
    def version(self) -> str:
        """The same in two revisions only if the file's diff is."""
        sides = self.old_path, self.old_mode, self.old_blob, self.path, self.new_mode, self.new_blob
        return sha256(ascii(sides).encode()).hexdigest()

    @property
    def remark(self) -> str:
        """What the lines alone do not tell."""
        kinds = {SUBMODULE: "submodule", SYMLINK: "symbolic link"}
        remarks = [kinds[mode] for mode in dict.fromkeys((self.old_mode, self.new_mode)) if mode in kinds]
        if self.old_mode and self.new_mode and self.old_mode != self.new_mode:
            remarks.append(f"mode {self.old_mode:o} to {self.new_mode:o}")
        return ", ".join(filter(None, [*remarks, self.note, self.conflict]))

    def heading(self) -> Iterator[str]:
        """In git's own format."""
        old, new = f"a/{shown_name(self.old_path)}", f"b/{shown_name(self.path)}"
        yield f"diff --git {old} {new}"
        if self.status == "added":
            old = "/dev/null"
            yield f"new file mode {self.new_mode:o}"
        elif self.status == "deleted":
            new = "/dev/null"
            yield f"deleted file mode {self.old_mode:o}"
        elif self.old_mode != self.new_mode:
            yield from (f"old mode {self.old_mode:o}", f"new mode {self.new_mode:o}")
        if self.status == "renamed":
            yield from (f"rename from {shown_name(self.old_path)}", f"rename to {shown_name(self.path)}")
        if self.binary:
            yield from (f"Binary files {old} and {new} differ", f"({self.note})")
        elif self.hunks:
            yield from (f"--- {old}", f"+++ {new}")
        elif self.note:
            yield f"({self.note})"


class Traced(NamedTuple):
    line: int | None  # where it is now, or what stands in its place
    changed: bool
    text: str = ""  # as it was


class _Side(NamedTuple):
    """A file as a checkout has it."""

    content: bytes  # empty for Git LFS content that is too large to show
    size: int
    lfs: str = ""  # what to say of it, if it is a pointer


def shown_name(path: str) -> str:
    """A newline in a file's name must not be able to draw lines of its own."""
    return path.replace("\n", "\\n").replace("\t", "\\t")


def as_patch(files: Sequence[FileDiff]) -> str:
    """For a reviewing agent: the same lines and notes as a person is shown."""
    lines: list[str] = []
    for file in files:
        lines += file.heading()
        for hunk in file.hunks:
            lines.append(f"{hunk.header} ({file.note})" if file.note else hunk.header)
            lines += (line.origin + line.text for line in hunk.lines)
    return "\n".join(lines)


def diff_trees(gate: Gate, old: str, new: str) -> list[FileDiff]:
    """Between two commits or trees."""
    repository = pygit2.Repository(gate.layout.repo)
    before, after = (repository[name].peel(pygit2.Tree) for name in (old, new))
    diff = before.diff_to_tree(after, flags=DiffOption.INCLUDE_TYPECHANGE)
    diff.find_similar(flags=DiffFind.FIND_RENAMES)
    return [_file(repository, delta) for delta in diff.deltas]


def diff_revision(gate: Gate, revision: Revision) -> list[FileDiff]:
    """The change: base to revision."""
    return diff_trees(gate, revision.base, revision.sha)


def diff_since(gate: Gate, earlier: Revision, revision: Revision) -> list[FileDiff]:
    """What differs from an earlier revision, leaving out what the branch brought in meanwhile.

    Where the earlier change conflicts with the new base, this shows the conflict against its resolution.
    """
    replayed = History(gate.git, gate.db.conn).merge(earlier.base, earlier.sha, revision.base)
    files = diff_trees(gate, replayed.tree, revision.sha)
    sides = {"<": "the new base", ">": f"revision {earlier.number}"}  # git names them by commit ids
    for hunk in (hunk for file in files if file.path in (replayed.conflicts or ()) for hunk in file.hunks):
        for position, line in enumerate(hunk.lines):
            if line.origin == "-" and (marker := _MARKER.match(line.text)):
                text = f"{marker[1]} {sides[marker[1][0]]}{line.text[marker.end() :]}"
                hunk.lines[position] = replace(line, text=text)
    settled = _settled(gate, earlier, revision, unmarked_conflicts(gate, replayed))
    return sorted({**{file.path: file for file in files}, **settled}.values(), key=lambda file: file.path)


def _settled(gate: Gate, earlier: Revision, revision: Revision, paths: list[str]) -> dict[str, FileDiff]:
    """With no markers, git just leaves one side in the tree. So each is shown against a side that lost."""
    wanted, settled = set(map(storable, paths)), {}
    sides = {revision.base: "the new base", earlier.sha: f"revision {earlier.number}"}
    for commit, side in sides.items() if paths else ():
        for file in diff_trees(gate, commit, revision.sha):
            if wanted & {file.path, file.old_path}:
                settled[file.path] = replace(file, conflict=f"conflict without markers, shown against {side}")
    return settled


def trace_line(repo: str, earlier: str, later: str, path: str, line: int | None) -> Traced:
    """What has become of a line, or of a whole file, from one commit to another."""
    repository = pygit2.Repository(repo)
    blobs = [content_at(repository, commit, path) or b"" for commit in (earlier, later)]
    sides = [_resolve(repo, blob) for blob in blobs]
    if line is None or any(map(_why_hidden, sides)):
        return Traced(None, blobs[0] != blobs[1])
    old, new = (side.content for side in sides)
    text, shift = _text(b"".join(old.split(b"\n")[line - 1 : line])), 0
    for hunk in pygit2.Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT, context_lines=0).hunks:
        first = hunk.old_start + (not hunk.old_lines)  # an insertion is numbered by the line before it
        if line < first:
            break
        if line < first + hunk.old_lines:
            return Traced(hunk.new_start + min(line - first, max(hunk.new_lines - 1, 0)) or None, True, text)
        shift += hunk.new_lines - hunk.old_lines
    return Traced(line + shift, False, text)


def content_at(repository: pygit2.Repository, commit: str, path: str) -> bytes | None:
    tree = repository[commit].peel(pygit2.Tree)
    found = tree[path] if path in tree else None  # noqa: SIM401 (a tree has no get)
    return found.data if isinstance(found, pygit2.Blob) else None


def read_blob(repo: str, blob: str) -> bytes:
    return _resolve(repo, pygit2.Repository(repo)[blob].read_raw()).content


def new_lines(repo: str, file: FileDiff) -> list[str]:
    """The whole of its new side."""
    return _text(read_blob(repo, file.new_blob)).split("\n")[: file.new_length] if file.new_length else []


def last_reviewed(gate: Gate, ticket: int) -> Revision | None:
    """The revision of this actor's latest review."""
    reviews, no_look = list_reviews(gate, ticket), {"revoke", "dismiss"}
    if last_seen(gate, ticket) is None:  # one can comment on a ticket without having seen its change
        no_look.add("comment")
    own = [review for review in reviews if review.actor == gate.actor and review.kind not in no_look]
    return get_revision(gate, ticket, max(review.revision for review in own)) if own else None


def list_commits(gate: Gate, revision: Revision) -> list[dict[str, str]]:
    """A revision's commits, oldest first. Their messages can land too, so reviewers see them."""
    repository = pygit2.Repository(gate.layout.repo)
    walker = repository.walk(revision.sha, pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.REVERSE)
    walker.hide(revision.base)
    return [
        {
            "commit": str(commit.id),
            "author": _text(commit.author.raw_name),
            "message": _text(commit.raw_message).strip(),
        }
        for commit in walker
    ]


def _file(repository: pygit2.Repository, delta: pygit2.DiffDelta) -> FileDiff:
    before, after = (_content(repository, side) for side in (delta.old_file, delta.new_file))
    old, new, hidden = before.content, after.content, _why_hidden(after) or _why_hidden(before)
    hunks: list[Hunk] = []
    note = f"not shown as text, {before.size:,} to {after.size:,} bytes: {hidden}" if hidden else ""
    if not hidden:
        patch = pygit2.Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC)
        shown = from_git(b"".join(line.raw_content for hunk in patch.hunks for line in hunk.lines))
        if storable(shown) != shown:
            note = "bytes that are not UTF-8 are shown as \\xNN"
        hunks = [Hunk(_header(hunk), list(_lines(hunk))) for hunk in patch.hunks]
    origins = [line.origin for hunk in hunks for line in hunk.lines]
    return FileDiff(
        path=_text(delta.new_file.raw_path),
        old_path=_text(delta.old_file.raw_path),
        status=_STATUS.get(delta.status_char(), "modified"),
        old_mode=int(delta.old_file.mode),
        new_mode=int(delta.new_file.mode),
        old_size=before.size,
        new_size=after.size,
        binary=bool(hidden),
        note="; ".join(filter(None, [_lfs_note(delta, before, after), note])),
        added=origins.count("+"),
        removed=origins.count("-"),
        hunks=hunks,
        old_blob=str(delta.old_file.id),
        new_blob=str(delta.new_file.id),
        new_length=0 if hidden or delta.new_file.mode == SUBMODULE else _length(new),
    )


def _content(repository: pygit2.Repository, side: pygit2.DiffFile) -> _Side:
    if side.mode == SUBMODULE:
        content = f"Subproject commit {side.id}\n".encode()
    else:
        content = repository[side.id].read_raw() if side.mode else b""
    return _Side(content, len(content)) if side.mode == SYMLINK else _resolve(repository.path, content)


def _resolve(repo: str, blob: bytes) -> _Side:
    if not (pointer := read_pointer(blob)):
        return _Side(blob, len(blob))
    if not (store := ContentStore(repo)).has(pointer):
        return _Side(blob, len(blob), "a Git LFS pointer whose content the gate lacks")
    content = store.path(pointer.oid).read_bytes() if pointer.size <= LARGEST_TEXT else b""
    return _Side(content, pointer.size, _IN_LFS)


def _lfs_note(delta: pygit2.DiffDelta, before: _Side, after: _Side) -> str:
    if before.lfs == after.lfs or not (delta.old_file.mode and delta.new_file.mode):
        return before.lfs or after.lfs
    return f"was {before.lfs or 'in git'}, is {after.lfs or 'in git'}"


def _length(content: bytes) -> int:
    return content.count(b"\n") + (content[-1:] not in (b"", b"\n"))


def _why_hidden(side: _Side) -> str:
    """No other encoding is tried: whatever runs the file may read the same bytes as something else."""
    if side.size > LARGEST_TEXT:
        return f"it is over {LARGEST_TEXT // 1_000_000} MB"
    return "it is binary, or in an encoding such as UTF-16" if is_binary(side.content) else ""


def _header(hunk: pygit2.DiffHunk) -> str:
    return f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@"


def _lines(hunk: pygit2.DiffHunk) -> Iterator[Line]:
    for line in hunk.lines:
        if line.origin in _NO_NEWLINE:
            yield Line("\\", None, None, " No newline at end of file")
        else:
            old, new = (number if number > 0 else None for number in (line.old_lineno, line.new_lineno))
            yield Line(line.origin, old, new, _text(line.raw_content.removesuffix(b"\n")))


def _text(data: bytes) -> str:
    return storable(from_git(data))
