"""What became of each test in a change: it may have been edited, moved, renamed or rewritten."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from gatekeeper.flags.changes import Change, Version
from gatekeeper.flags.languages import RUST, language_of
from gatekeeper.flags.suites import Case, read_cases

MOST_BYTES_OF_TESTS = 2_000_000
_RENAME_LIKENESS = 0.6
_REWRITE_LIKENESS = 0.4
_MOST_RENAME_CANDIDATES = 50
_NAME_PART = re.compile(r"[A-Z]?[a-z]{3,}")
_CALLED = re.compile(r"\b(?!assert|expect|to[A-Z]|Error|Fatal|func\b)(\w++)\(")


@dataclass(eq=False)
class Test:
    path: str
    case: Case

    @property
    def label(self) -> str:
        name = self.case.name
        if not name:
            return "the code outside tests"
        # A title is never cut short: half a secret could not be recognised and masked.
        return f'"{name}"' if len(name) <= 120 else "a test"


class Lineage:
    def __init__(self, changes: list[Change]) -> None:
        self.too_large: list[Change] = []
        self.before: list[Test] = []
        self.after: list[Test] = []
        for change in (change for change in changes if language_of(change.path)):
            if any(side.size > MOST_BYTES_OF_TESTS or side.is_unread for side in (change.old, change.new)):
                self.too_large.append(change)
            else:
                self.before += _tests(change.old)
                self.after += _tests(change.new)
        self.successors = _pair(self.before, self.after)
        self.predecessors = {new: old for old, new in self.successors.items()}
        self.deleted = [old for old in self.before if old.case.name and old not in self.successors]
        self.added = [new for new in self.after if new.case.name and new not in self.predecessors]


def _tests(version: Version) -> list[Test]:
    language = language_of(version.path)
    if language is None or not version.exists:
        return []
    outside, *tests = read_cases(version.text, language)
    if not language.files.search(version.path):
        for test in tests:
            outside.assertions += test.assertions
            outside.markers += test.markers
        tests = []
    if language is RUST and "tests/" not in version.path:
        outside.assertions = []  # Rust's tests share their files with the product's own assertions
    return [Test(version.path, case) for case in (outside, *tests)]


def _pair(before: list[Test], after: list[Test]) -> dict[Test, Test]:
    successors: dict[Test, Test] = {}
    free = dict.fromkeys(after)
    for key in (
        lambda test: (test.path, test.case.name, test.case.body),
        lambda test: (test.case.name, test.case.body) if test.case.name else test,
        lambda test: (test.path, test.case.name),
        lambda test: test.case.body if test.case.name else test,
    ):
        waiting = defaultdict(list)
        for test in reversed(free):
            waiting[key(test)].append(test)
        for old in before:
            if old not in successors and (matches := waiting.get(key(old))):
                successors[old] = matches.pop()
                del free[successors[old]]
    for likeness, least in ((_likeness, _RENAME_LIKENESS), (_same_subject, _REWRITE_LIKENESS)):
        taken = set(successors.values())
        gone = [old for old in before if old not in successors]
        successors |= _pair_by_likeness(gone, [new for new in free if new not in taken], likeness, least)
    return successors


def _pair_by_likeness(
    gone: list[Test], fresh: list[Test], likeness: Callable[[Case, Case], float], least: float
) -> dict[Test, Test]:
    successors = {}
    by_name: dict[str, dict[Test, None]] = defaultdict(dict)
    by_path: dict[str, dict[Test, None]] = defaultdict(dict)
    for test in fresh:
        if test.case.name:
            by_name[test.case.name][test] = by_path[test.path][test] = None
    for old in gone:
        groups = (by_name[old.case.name], by_path[old.path]) if old.case.name else ()
        scores = {
            new: likeness(old.case, new.case)
            for group in groups
            for new in islice(group, _MOST_RENAME_CANDIDATES)
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best and scores[best] >= least:
            successors[old] = best
            del by_name[best.case.name][best], by_path[best.path][best]
    return successors


def _likeness(one: Case, other: Case) -> float:
    shared = 2 * (one.words & other.words).total() / max(1, one.words.total() + other.words.total())
    return shared + (0.3 if one.name == other.name else 0)


def _same_subject(one: Case, other: Case) -> float:
    """A test that is written anew keeps words of its name and what it calls, or most of its own words."""
    names = [{part.lower() for part in _NAME_PART.findall(case.name)} - {"test"} for case in (one, other)]
    calls = [set(_CALLED.findall(case.body)) for case in (one, other)]
    shares = (2 * len(a & b) / max(1, len(a) + len(b)) for a, b in (names, calls))
    kept = len(one.words.keys() & other.words.keys()) / max(1, len(one.words))
    return max(sum(shares) / 2, kept * 2 / 3) if other.assertions else 0
