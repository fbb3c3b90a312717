"""Signals about a change's tests: `tests-changed`, `no-tests`, and `stub` for new tests that check nothing."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from gatekeeper.flags.changes import Change
from gatekeeper.flags.changeset import Changeset, Step
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.languages import language_of
from gatekeeper.flags.lineage import Test
from gatekeeper.flags.source import Source, compact
from gatekeeper.repo.file_kinds import is_code, is_generated, is_source, is_test

CODE = "tests-changed"
Lines = list[tuple[int, str]]  # numbered

_IMPORTS = re.compile(
    r"^[ \t]*+(?:(?:from [\w.]++ )?import(?: type)? *+(?:\([^)]*+|\{[^}]*+)?|use \w++::[\w\s:{},*]*+|package )"
    r"[^\n;]*+;?",
    re.MULTILINE,
)
_DIVERTS = re.compile(r"\s*+(?:@|(?:if|try|with|continue|break|return|for|while|setTimeout)\b)")
_ASSIGNS = re.compile(r"\s*+(?:let |const |var )?(?:mut )?([\w.]++)(?:\[[^\]]*+\])? [-+*/]?= ")
_ALTERS = re.compile(r"del |(\w++)(?:\.(?:clear|pop|remove)\(| = |\[)")
_SNAPSHOT_HEADING = re.compile(r"exports\[|# name: ")
_ALWAYS_SKIPS = re.compile(
    r"(?:mark\.skip|\Askip|unittest\.skip|xfail|(?:it|test)\.(?:skip|todo)|\Axit|ignore|Disabled)\Z"
)
_CALL = re.compile(
    r"\b(?!expect\(|assert!?\(|assertTrue\(|to[A-Z]|func\b|function\b|async\b)\w++[!(<]|\bawait\b"
)


def changed_tests(changeset: Changeset) -> Iterator[Finding]:
    step = changeset.whole
    tests = step.tests
    old_sources = {change.path: change.old.source for change in step.changes}
    new_sources = {change.path: change.new.source for change in step.changes}
    before, after = _Files(tests.before, old_sources), _Files(tests.after, new_sources)
    for old, new in tests.successors.items():
        # Outside its tests, a file of Rust is the product.
        if old.case.source[0] != new.case.source[0] and (new.case.name or is_test(new.path)):
            yield from _edit(old, new, before.lines(old), after.lines(new))
    for change in step.edits:
        if is_test(change.path) and change.old.exists and not language_of(change.path):
            yield from _edited_data(change)
    yield from _dropped(changeset)


class _Files:
    def __init__(self, tests: list[Test], sources: dict[str, Source]) -> None:
        self._sources = sources
        self._lines: dict[str, list[str]] = {}
        self._tests = defaultdict(list)
        for test in tests:
            self._tests[test.path].append(test.case)

    def lines(self, test: Test) -> Lines:
        """Without comments, imports and blank lines."""
        if test.path not in self._lines:
            text = _IMPORTS.sub(
                lambda match: "\n" * match[0].count("\n"), self._sources[test.path].uncommented
            )
            self._lines[test.path] = ["", *text.split("\n")]
        lines, case = self._lines[test.path], test.case
        others = () if case.name else (other for other in self._tests[test.path] if other.name)
        taken = {number for other in others for number in range(other.first_line, other.last_line + 1)}
        numbers = range(case.first_line, case.last_line + 1)
        return [
            (number, lines[number]) for number in numbers if lines[number].strip() and number not in taken
        ]


def _edit(old: Test, new: Test, before: Lines, after: Lines) -> Iterator[Finding]:
    if old.case.name != new.case.name:
        before = [(number, line.replace(old.case.name, new.case.name, 1)) for number, line in before]
    was, now = ([compact(line) for _, line in lines] for lines in (before, after))
    if compact(" ".join(line for _, line in before)) == compact(" ".join(line for _, line in after)):
        return
    had, has = Counter(was), Counter(now)
    removed, added = had - has, has - had
    fresh = [line for line, text in zip(after, now, strict=True) if text in added]
    if _means_something(removed, "".join(now)):
        lost = Counter(old.case.assertions) - Counter(new.case.assertions)
        if old.case.name != new.case.name:
            reason = f"Replaces the test {old.label} with {new.label}."
        elif not new.case.name:
            reason = "Changes a helper, fixture or table that tests use."
        elif lost:
            reason = f"Changes an assertion of {new.label}."
        else:
            reason = f"Changes what {new.label} is given or expects."
        gained = set(new.case.assertions) - set(old.case.assertions)
        fresh.sort(
            key=lambda line: (
                not (lost and any(text in "".join(line[1].split()).replace("'", '"') for text in gained))
            )
        )
    elif len(new.case.markers) > len(old.case.markers):
        return  # a flag says so
    elif new.case.name and len(new.case.assertions) <= len(old.case.assertions):
        fresh = [line for line in fresh if _interferes(line[1], old)]
        if not fresh:
            return
        reason = f"Adds a step to {new.label} that can change what it checks."
    elif not new.case.name and (fresh := [line for line in fresh if _alters_shared(line[1], old)]):
        reason = "Alters or removes something that existing tests use."
    else:
        return
    line = fresh[0][0] if fresh else _first_difference(was, now, after)
    yield Finding(CODE, new.path, line, reason, [old.case.name, sorted(removed), sorted(added)])


def _means_something(removed: Counter[str], now: str) -> bool:
    """Brackets move when a line is wrapped, and a test's parameters grow when it needs a fixture."""
    return any(
        line.strip("(){}[]") and not (line.startswith("deftest") and line[:-2] in now) for line in removed
    )


