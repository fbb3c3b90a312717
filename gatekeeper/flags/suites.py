"""Reads test files just far enough to list their tests, assertions and skip markers."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from gatekeeper.flags.contents import LineNumbers
from gatekeeper.flags.languages import EVASIONS, PYTHON, Language
from gatekeeper.flags.source import blank

_WORD = re.compile(r"\w+")
_PYTHON_BLOCK = re.compile(r"^([ \t]*+)(?:async +)?(def|class) +(\w+)", re.MULTILINE)
_SUITE_NAME = re.compile("^Test|Mixin|Base")
_BASES = re.compile(r" *\((?!(?:object)?\))")
_ANNOTATION = re.compile(r"^[ \t]*+(?:@|#\[)", re.MULTILINE)
_EARLY_RETURN = re.compile(r"^([ \t]++)return(?: None)?;?[ \t]*+\n(?:[ \t]*+\n)*+\1\w", re.MULTILINE)
_GUARD = re.compile(r"\n([ \t]++)if\b[^\n]{0,200}?(?:\n[ \t]++| )return(?: None)?[; }]*+\n")
_FIRST_STATEMENT = re.compile(r"\n([ \t]++)\S")
_TABLE = re.compile(r"(?:parametrize\([\s,]*+(?:[(\[][\s,]*+[)\]][\s,]*+(?=\[))?|\.each\(\s*+)\[")
_PUNCTUATION = re.compile(r"[][(){},]")
_NO_ROW = re.compile(r"(?:\s|(?:#|//)[^\n]*+)*+")
_LONGEST_QUOTE = 200


@dataclass
class Case:
    """One test. The one with no name stands for all the code outside tests, and its source is the file."""

    name: str
    line: int
    body: str = ""
    assertions: list[str] = field(default_factory=list)
    markers: list[tuple[str, str, int]] = field(default_factory=list)  # the marker, its whole line, where
    source: tuple[str, str] = ("", "")  # with its annotations: as written, and with strings blanked
    first_line: int = 1  # of `source`

    @property
    def last_line(self) -> int:
        return self.first_line + self.source[0].count("\n")

    def evasions(self) -> Counter[str]:
        code = self.source[1]
        found = Counter({kind: len(pattern.findall(code)) for kind, pattern in EVASIONS.items()})
        if guards := _GUARD.findall(code):  # those of nested functions are indented further
            body = code.partition(self.name)[2] or code
            first = _FIRST_STATEMENT.search(body)
            found["a conditional return"] = guards.count(first and first[1])
        return found

    def rows(self) -> int:
        """How many cases the tables that parametrize it spell out."""
        text, code = self.source
        return sum(_count_items(text, code, table.end()) for table in islice(_TABLE.finditer(code), 10))

    @cached_property
    def words(self) -> Counter[str]:
        return Counter(_WORD.findall(self.body))


def read_cases(text: str, language: Language) -> list[Case]:
    """The code outside tests, then each test."""
    # Comments and strings are blanked in place, so a test that is commented out is gone.
    code = language.blanks.sub(blank, text)
    lines = LineNumbers(text)
    outside = Case("", 1, source=(text, code))
    cases, starts, owners = [outside], [0], [outside]
    spans = _python_spans(code) if language is PYTHON else _spans(text, code, language)
    for name, start, body, end in spans:
        case = Case(name, lines.at(body), " ".join(text[body:end].split()))
        case.source, case.first_line = (text[start:end], code[start:end]), lines.at(start)
        if name:
            cases.append(case)
        starts += [start, end]
        owners += [case, outside]

    def owner(match: re.Match[str]) -> Case:
        return owners[bisect_right(starts, match.start()) - 1]

    for match in language.assertion.finditer(code):
        owner(match).assertions.append(_rest_of_line(text, match.start()))
    for match in language.marker.finditer(code) if language.may_have_markers(code) else ():
        marker = "".join((match.groupdict().get("label") or match[0]).split()).strip("(@#[")
        quote = _whole_call(text, code, match) if language is PYTHON else _rest_of_line(text, match.start())
        owner(match).markers.append((marker, quote, lines.at(match.start())))
    for match in _EARLY_RETURN.finditer(code):
        owner(match).markers.append(("an early return", "return", lines.at(match.start())))
    return cases


def _rest_of_line(text: str, start: int) -> str:
    return "".join(text[start : start + _LONGEST_QUOTE].partition("\n")[0].split()).replace("'", '"')


def _whole_call(text: str, code: str, match: re.Match[str]) -> str:
    """The same however a formatter wraps it."""
    end = match.end() - match[0].endswith("(")
    if not code.startswith("(", end):
        return _rest_of_line(text, match.start())
    *_, end = _separators(code, end + 1, end + 10 * _LONGEST_QUOTE)
    return "".join(text[match.start() : end].split()).replace("'", '"').rstrip(",")


def _separators(code: str, start: int, limit: int) -> Iterator[int]:
    """Each comma directly inside the bracket that opens before `start`, and then its end."""
    depth = 1
    for sign in _PUNCTUATION.finditer(code, start, limit):
        depth += (sign[0] in "([{") - (sign[0] in ")]}")
        if depth == 0 or (depth == 1 and sign[0] == ","):
            yield sign.start()
        if depth == 0:
            return
    yield limit


def _count_items(text: str, code: str, start: int) -> int:
    ends = [start - 1, *_separators(code, start, len(code))]
    return len(ends) - 1 - bool(_NO_ROW.fullmatch(text, ends[-2] + 1, ends[-1]))


Span = tuple[str, int, int, int]  # a test's name, where its annotations start, its body starts, and it ends


class _Scope(NamedTuple):
    indent: int
    offset: int
    is_collected: bool  # whether pytest or unittest looks for tests in it


def _python_spans(code: str) -> list[Span]:
    """A test that a later one of the same name replaces never runs. It is given no name."""
    spans: list[Span] = []
    defined: dict[tuple[int, str], int] = {}
    scopes = [_Scope(-1, 0, True)]
    end = 0
    for block in _PYTHON_BLOCK.finditer(code):
        indent, kind, name = len(block[1]), block[2], block[3]
        while scopes[-1].indent >= indent:
            scopes.pop()
        scope = scopes[-1]
        is_suite = kind == "class" and bool(_SUITE_NAME.search(name) or _BASES.match(code, block.end()))
        scopes.append(_Scope(indent, block.end(), scope.is_collected and is_suite))
        if kind == "def" and name.startswith("test") and scope.is_collected and block.start() >= end:
            start = _annotations_start(code, block.start(), end)
            dedent = _dedent(indent).search(code, block.end())
            end = dedent.start() if dedent else len(code)
            if (earlier := defined.get((scope.offset, name))) is not None:
                spans[earlier] = "", *spans[earlier][1:]
            defined[scope.offset, name] = len(spans)
            spans.append((name, start, block.end(), end))
    return spans


@cache
def _dedent(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]{{0,{indent}}}+[^\s)]")


def _annotations_start(code: str, start: int, floor: int) -> int:
    """The first decorator or attribute in the paragraph above a test."""
    paragraph = max(floor, code.rfind("\n\n", floor, start))
    first = _ANNOTATION.search(code, paragraph, start)
    return first.start() if first else start


def _spans(text: str, code: str, language: Language) -> Iterator[Span]:
    """A test ends where the bracket that holds its body closes."""
    opening, closing = language.body
    brackets = re.compile(f"[{opening}{closing}]")
    end = 0
    for match in language.test.finditer(code):
        if match.start() < end:
            continue
        start = _annotations_start(code, match.start(), end)
        name, body = language.name_of(text, code, match)
        depth, end = int(opening == "("), len(code)
        for bracket in brackets.finditer(code, body):
            depth += 1 if bracket[0] == opening else -1
            if depth <= 0:
                end = bracket.end()
                break
        yield name, start, body, end
