"""Which commands each target of a Makefile, script of a package or shell script still runs."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from posixpath import basename

from gatekeeper.flags.run_commands import (
    Invocation,
    Weakening,
    narrowed_commands,
    read_commands,
    tolerated_failures,
)

_MAKEFILE = re.compile(r"(?:[Mm]akefile|[Jj]ustfile|\.mk)\Z")
_SHELL = re.compile(r"(?:\.(?:ba)?sh|/[^/.]+)\Z")
_RECIPE = re.compile(r"^@?(?P<name>\w[\w./-]*+)[^\n:=]*+[:=](?P<body>(?:[^\n]++|\n(?!\S))*+)", re.MULTILINE)
_PACKAGE_SCRIPT = re.compile(r'"(?P<name>[^"\n]{1,100})"\s*+:\s*+"(?P<body>(?:[^"\\\n]++|\\.)*+)"')
_FUNCTION = re.compile(
    r"^(?:function +)?(?P<name>[\w-]++) *+\(\)\s*+\{(?P<body>[^\n]*\}$|(?:[^\n]++|\n(?!\}))*+)", re.MULTILINE
)
_EXIT = re.compile(r"^exit(?: 0)?[ \t]*+$", re.MULTILINE)
_STOPS_AT_FAILURE = re.compile(r"\bset -[a-z]*e|errexit|\A#![^\n]* -[a-z]*e")
# Where another part can be named: prerequisites, variables, and what follows a program that runs parts.
_MAKE_CALLS = re.compile(r"\A[^\n]*+|\$[({](?!MAKE)\w++|\b(?:make|MAKE|just)\b[^\n;&|]*+")
_PACKAGE_CALLS = re.compile(r"\b(?:npm|pnpm|yarn|bun|run-[sp]|turbo|concurrently)\b[^;&|]*+")
_NAME = re.compile(r"\w[\w./:*-]*+")
_MOST_PARTS = 300
_WHOLE = "The script"


class Script:
    def __init__(self, path: str, text: str, kind: str) -> None:
        self.path, self.text, self.kind = path, text, kind
        self.is_shell = not _MAKEFILE.search(path) and _SHELL.search(path) is not None
        self.commands = read_commands(text, kind)
        self.keys = Counter(command.key for command in self.commands)

    @cached_property
    def parts(self) -> dict[str, tuple[int, int]]:
        """Where each named part lies. Of two recipes with one name, the later is used."""
        is_package = basename(self.path) == "package.json"
        if not (is_package or self.is_shell or _MAKEFILE.search(self.path)):
            return {}
        pattern = _PACKAGE_SCRIPT if is_package else _FUNCTION if self.is_shell else _RECIPE
        start = max(0, self.text.find('"scripts"')) if is_package else 0
        parts: dict[str, tuple[int, int]] = {}
        for match in islice(pattern.finditer(self.text, start), _MOST_PARTS):
            if match["name"] not in parts or (not is_package and "\n" in match["body"].rstrip()):
                parts[match["name"]] = match.span("body")
        return parts

    def reached(self, name: str) -> tuple[list[Invocation], str]:
        """The commands that run when this part does, and the text of all that runs."""
        names, texts = [name], []
        for each in names:
            texts.append(self._text_of(each))
            names += [other for other in self._called(each, texts[-1]) if other not in names]
        return [command for each in names for command in self._owned[each]], "\n".join(texts)

    def _text_of(self, name: str) -> str:
        if name == _WHOLE:
            return _FUNCTION.sub("", self.text[: self._end])
        return self.text[slice(*self.parts[name])]

    def _called(self, name: str, text: str) -> list[str]:
        if not self.is_shell:
            calls = _MAKE_CALLS if _MAKEFILE.search(self.path) else _PACKAGE_CALLS
            text = " ".join([*calls.findall(text), f"pre{name}", f"post{name}"]).replace("npm:", "")
        words = set(_NAME.findall(text))
        prefixes = tuple(word.partition("*")[0] for word in words if "*" in word)
        return [other for other in self.parts if other in words or other.startswith(prefixes)]

    @cached_property
    def _end(self) -> int:
        stop = _EXIT.search(self.text) if self.is_shell else None
        return stop.start() if stop else len(self.text)

    @cached_property
    def _owned(self) -> dict[str, list[Invocation]]:
        spans = sorted((*span, name) for name, span in self.parts.items())
        owned = defaultdict(list)
        for command in self.commands:
            index = bisect_right(spans, command.offset, key=lambda span: span[0]) - 1
            if index >= 0 and command.offset < spans[index][1]:
                owned[spans[index][2]].append(command)
            elif command.offset < self._end:
                owned[_WHOLE].append(command)
        return owned


def narrowed_script(
    old: Script, new: Script, arrived: dict[str, set[tuple[str, ...]]]
) -> Iterator[Weakening]:
    """`arrived` holds, for each file of the change, the keys of the commands that it gained."""
    anywhere = {key for keys in arrived.values() for key in keys}
    found = list(narrowed_commands(old.commands, new.commands, anywhere, new.kind))
    yield from found
    if old.commands and new.commands:
        yield from tolerated_failures(old.text, new.text)
        if new.is_shell and _STOPS_AT_FAILURE.search(old.text) and not _STOPS_AT_FAILURE.search(new.text):
            yield None, "The script no longer stops when a command fails.", "set -e"
    if found or not old.commands or not new.text:
        return
    # Every command is still there, but what was called before may no longer get to it.
    for name in [_WHOLE] if new.is_shell else [name for name in old.parts if name in new.parts]:
        commands, text = new.reached(name)
        called = {key for path, keys in arrived.items() if basename(path) in text for key in keys}
        for offset, _, identity in narrowed_commands(old.reached(name)[0], commands, called, new.kind):
            who = name if name == _WHOLE else f'"{name}"'
            reason = (
                f"{who} no longer runs a {new.kind} command that it ran before, though the command is kept."
            )
            yield offset or new.parts.get(name, [None])[0], reason, identity
