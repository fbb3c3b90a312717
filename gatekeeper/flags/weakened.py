"""`tests-weakened`, for test code: deleted tests, new skip markers and removed assertions."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.languages import leaves_sight
from gatekeeper.flags.lineage import Lineage, Test
from gatekeeper.flags.runner_settings import narrowed_settings
from gatekeeper.policy.names import count

CODE = "tests-weakened"
_STOPS_OTHERS = re.compile(r"only|\Af(?:it|describe)\Z|[eE]xit|retryTimes")
_HEADS_A_BLOCK = re.compile(r"\s*+(?:@|#\[|x?describe|suite|context|test\.describe)")
_DEFINED = re.compile(r"^(?:(?:async )?(?:def|func|function|fn) +(\w+)|(?:const )?(\w+) *=)", re.MULTILINE)
_RUNS_UNASKED = re.compile(r"autouse|\b(?:pytest\w*|TestMain|init|set_?[uU]p\w*|tear_?[dD]own\w*)(?: *=|\()")
_MOST_BLOCKS_READ = 50


def weakened_tests(changeset: Changeset) -> Iterator[Finding]:
    """Only the change as a whole counts: what one of its commits does and another undoes weakens nothing."""
    tests = changeset.whole.tests
    for change in tests.too_large:
        yield Finding(CODE, change.path, None, "The file is too large to compare its tests.", change.digest())
    gained = _gained_assertions(tests.successors, tests.after)
    growth = _assertions_by_file(tests.after)
    growth.subtract(_assertions_by_file(tests.before))
    for old in tests.before:
        new = tests.successors.get(old)
        if new is None and old.case.name:
            reason = f"The test {old.label} is deleted, or no longer where its runner looks."
            yield Finding(CODE, old.path, old.case.line, reason, ["deleted", old.case.name])
        elif new and (lost := _lost_assertions(old, new, gained, growth[new.path] > 0)):
            reason = f"Removes {count(len(lost), 'assertion')} from {new.label}."
            yield Finding(CODE, new.path, new.case.line, reason, ["assertions", old.case.name, sorted(lost)])
        elif new and new.case.name and new.case.source != old.case.source:
            for reason in _hollowed(old, new):
                yield Finding(CODE, new.path, new.case.line, reason, reason)
    moves = {(old.path, new.path) for old, new in tests.successors.items() if old.case.name}
    for source, target in sorted(move for move in moves if leaves_sight(*move)):
        reason = f"Tests are moved here from {source}, and their runner may not look here."
        yield Finding(CODE, target, 1, reason, ["moved", source])
    yield from _new_markers(tests)
    yield from narrowed_settings(changeset.whole)


def _assertions_by_file(tests: list[Test]) -> Counter[str]:
    return Counter(test.path for test in tests for _ in test.case.assertions)


def _gained_assertions(successors: dict[Test, Test], after: list[Test]) -> Counter[str]:
    had = {new: old.case.assertions for old, new in successors.items()}
    gained: Counter[str] = Counter()
    for test in after:
        if test.case.assertions != (before := had.get(test, [])):
            gained.update(Counter(test.case.assertions) - Counter(before))
    return gained


def _lost_assertions(old: Test, new: Test, gained: Counter[str], file_gains: bool) -> list[str]:
    """Those that were neither rewritten in place nor moved to another test or a helper."""
    if len(old.case.assertions) <= len(new.case.assertions):
        return []
    was, now = Counter(old.case.assertions), Counter(new.case.assertions)
    if file_gains and now - was:  # written anew, with more checked around it: a signal says so
        return []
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


def _new_markers(tests: Lineage) -> Iterator[Finding]:
    # The markers at the top of a deleted file excuse the same ones in a new file: it was renamed.
    orphans = [old for old in tests.before if not old.case.name and old not in tests.successors]
    moved = Counter(line for old in orphans for _, line, _ in old.case.markers)
    by_path = defaultdict(list)
    for test in (test for test in tests.after if test.case.name):
        by_path[test.path].append(test)
    for test in (test for test in tests.after if test.case.markers):
        if old := tests.predecessors.get(test):
            known = Counter(line for _, line, _ in old.case.markers)
        else:
            known = Counter() if test.case.name else moved
        for index, (marker, line, number) in enumerate(test.case.markers):
            known[line] -= 1
            if known[line] >= 0:
                continue
            may_be_harmless = index < _MOST_BLOCKS_READ and not _STOPS_OTHERS.search(marker)
            if not (may_be_harmless and _spares_old_tests(tests, test, number, by_path[test.path])):
                reason = f"Adds {marker}" + (f" to {test.label}." if test.case.name else ".")
                yield Finding(CODE, test.path, number, reason, ["marker", test.case.name, line, known[line]])


def _spares_old_tests(tests: Lineage, owner: Test, line: int, in_file: list[Test]) -> bool:
    """Whether the marker on this line bears only on tests that the same change adds."""
    if owner.case.name:
        return owner not in tests.predecessors
    old = [test for test in in_file if test in tests.predecessors]
    if in_file and not old:
        return True
    code = owner.case.source[1]
    first, last, block = _block(code.split("\n"), line)
    if _RUNS_UNASKED.search(block) or block.count("(") != block.count(")"):
        return False
    if inside := [test for test in in_file if first <= test.case.line <= last]:
        return not any(test in tests.predecessors for test in inside)
    if not (defined := _DEFINED.search(block)) or "importorskip" in block.partition("\n")[0]:
        return False
    # A helper or a named condition: every use of it must be in a new test.
    uses = re.compile(rf"\b{defined[1] or defined[2]}\b").findall
    by_new = sum(len(uses(test.case.source[1])) for test in in_file if test not in tests.predecessors)
    return 0 < by_new == len(uses(code)) - len(uses(block))


def _block(lines: list[str], number: int) -> tuple[int, int, str]:
    """The class or group that the line heads, or else the outermost definition that holds it."""
    first = number - 1
    if not _HEADS_A_BLOCK.match(lines[first]):
        while first and (not lines[first][:1].strip(")") or lines[first][0].isspace()):
            first -= 1
    while first and lines[first - 1].lstrip().startswith("@"):
        first -= 1
    indent = len(lines[first]) - len(lines[first].lstrip())
    end, head = len(lines), lines[first].strip()
    for index in range(first + 1, len(lines)):
        start = lines[index][: indent + 1].strip()
        if start and start[0] not in ")]}":
            if not head.startswith(("@", "#[")):
                end = index
                break
            head = lines[index].strip()
    return first + 1, end, "\n".join(lines[first:end])
