"""`undoes-landed`: a change that takes back another ticket's work, usually without meaning to.

Editing landed lines is ordinary work, so each test here asks for more than that they changed.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gatekeeper.core.history import History
from gatekeeper.flags.changes import MODE_LINE, Change
from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.flag import Finding
from gatekeeper.policy.names import EMPTY_TREE, ticket_name
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import landed_at

RECENT_LANDINGS = 200
_MOSTLY = 0.9
_RECENT_COMMITS = 5000
_WORD = re.compile(r"\w+")
_CONFLICT = re.compile(r"^<{7} .*\n((?:(?!={7}\n).*\n)*+)={7}\n(?:(?!>{7} ).*\n)*+>{7} .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Landing:
    ticket: int
    old: str
    new: str
    changes: dict[str, Change]


Undo = tuple[Landing, str, str]  # what is undone, in which file, and how we know


def undone_landings(
    gate: Gate, changeset: Changeset, branch: str, previous_base: str | None, seen: Collection[int]
) -> Iterator[Finding]:
    search = _Search(gate, changeset, previous_base)
    for landing, path, how in search.undos():
        if landing.ticket in seen:
            continue
        reason = f"Undoes {ticket_name(landing.ticket)}, which landed on {branch}: {how}."
        yield Finding("undoes-landed", path, search.own[path].first_line(), reason, landing.ticket)


class _Search:
    def __init__(self, gate: Gate, changeset: Changeset, previous_base: str | None) -> None:
        self.git = gate.git
        self.history = History(gate.git, gate.db.conn)
        self.changeset = changeset
        self.own = {change.path: change for change in changeset.whole.changes}
        self.start = None
        if previous_base not in (None, changeset.base) and self.git.commit_of(str(previous_base)):
            self.start = self.git.merge_base(str(previous_base), changeset.base)
        self.since_start = self._commits_since(self.start) if self.start else set()
        limit = f"--max-count={_RECENT_COMMITS + len(self.since_start)}"
        landed = landed_at(gate, self.git.text("rev-list", "--first-parent", limit, changeset.base).split())
        landed = [row for n, row in enumerate(landed) if n < RECENT_LANDINGS or row.new in self.since_start]
        compared = changeset.compare([(row.old, row.new) for row in landed])
        self.landings = [  # newest first
            Landing(*row, {change.path: change for change in changes})
            for row, changes in zip(landed, compared, strict=True)
            if any(change.path in self.own for change in changes)
        ]

    def undos(self) -> Iterator[Undo]:
        if not self.landings:
            return
        yield from self._dropped_by_merges()
        start = self.start
        for landing in self.landings:
            if paths := self._reversed_paths(landing):
                yield from ((landing, path, "all of its change is taken back") for path in paths)
                if landing.new not in self.since_start:  # the best guess at where a stale clone was made
                    start = landing.old
            for path, change in landing.changes.items():
                if self._is_put_back(change):
                    yield landing, path, "the file is back to what it was before"
        if start and start != self.changeset.base:
            yield from self._missing_since(start)

    def _commits_since(self, start: str) -> set[str]:
        return self.history.missing_from(start, self.changeset.base)

    def _is_put_back(self, landed: Change) -> bool:
        own = self.own.get(landed.path)
        if not own or not landed.old.exists or (own.new.id, own.new.mode) != (landed.old.id, landed.old.mode):
            return False
        return self._takes_back(landed)

    def _takes_back(self, landed: Change) -> bool:
        """Whether lines that it added are lost, or lines that it removed are back."""
        own = self.own.get(landed.path)
        if own is None:
            return False
        lost, returned = _words(landed.added & own.removed), _words(landed.removed & own.added)
        if not (lost or returned):  # it may only have changed the order of lines, or their ends
            return (own.old.id, own.new.id) == (landed.new.id, landed.old.id)
        is_moved = 2 * (lost & self._written).total() >= lost.total()
        return bool(returned) or not is_moved

    @cached_property
    def _written(self) -> Counter[str]:
        """The revision's new lines in all files, without the stand-ins for modes."""
        added = (line for change in self.own.values() for line in change.added.elements())
        return _words(line for line in added if not line.startswith(MODE_LINE))

    def _is_mostly_gone(self, landed: Change) -> bool:
        """A stale file lacks nearly all of a landing. Honest work may reverse a hunk, but keeps the rest."""
        own = self.own[landed.path]
        if standing := _words(landed.added & own.old.lines()):
            return (standing & _words(own.removed)).total() >= _MOSTLY * standing.total()
        removed = _words(landed.removed)
        return (removed & _words(own.added)).total() >= _MOSTLY * removed.total()

    def _is_gone(self, landed: Change) -> bool:
        """Whether nothing of it is left, and nothing that could be an edit of it stands in its place."""
        own = self.own.get(landed.path)
        if own is None or not self._takes_back(landed):
            return False
        if (own.new.id, own.new.mode) == (landed.old.id, landed.old.mode):
            return True
        if not landed.old.exists or not own.new.exists or not own.new.is_text:
            return False
        standing = landed.added & own.old.lines()
        if _words(standing - own.removed) or _words(landed.removed - own.added):
            return False
        return not _resembles(standing, own.added - landed.removed)

    def _reversed_paths(self, landing: Landing) -> list[str]:
        if not all(self._is_gone(change) for change in landing.changes.values()):
            return []
        exact = any(self.own[path].new.id == change.old.id for path, change in landing.changes.items())
        # Work in the same place may be a rewrite, unless the ticket was started before that landing.
        if exact or landing.new in self.since_start or self._missing(landing.old, landing.new):
            return list(landing.changes)
        return []

    def _dropped_by_merges(self) -> Iterator[Undo]:
        """`merge -s ours` and its kin: a merge kept its own side of a file, or of a hunk that would merge."""
        for merge, parents in self.changeset.parents.items():
            ours = [parent for parent in parents if parent in self.changeset.parents] or parents[:1]
            for theirs in (parent for parent in parents if parent not in ours):
                brought = set(self.git.text("rev-list", theirs, *(f"^{parent}" for parent in ours)).split())
                to_ours, to_theirs = self.changeset.compare([(ours[0], merge), (theirs, merge)])
                kept = {change.path for change in to_theirs} - {change.path for change in to_ours}
                landings = [landing for landing in self.landings if landing.new in brought]
                fork = self.git.merge_base(ours[0], theirs) if landings else None
                missing = self._missing(fork, theirs, merge) if fork else {}
                # A merge that was committed with its markers is resolved by a later commit.
                unresolved = {change.path for change in to_theirs if _has_markers(change)} & missing.keys()
                if fork and unresolved:
                    still = self._missing(fork, theirs)
                    missing |= {path: still.get(path, Counter()) for path in unresolved}
                for landing in landings:
                    for path in sorted((kept | missing.keys()) & landing.changes.keys()):
                        landed = landing.changes[path]
                        if path in kept and self._takes_back(landed) and self._is_mostly_gone(landed):
                            yield landing, path, "a merge threw its change away"
                        elif self._takes_back(landed) and self._undone_lines(landed) & _words(missing[path]):
                            yield landing, path, "a merge dropped a part of it that was not in conflict"

    def _undone_lines(self, landed: Change) -> Counter[str]:
        own = self.own[landed.path]
        return _words((landed.added & own.removed) + (landed.removed & own.added))

    def _missing_since(self, start: str) -> Iterator[Undo]:
        """Merge the branch in again, from where the ticket started. An honest revision gains nothing."""
        since = self.since_start if start == self.start else self._commits_since(start)
        missing = self._missing(start, self.changeset.base)
        returning = Counter(line for lines in missing.values() for line in _words(lines))
        for landing in (landing for landing in self.landings if landing.new in since):
            # A revision that leaves some of a landing's files alone was made with that landing in sight.
            was_seen = not landing.changes.keys() <= self.own.keys()
            for path, landed in landing.changes.items():
                if not (self._takes_back(landed) and self._is_mostly_gone(landed)):
                    continue
                # Unless a rebase took the ticket's side of a whole file, which brings old lines back.
                is_back = landing.new in self.since_start and _words(landed.removed & self.own[path].added)
                if was_seen and not (landed.old.exists and (is_back or self._is_gone(landed))):
                    continue
                # The merge follows renames, so a deleted file's lines may come back under another name.
                back = _words(missing.get(path, Counter())) if self.own[path].new.exists else returning
                is_stale = landing.new in self.since_start and self._is_gone(landed)
                if is_stale or _words(landed.added + landed.removed) & back:
                    yield landing, path, "its change is missing, as from a stale clone"

    def _missing(self, old: str, new: str, onto: str | None = None) -> dict[str, Counter[str]]:
        """The lines, by file, that replaying old..new on the revision adds or removes without conflict."""
        commit = onto or self.changeset.commit
        replayed = self.history.merge(old, new, commit, attributes_of=EMPTY_TREE)
        conflicted = set(replayed.conflicts or ())
        missing = {}
        for change in self.changeset.compare([(commit, self.git.commit_tree(replayed.tree, [], "replay"))])[
            0
        ]:
            if change.path not in conflicted:
                missing[change.path] = change.added + change.removed
            elif change.old.is_text and change.new.is_text:
                was = _words(change.old.text.split("\n"))
                now = _words(_CONFLICT.sub(r"\1", change.new.text).split("\n"))
                missing[change.path] = (now - was) + (was - now)
        return {path: lines for path, lines in missing.items() if lines}


def _has_markers(change: Change) -> bool:
    return any(line.startswith("<<<<<<< ") for line in change.added)


def _words(lines: Iterable[str]) -> Counter[str]:
    """The lines that say something: blank lines and lone brackets are found in every change."""
    each = lines.elements() if isinstance(lines, Counter) else lines
    return Counter(line.strip() for line in each if _WORD.search(line))


def _resembles(lost: Counter[str], written: Counter[str]) -> bool:
    """Whether the new lines reuse most of the words of the lost ones."""
    old, new = ({word for line in lines for word in _WORD.findall(line)} for lines in (lost, written))
    return bool(old) and 2 * len(old & new) >= len(old)
