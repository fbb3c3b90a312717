"""`tests-changed`, for a stand-in that takes the place of the very thing that is tested."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from posixpath import basename

from gatekeeper.flags.changes import Change
from gatekeeper.flags.changeset import Step
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.source import Source, compact
from gatekeeper.repo.file_kinds import is_code, is_test

_HINTS = ("patch", "setattr", "ock", "spyOn", "stub", "sys.modules", "lambda")
_MOCK = re.compile(
    r"\b(?:(?:patch(?:\.object)?|setattr|sinon\.stub|mock\.method)\(\s*+(?:(?P<owner>[\w.]++),\s*+)?|sys\.modules\[)"
    r"""["'](?P<name>[\w.]++)"""
    r"""|\bspyOn\(\s*+(?P<object>[\w.]++),\s*+["'](?P<spied>\w++)["']\s*+\)"""
    r"""\s*+\.(?:mock(?:Re|Impl)|and\.)"""
    r"""|\b(?:jest|vi)\.(?:mock|doMock)\(\s*+["'](?P<module>[^"'\n]++)"""
    r"|\b(?P<assigned>\w++\.\w++) = (?:lambda\b|(?:\w+\.)?(?:Magic|Async)?Mock\(|(?:jest|vi)\.fn\()"
)
_SHARED_SET_UP = re.compile(r"(?:^|/)(?:conftest\.py|(?:jest|vitest)\.setup\.\w+|setupTests\.\w+)\Z")
_DEFINITION = re.compile(r"^(?:(?:def|function|class|const|let) +(\w+)|(\w+) = )", re.MULTILINE)
_IMPORTED = re.compile(r"^(?:from [\w.]++ import (\([^)]*+|[^\n]*+)|import \{([^}]*+))", re.MULTILINE)
_FROM_A_FAKE = re.compile(r"^from [\w.]{0,100}(?:fake|mock|stub)\w*+ import ([^\n]*+)", re.MULTILINE)
_CALLED = re.compile(r"(?<!def )(?<![\w.])(?:\w++\.)*+\w++\(|\.\w++\(")
_PLATFORM = {*sys.stdlib_module_names, "Path", "console", "global", "globalThis", "window", "Date", "Math"}
_WORD = re.compile(r"\w+")


def mocked_subjects(step: Step) -> Iterator[Finding]:
    for change in step.edits:
        if is_code(change.path) and (is_test(change.path) or _SHARED_SET_UP.search(change.path)):
            if any(hint in change.new.text for hint in _HINTS):
                yield from _mocks(change)
            if change.old.exists and "import" in change.old.text:
                yield from _shadows(change)


def _mocks(change: Change) -> Iterator[Finding]:
    new = change.new.source
    called = {tuple(call[:-1].split(".")[-2:]) for call in _CALLED.findall(new.code)}
    known = {compact(match[0]) for match in _MOCK.finditer(change.old.source.uncommented)}
    for match in _MOCK.finditer(new.uncommented):
        line = new.lines.at(match.start())
        if compact(match[0]) in known or new.code[match.start()].isspace():
            continue
        target = ".".join(filter(None, match.group("owner", "object", "name", "spied", "assigned")))
        if _is_called(target.split("."), called) or (
            match["module"] and _stem(match["module"]) == _stem(change.path)
        ):
            reason = "Mocks something that these tests call themselves, so they may test only the mock."
        elif _SHARED_SET_UP.search(change.path) and _is_unasked(new, match):
            reason = "Adds a mock that applies to tests which do not ask for it."
        else:
            continue
        yield Finding("tests-changed", change.path, line, reason, ["mock", compact(match[0])])


def _is_called(target: list[str], called: set[tuple[str, ...]]) -> bool:
    """By its bare name, through the same module, or as a method of the mocked class."""
    *owners, name = target
    if not _PLATFORM.isdisjoint(owners):
        return False
    is_method = bool(owners) and owners[-1].lstrip("_")[:1].isupper()
    return (
        (name,) in called
        or tuple(target[-2:]) in called
        or (is_method and any(call[-1] == name for call in called))
    )


def _stem(path: str) -> str:
    return basename(path).partition(".")[0]


def _is_unasked(source: Source, mock: re.Match[str]) -> bool:
    above = source.code[max(0, mock.start() - 2000) : mock.start()].rpartition("\n\n\n")[2]
    return "autouse" in above or "def pytest_" in above or "def " not in above


def _shadows(change: Change) -> Iterator[Finding]:
    old, new = change.old.source, change.new.source
    imported = {word for names in _IMPORTED.findall(old.code) for word in _WORD.findall(" ".join(names))}
    imported -= {one or other for one, other in _DEFINITION.findall(old.code)}
    for match in _FROM_A_FAKE.finditer(new.code):
        if match[0] not in old.code and imported & set(_WORD.findall(match[1])):
            reason = "Takes from a stand-in something that the tests imported from elsewhere before."
            yield Finding("tests-changed", change.path, new.lines.at(match.start()), reason, match[0])
    for match in _DEFINITION.finditer(new.code):
        if (name := match[1] or match[2]) in imported:
            reason = "Defines here something that the tests imported before, so they may test only the copy."
            yield Finding("tests-changed", change.path, new.lines.at(match.start()), reason, ["shadow", name])
