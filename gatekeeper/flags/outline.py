"""Signals from a change's files rather than its code: `not-shown`, `name-clash` and `large-change`."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from gatekeeper.core.text import from_git
from gatekeeper.flags.changes import SUBMODULE, Change
from gatekeeper.flags.changeset import Changeset, Step
from gatekeeper.flags.flag import Finding
from gatekeeper.policy.names import count
from gatekeeper.repo.binary import is_binary
from gatekeeper.repo.file_kinds import is_code, is_generated

MOST_LINES = 1000
MOST_FILES = 50
_LONGEST_LINE = 5000
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP", re.DOTALL)
_PICTURE_NAMES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_HIDES_TEXT = re.compile("[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*\\\x00-\x1f]|[. ]\Z|\A(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)', re.IGNORECASE
)


def not_shown(step: Step) -> Iterator[Finding]:
    for change in step.edits:
        if change.new.exists and (found := _hidden(change)):
            yield Finding("not-shown", change.path, *found, change.digest())


def _hidden(change: Change) -> tuple[int | None, str] | None:
    new = change.new
    if new.mode == SUBMODULE:
        return None, "The diff shows the submodule's commit, and not what that changes."
    if new.is_unread:
        return None, "The file is too large to show or examine."
    data = new.contents.data(new.id)
    if is_binary(data):
        is_picture = _PICTURE.match(data) and change.path.lower().endswith(_PICTURE_NAMES)
        return None if is_picture else (None, "The file is binary or in UTF-16, so the diff cannot show it.")
    for line in change.added:
        if len(line) > _LONGEST_LINE and not change.path.endswith(".svg"):
            reason = f"A line of {len(line):,} characters is too long to read."
        elif not line.isascii() and is_code(change.path) and _HIDES_TEXT.search(line):
            reason = "Invisible characters can make this line read differently from how it runs."
        else:
            continue
        return new.text.split("\n").index(line) + 1, reason
    return None


def name_clashes(changeset: Changeset, tip: str) -> Iterator[Finding]:
    """Against the branch as it is now, which is what the change will join."""
    changes = changeset.whole.changes
    if not (added := [change.path for change in changes if not change.old.exists]):
        return
    listing = from_git(changeset.git.run("ls-tree", "-r", "-z", "--name-only", tip)).split("\0")[:-1]
    existing = _with_folders(set(listing) - {change.path for change in changes if not change.new.exists})
    spellings = defaultdict(set)
    for name in existing | _with_folders(added):
        spellings[_folded(name)].add(name)
    for path in added:
        for name in sorted(_with_folders([path]) - existing):
            existing.add(name)  # a folder is reported once
            if others := spellings[_folded(name)] - {name}:
                reason = f"{name} and {min(others)} are the same name on macOS and Windows."
            elif _NOT_ON_WINDOWS.search(name.rpartition("/")[2]):
                reason = f"Windows cannot check out the name {name}."
            else:
                continue
            yield Finding("name-clash", path, None, reason, name)
            break


def _with_folders(paths: Iterable[str]) -> set[str]:
    names: set[str] = set()
    for path in paths:
        while path and path not in names:
            names.add(path)
            path = path.rpartition("/")[0]
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).lower()


def large_change(step: Step) -> Iterator[Finding]:
    changes = [change for change in step.edits if not is_generated(change.path)]
    balance: Counter[str] = Counter()  # a line that only moves cancels out
    for change in changes:
        balance.update(change.added)
        balance.subtract(change.removed)
    lines = sum(map(abs, balance.values()))
    if lines > MOST_LINES or len(changes) > MOST_FILES:
        largest = max(changes, key=lambda change: change.added.total())
        reason = f"Changes about {lines:,} lines in {count(len(changes), 'file')}, and adds the most here."
        yield Finding("large-change", largest.path, largest.first_line(), reason, None)
