"""A revision as the detectors see it: the whole change, then each commit of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from gatekeeper.core.git import Git
from gatekeeper.flags.changes import Change, Version, compare
from gatekeeper.flags.contents import Contents, decode
from gatekeeper.flags.lineage import Lineage
from gatekeeper.policy.names import EMPTY_TREE


@dataclass(frozen=True, eq=False)
class Step:
    commit: str | None  # None for the change as a whole
    changes: list[Change]
    replaced: list[Version]  # all that the step's parents had in other forms: where content may come from
    is_merge: bool = False

    @cached_property
    def edits(self) -> list[Change]:
        """The changes, without those that only move a file or change its mode."""
        left = {change.old.id for change in self.changes if not change.new.exists}
        arrived = {change.new.id for change in self.changes if not change.old.exists}
        return [
            change
            for change in self.changes
            if change.old.id != change.new.id
            and (change.old.exists or change.new.id not in left)
            and (change.new.exists or change.old.id not in arrived)
        ]

    @cached_property
    def tests(self) -> Lineage:
        return Lineage(self.changes)


class Changeset:
    def __init__(self, git: Git, *, base: str, commit: str, tip: str) -> None:
        self.git = git
        self.base = base
        self.commit = commit
        self.contents = Contents(git.git_dir)
        listing = git.text("rev-list", "--parents", "--topo-order", commit, f"^{tip}", f"^{base}", "--")
        self.parents = {own: parents for own, *parents in map(str.split, listing.splitlines())}
        self.whole = _step(None, self.compare([(base, commit)]))

    def compare(self, pairs: list[tuple[str, str]]) -> list[list[Change]]:
        return compare(self.git, self.contents, pairs)

    @cached_property
    def steps(self) -> list[Step]:
        """The whole change comes first, so that a finding is reported where the reviewer will look."""
        commits = {
            commit: parents or [self._empty_commit]
            for commit, parents in self.parents.items()
            if (commit, parents) != (self.commit, [self.base])
        }
        results = iter(self.compare([(old, new) for new, parents in commits.items() for old in parents]))
        return [self.whole] + [
            _step(commit, [next(results) for _ in parents]) for commit, parents in commits.items()
        ]

    @cached_property
    def _empty_commit(self) -> str:
        return self.git.commit_tree(EMPTY_TREE, [], "Nothing")

    def messages(self) -> Iterator[tuple[str, str]]:
        for commit in self.parents:
            yield commit, decode(self.contents.data(commit).partition(b"\n\n")[2])

    def authors(self) -> list[str]:
        headers = (decode(self.contents.data(commit).partition(b"\n\n")[0]) for commit in self.parents)
        lines = (line for header in headers for line in header.split("\n"))
        return sorted(
            {line.rpartition(">")[0] for line in lines if line.startswith(("author ", "committer "))}
        )


def _step(commit: str | None, by_parent: list[list[Change]]) -> Step:
    """A merge answers only for files that differ from every parent: the rest it merely brought in."""
    first, *others = by_parent
    theirs = [{change.path: change.old for change in changes} for changes in others]
    own = [
        replace(change, merged=tuple(versions[change.path] for versions in theirs))
        for change in first
        if all(change.path in versions for versions in theirs)
    ]
    replaced = [change.old for changes in by_parent for change in changes if change.old.is_blob]
    return Step(commit, own, replaced, is_merge=bool(others))
