"""What changed between two commits, file by file and line by line."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gatekeeper.core.git import Git
from gatekeeper.core.text import from_git, to_git
from gatekeeper.flags.contents import Contents
from gatekeeper.flags.source import Source

ABSENT = "000000"
SYMLINK = "120000"
SUBMODULE = "160000"
MODE_LINE = "\0mode "


@dataclass(frozen=True, eq=False)
class Version:
    """A file as one commit has it."""

    contents: Contents
    path: str
    mode: str
    id: str

    @property
    def exists(self) -> bool:
        return self.mode != ABSENT

    @property
    def is_blob(self) -> bool:
        return self.mode not in (ABSENT, SUBMODULE)

    @property
    def size(self) -> int:
        return self.contents.size(self.id) if self.is_blob else 0

    @property
    def text(self) -> str:
        """Empty when there is nothing that can be read: see `is_unread`."""
        return (self.contents.text(self.id) or "") if self.is_blob else ""

    @property
    def is_unread(self) -> bool:
        return self.is_blob and self.contents.text(self.id) is None

    @property
    def is_text(self) -> bool:
        return self.is_blob and not self.is_unread and not self.contents.is_binary(self.id)

    @property
    def is_pointer(self) -> bool:
        return self.is_blob and self.contents.pointer(self.id) is not None

    @cached_property
    def source(self) -> Source:
        return Source(self.path, self.text)

    def lines(self) -> Counter[str]:
        """Its lines, with stand-ins (which start with NUL) for its mode and for content that has none."""
        if not self.exists:
            return Counter()
        lines = Counter(self.text.split("\n") if self.is_text else [f"\0content {self.id}"])
        lines[MODE_LINE + self.mode] = 1
        return lines


@dataclass(frozen=True, eq=False)
class Change:
    """One path. A rename is two changes, so both of its sides are always seen."""

    path: str
    old: Version
    new: Version
    merged: tuple[Version, ...] = ()  # in a merge, the other parents' versions

    @cached_property
    def _lines(self) -> tuple[Counter[str], Counter[str]]:
        # Counting lines takes linear time on any input, and a clean rebase leaves the result as it is.
        old, new = self.old.lines(), self.new.lines()
        for other in self.merged:
            old += other.lines()
        return new - old, old - new

    @property
    def added(self) -> Counter[str]:
        return self._lines[0]

    @property
    def removed(self) -> Counter[str]:
        return self._lines[1]

    @property
    def verb(self) -> str:
        return "Adds" if not self.old.exists else "Changes" if self.new.exists else "Deletes"

    def digest(self) -> str:
        edit = [sorted(self.added.items()), sorted(self.removed.items())]
        return hashlib.sha256(json.dumps(edit).encode()).hexdigest()

    @cached_property
    def edited_lines(self) -> set[int]:
        """The numbers of the new version's lines that are added, or that follow a removal."""
        import pygit2

        patch = pygit2.Patch.create_from(to_git(self.old.text), to_git(self.new.text), context_lines=0)
        return {
            hunk.new_start + offset
            for hunk in patch.hunks
            for offset in (range(hunk.new_lines) if hunk.new_lines else [1])
        }

    def first_line(self) -> int | None:
        """Where the new version first differs from the old."""
        if not self.new.is_text or self.old.id == self.new.id:
            return None
        old, new = self.old.text.split("\n"), self.new.text.split("\n")
        different = (
            number for number, pair in enumerate(zip(old, new, strict=False), 1) if pair[0] != pair[1]
        )
        return next(different, min(len(old), len(new)))


def compare(git: Git, contents: Contents, pairs: Sequence[tuple[str, str]]) -> list[list[Change]]:
    """The changes from each old commit to its new one.

    One git process serves all pairs. It skips equal folders, which libgit2 walks in full for every pair.
    """
    if not pairs:
        return []
    request = "".join(f"{new} {old}\n" for old, new in pairs).encode()
    options = ("--stdin", "--always", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
    fields = iter(from_git(git.run("diff-tree", *options, data=request)).split("\0")[:-1])
    results: list[list[Change]] = []
    for field in fields:
        if not field.startswith(":"):
            results.append([])
            continue
        old_mode, new_mode, old_id, new_id, _ = field[1:].split(" ")
        path = next(fields)
        old, new = Version(contents, path, old_mode, old_id), Version(contents, path, new_mode, new_id)
        results[-1].append(Change(path, old, new))
    return results
