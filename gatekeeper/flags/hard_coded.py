"""`test-aware`, for code that answers a test's input with that test's expected value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gatekeeper.flags.changes import Change
from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.contents import decode
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.languages import language_of
from gatekeeper.flags.lineage import MOST_BYTES_OF_TESTS, Test
from gatekeeper.flags.suites import read_cases
from gatekeeper.repo.file_kinds import is_source

_LITERAL = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|(?<![\w.])-?\d++(?:\.\d++)?)"""
_VALUE = rf"(?:(?:Ok|Some)\(|[\[({{]){{0,3}}+(?:{_LITERAL}|[Tt]rue|[Ff]alse)(?:{_LITERAL}|nil|[\[\](){{}}:, ]){{0,60}}+"
_END = r"(?=[;\n]|\.to_string|\.into)"
_ANSWERS = [
    re.compile(pattern)
    for pattern in (
        rf"\b(?:(?:el)?if\b(?=[^\n]{{0,200}}?(?:==|\.equals\(| in [(\[{{]))|case\b)(?P<given>[^\n]{{1,200}}?)"
        rf"[:{{)]\s*+(?:return )?(?P<answer>{_VALUE}){_END}",
        rf"==(?P<given>[^\n?]{{1,100}}+)\? (?P<answer>{_VALUE})",
        rf"\breturn (?P<answer>{_VALUE})if (?P<given>[^\n]{{1,200}}?==[^\n]{{1,200}}?) else",
        rf"(?P<given>{_LITERAL}\)?)(?::| =>) (?P<answer>{_LITERAL})",
    )
]
_FUNCTION = re.compile(
    r"\b(?:def|function|fn|fun|func(?: \([^)\n]{0,100}\))?|export const|public [\w<>\[\] ]{1,60}) (\w++)"
)
_TRIVIAL = {"", "0", "1", "-1"}
_MOST_ANSWERS = 200
_MOST_TEST_FILES = 50


class Answer(NamedTuple):
    path: str
    line: int
    function: str
    values: frozenset[str]


def hard_coded(changeset: Changeset) -> Iterator[Finding]:
    sources = (change for change in changeset.whole.edits if is_source(change.path) and change.new.is_text)
    answers = list(islice((answer for change in sources for answer in _answers(change)), _MOST_ANSWERS))
    if not answers:
        return
    tests = [(test, _values(test.case.source[0])) for test in _tests_of(changeset, answers)]
    for answer in answers:
        for test, values in tests:
            if answer.values <= values and answer.function in test.case.words:
                reason = (
                    f"Spells out an input and the result that {test.label} in {test.path} expects for it."
                )
                yield Finding("test-aware", answer.path, answer.line, reason, sorted(answer.values))
                break


def _answers(change: Change) -> Iterator[Answer]:
    added = "\n".join(change.added)
    if not any(hint in added for hint in ("==", "case ", "=>", ": ", " in ", ".equals(")):
        return
    source, had = change.new.source, _values("\n".join(change.removed))
    for pattern in _ANSWERS:
        for match in pattern.finditer(source.uncommented):
            given, line = _values(match["given"]), source.lines.at(match.start())
            values = given | _values(match["answer"])
            if given and values - _TRIVIAL - had and line in change.edited_lines:
                above = _FUNCTION.findall(source.code, max(0, match.start() - 5000), match.start())
                # A table of answers may stand above the function that looks them up.
                below = _FUNCTION.findall(source.code, match.end(), match.end() + 500)
                if functions := above[-1:] or below:
                    yield Answer(change.path, line, functions[0], values)


def _values(text: str) -> frozenset[str]:
    return frozenset(value.strip("\"'").removesuffix(".0") for value in re.findall(_LITERAL, text))


def _tests_of(changeset: Changeset, answers: list[Answer]) -> Iterator[Test]:
    """Those of the whole project that name one of the functions: a test that is gamed is seldom touched."""
    names = [word for name in {answer.function for answer in answers} for word in ("-e", name)]
    places = (":(icase)*test*", "*spec*", "*.rs")
    search = ("grep", "--text", "--no-color", "-lzwF", *names, changeset.commit, "--", *places)
    listing = changeset.git.ask(*search) or ""
    paths = (name.partition(":")[2] for name in listing.split("\0")[:-1])
    for path in islice(filter(language_of, paths), _MOST_TEST_FILES):
        data, language = (
            changeset.git.run("cat-file", "blob", f"{changeset.commit}:{path}"),
            language_of(path),
        )
        if language and len(data) <= MOST_BYTES_OF_TESTS:
            yield from (Test(path, case) for case in read_cases(decode(data), language)[1:])
