"""Reads settings files and package manifests with their own parsers."""

from __future__ import annotations

import configparser
import json
import tomllib
from collections.abc import Iterator
from xml.etree import ElementTree

from gatekeeper.flags.changes import Change, Version

Entry = tuple[tuple[str, ...], object]  # the keys that lead to a value; each item of a list is an entry
_LARGEST = 500_000
_LARGEST_JSON5 = 30_000  # its parser is slow


class Unreadable(Exception):
    pass


def entries(version: Version) -> list[Entry]:
    if version.size > _LARGEST:
        raise Unreadable
    try:
        return list(_flatten((), _parse(version.path, version.text))) if version.text.strip() else []
    except (ValueError, RecursionError, configparser.Error, ElementTree.ParseError) as error:
        raise Unreadable from error


def entries_before(change: Change) -> list[Entry]:
    """A file that could not be read before excuses nothing."""
    try:
        return entries(change.old)
    except Unreadable:
        return []


def line_of(change: Change, *words: str) -> int | None:
    """Parsers keep no positions, so this is the first edited line that holds the first word found."""
    lines = change.new.text.split("\n")
    edited = [number for number in sorted(change.edited_lines) if number <= len(lines)]
    holding = (number for word in words for number in edited if word in lines[number - 1])
    return next(holding, None) or change.first_line()


def _parse(path: str, text: str) -> object:
    if path.endswith((".toml", "Pipfile")):
        return tomllib.loads(text)
    if path.endswith(("package.json", "composer.json")):
        return json.loads(text)
    if path.endswith((".json", ".jsonc", ".eslintrc")):
        import json5

        if len(text) > _LARGEST_JSON5:
            return json.loads(text)
        return json5.loads(text)
    if path.endswith(".xml"):
        return _from_xml(ElementTree.fromstring(text))
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    parser.read_string(text)
    return {
        name: {key: (value or "").replace(",", "\n").split("\n") for key, value in section.items()}
        for name, section in parser.items()
    }


def _from_xml(element: ElementTree.Element) -> object:
    return [{child.tag.rpartition("}")[2]: _from_xml(child)} for child in element] or element.text or ""


def _flatten(keys: tuple[str, ...], value: object) -> Iterator[Entry]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten((*keys, key), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(keys, inner)
    else:
        yield keys, value.strip() if isinstance(value, str) else value