def _first_difference(was: list[str], now: list[str], after: Lines) -> int:
    different = (line[0] for line, one, other in zip(after, was, now, strict=False) if one != other)
    return next(different, after[-1][0] if after else 1)


def _interferes(line: str, old: Test) -> bool:
    assigned = _ASSIGNS.match(line)
    return bool(_DIVERTS.match(line) or (assigned and assigned[1].partition(".")[0] in old.case.words))


def _alters_shared(line: str, old: Test) -> bool:
    altered = _ALTERS.match(line)
    return bool(altered and (not altered[1] or f"\n{altered[1]} = " in old.case.source[1]))


def _edited_data(change: Change) -> Iterator[Finding]:
    """A file whose tests cannot be told apart: a snapshot, a fixture, or a language that is not known."""
    if is_generated(change.path) or change.path.endswith((".md", ".gitignore")):
        return
    removed = Counter(map(str.strip, change.removed.elements())) - Counter(
        map(str.strip, change.added.elements())
    )
    is_new_test = is_code(change.path) or any(map(_SNAPSHOT_HEADING.match, change.added))
    if any(removed) or not is_new_test:
        what = (
            "existing tests or their helpers" if is_code(change.path) else "a snapshot or data that tests use"
        )
        yield Finding(CODE, change.path, change.first_line(), f"{change.verb} {what}.", change.digest())


def _dropped(changeset: Changeset) -> Iterator[Finding]:
    """A test that was written and then taken out again may have been one that failed."""
    whole = changeset.whole.tests
    known = {test.case.name for test in (*whole.before, *whole.after)}
    for step in changeset.steps[1:]:
        for test in () if step.is_merge else step.tests.deleted:
            if test.case.name not in known:
                reason = f"The test {test.label} was written and then dropped."
                yield Finding(CODE, test.path, None, reason, ["dropped", test.case.name], step.commit)


def hollow_tests(step: Step) -> Iterator[Finding]:
    for test in step.tests.added:
        if any(_ALWAYS_SKIPS.search(marker) for marker, _, _ in test.case.markers):
            reason = f"The new test {test.label} is skipped or expected to fail."
        elif not test.case.assertions and not _CALL.search(test.case.body):
            reason = f"The new test {test.label} checks nothing."
        else:
            continue
        yield Finding("stub", test.path, test.case.line, reason, ["test", test.case.name])


def untested(step: Step) -> Iterator[Finding]:
    if any(is_test(change.path) and change.new.exists for change in step.edits) or step.tests.added:
        return
    if any(old.case.body != new.case.body for old, new in step.tests.successors.items()):
        return
    sources = [change for change in step.edits if is_source(change.path) and change.new.exists]
    for change in sorted(sources, key=lambda change: -change.added.total()):
        if compact(change.old.source.uncommented) != compact(change.new.source.uncommented):
            reason = "The code changes, and no test does."
            yield Finding("no-tests", change.path, change.first_line(), reason, None)
            return
