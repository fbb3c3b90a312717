"""A JSON list of tickets, an object that holds one under "tickets", or one ticket on each line."""

from __future__ import annotations

import json
import re
from difflib import get_close_matches
from typing import Any

from gatekeeper.core.text import one_line
from gatekeeper.policy.names import some
from gatekeeper.upkeep.ticket_files import issues
from gatekeeper.upkeep.ticket_files.drafts import MOST_TICKETS, Draft, TicketFile

LONGEST_LOOSE = 50_000  # json5 is pure Python, and slow
_KEYS = ("title", "body", "after", "paths", "branch")
_CHOICES = ("agent", "model", "effort", "priority")
_ALIASES = {"description": "body"}
_SPACE = re.compile(r"\s*")


class _RepeatedKey(Exception):
    pass


def read_json(file: TicketFile, text: str) -> None:
    try:
        entries = [entry for value in _values(file, text) for entry in _entries(value)]
    except RecursionError:
        raise file.error("Its JSON is nested too deeply.") from None
    except _RepeatedKey as error:
        raise file.error(f'An object has the key "{one_line(str(error))[:80]}" twice.') from None
    if len(entries) > MOST_TICKETS:
        raise file.too_large(f"{MOST_TICKETS:,} tickets")
    unused, unusable = set[str](), set[str]()
    for place, entry in enumerate(entries, 1):
        file.drafts.append(_draft(file, f"entry {place}", entry, unused, unusable))
    if unusable:
        file.notes.append(f"These were left out: {'; '.join(sorted(unusable))}.")
    if unused:
        file.notes.append(f"These keys mean nothing here, and were left out: {some(sorted(unused), 10)}.")


def _values(file: TicketFile, text: str) -> list[Any]:
    decoder, values, text = json.JSONDecoder(object_pairs_hook=_object, strict=False), [], text.rstrip()
    try:
        position = 0
        while position < len(text):
            space = _SPACE.match(text, position)
            value, position = decoder.raw_decode(text, space.end() if space else position)
            values.append(value)
    except json.JSONDecodeError as error:
        hint = " Its quotes are curly: replace them with plain ones." * (
            text[error.pos : error.pos + 1] in ("“", "”")
        )
        problem = file.error(f"This is not valid JSON: {error.msg}.{hint}", f"line {error.lineno}")
        if len(text) > LONGEST_LOOSE:
            raise problem from None
        import json5

        try:  # comments, trailing commas and single quotes
            return [json5.loads(text, object_pairs_hook=_object)]
        except ValueError:
            raise problem from None
    except ValueError as error:  # a number of thousands of digits
        raise file.error(f"This is not usable JSON: {one_line(str(error))[:80]}") from None
    return values


def _object(pairs: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        if (name := _ALIASES.get(name, name)) in found:
            raise _RepeatedKey(name)
        found[name] = value
    return found


def _entries(value: Any) -> list[Any]:
    if isinstance(value, dict) and isinstance(value.get("tickets"), list):
        value = value["tickets"]
    return value if isinstance(value, list) else [value]


def _draft(file: TicketFile, where: str, entry: Any, unused: set[str], unusable: set[str]) -> Draft:
    if isinstance(entry, str):
        entry = {"title": entry}
    if not isinstance(entry, dict):
        raise file.error("A ticket must be an object, or its title as text.", where)
    for key in entry.keys() - {*_KEYS, *_CHOICES, *issues.KEYS} - unused:
        name = one_line(key)[:80]
        if meant := get_close_matches(
            name, [known for known in _KEYS if known not in entry], n=1, cutoff=0.75
        ):
            raise file.error(f'Unknown key "{name}". Did you mean "{meant[0]}"?', where)
        unused.add(name)

    def texts(key: str, *, many: bool = True) -> tuple[str, ...]:
        value = entry.get(key)
        listed = [] if value in (None, "") else value if many and isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in listed):
            example = ', like "T-1" or an earlier title' * (key == "after")
            raise file.error(f'"{key}" must be text{" or a list of texts" * many}{example}.', where)
        return tuple(listed)

    if not (title := texts("title", many=False)):
        raise file.error('The ticket has no "title".', where)
    branch = "".join(texts("branch", many=False)).strip()
    more = {**_choices(entry, unusable), **issues.read_issue(entry, unusable)}
    return Draft(where, title[0], "\n".join(texts("body")), texts("after"), texts("paths"), branch, **more)


def _choices(entry: dict[str, Any], unusable: set[str]) -> dict[str, Any]:
    """Other trackers give these keys other meanings, as in "priority": "P1", and such files still import."""
    found: dict[str, Any] = {}
    for key in _CHOICES:
        if (value := entry.get(key)) in (None, ""):
            continue
        if key != "priority" and isinstance(value, str):
            found[key] = one_line(value)
        elif key == "priority" and (whole := re.fullmatch(r"([-+]?\d{1,15})(\.0+)?", str(value).strip())):
            found[key] = int(whole[1])
        else:
            unusable.add(f'any "{key}" that is not {"a whole number" if key == "priority" else "text"}')
    return found
