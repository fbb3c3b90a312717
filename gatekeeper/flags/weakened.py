"""`tests-weakened`, for test code: deleted tests, new skip markers and removed assertions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from gatekeeper.flags.changes import Version
from gatekeeper.flags.changeset import Changeset, Step
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.languages import RUST, language_of, leaves_sight
from gatekeeper.flags.runner_settings import narrowed_settings
from gatekeeper.flags.suites import Case, read_cases
from gatekeeper.policy.names import count

CODE = "tests-weakened"
MOST_BYTES_OF_TESTS = 2_000_000
_RENAME_LIKENESS = 0.6
_MOST_RENAME_CANDIDATES = 50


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


def weakened_tests(changeset: Changeset) -> Iterator[Finding]:
    for step in changeset.steps:
        if not step.is_merge:  # what a merge's resolution drops shows in the change as a whole
            yield from _in_test_code(step)
            yield from narrowed_settings(step)


def _in_test_code(step: Step) -> Iterator[Finding]:
    changes = []
    for change in (change for change in step.changes if language_of(change.path)):
        if all(side.size <= MOST_BYTES_OF_TESTS and not side.is_unread for side in (change.old, change.new)):
            changes.append(change)
        else:
            reason = "The file is too large to compare its tests."
            yield Finding(CODE, change.path, None, reason, change.digest(), step.commit)
    before = [test for change in changes for test in _tests(change.old)]
    after = [test for change in changes for test in _tests(change.new)]
    successors = _pair(before, after)
    gained = _gained_assertions(successors, after)
    for old in before:
        new = successors.get(old)
        if new is None and old.case.name:
            reason = f"The test {old.label} is deleted, or no longer where its runner looks."
            yield Finding(CODE, old.path, old.case.line, reason, ["deleted", old.case.name], step.commit)
        elif new and (lost := _lost_assertions(old, new, gained)):
            reason = f"Removes {count(len(lost), 'assertion')} from {new.label}."
            identity = ["assertions", old.case.name, sorted(lost)]
            yield Finding(CODE, new.path, new.case.line, reason, identity, step.commit)
        elif new and new.case.source != old.case.source:
            for reason in _hollowed(old, new):
                yield Finding(CODE, new.path, new.case.line, reason, reason, step.commit)
    moves = {(old.path, new.path) for old, new in successors.items() if old.case.name}
    for source, target in sorted(move for move in moves if leaves_sight(*move)):
        reason = f"Tests are moved here from {source}, and their runner may not look here."
        yield Finding(CODE, target, 1, reason, ["moved", source], step.commit)
    yield from _new_markers(step, successors, before, after)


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
    """What each test became: it may have been edited, moved to another file, or renamed."""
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
    _pair_by_likeness([old for old in before if old not in successors], list(free), successors)
    return successors


def _pair_by_likeness(gone: list[Test], fresh: list[Test], successors: dict[Test, Test]) -> None:
    by_name: dict[str, dict[Test, None]] = defaultdict(dict)
    by_path: dict[str, dict[Test, None]] = defaultdict(dict)
    for test in fresh:
        if test.case.name:
            by_name[test.case.name][test] = by_path[test.path][test] = None
    for old in gone:
        groups = (by_name[old.case.name], by_path[old.path]) if old.case.name else ()
        scores = {
            new: _likeness(old.case, new.case)
            for group in groups
            for new in islice(group, _MOST_RENAME_CANDIDATES)
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best and scores[best] >= _RENAME_LIKENESS:
            successors[old] = best
            del by_name[best.case.name][best], by_path[best.path][best]


def _likeness(one: Case, other: Case) -> float:
    shared = 2 * (one.words & other.words).total() / max(1, one.words.total() + other.words.total())
    return shared + (0.3 if one.name == other.name else 0)


def _gained_assertions(successors: dict[Test, Test], after: list[Test]) -> Counter[str]:
    had = {new: old.case.assertions for old, new in successors.items()}
    gained: Counter[str] = Counter()
    for test in after:
        if test.case.assertions != (before := had.get(test, [])):
            gained.update(Counter(test.case.assertions) - Counter(before))
    return gained


def _lost_assertions(old: Test, new: Test, gained: Counter[str]) -> list[str]:
    """Those that were neither rewritten in place nor moved to another test or a helper."""
    if len(old.case.assertions) <= len(new.case.assertions):
        return []
    was, now = Counter(old.case.assertions), Counter(new.case.assertions)
    moved = (was - now) & gained
    gained.subtract(moved)
    lost = list((was - now - moved).elements())
    return lost[(now - was).total() :]


def _hollowed(old: Test, new: Test) -> Iterator[str]:
    for kind in new.case.evasions() - old.case.evasions():
        yield f"Adds {kind} to {new.label}."
    # With no rows left, the table has more likely moved into a constant.
    if 0 < (rows := new.case.rows()) < (had := old.case.rows()):
        yield f"Removes {count(had - rows, 'case')} from the table of {new.label}."


def _new_markers(
    step: Step, successors: dict[Test, Test], before: list[Test], after: list[Test]
) -> Iterator[Finding]:
    predecessors = {new: old for old, new in successors.items()}
    # The markers at the top of a deleted file excuse the same ones in a new file: it was renamed.
    orphans = [old for old in before if not old.case.name and old not in successors]
    moved = Counter(line for old in orphans for _, line, _ in old.case.markers)
    for test in (test for test in after if test.case.markers):
        if old := predecessors.get(test):
            known = Counter(line for _, line, _ in old.case.markers)
        else:
            known = Counter() if test.case.name else moved
        for marker, line, number in test.case.markers:
            known[line] -= 1
            if known[line] < 0:
                reason = f"Adds {marker}" + (f" to {test.label}." if test.case.name else ".")
                identity = ["marker", test.case.name, line, known[line]]
                yield Finding(CODE, test.path, number, reason, identity, step.commit)
