"""Reading a reviewing agent's answer. Whatever is unclear makes the review fail: it never passes by default."""

from __future__ import annotations

import json
import re
from typing import Any

from gatekeeper.core.text import one_line, printable
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.agent_reviews import BLOCKING, Finding

LONGEST_ANSWER = 200_000
LONGEST_MESSAGE = 4_000
MOST_FINDINGS = 200
_MOST_OPENINGS = 50
_FINDINGS_KEY = re.compile(r'(?<!\\)"findings"\s*:')


def read_findings(answer: str) -> tuple[str, list[Finding]]:
    """The summary and the findings, the blocking ones first."""
    report = _only_report(answer)
    listed, summary = report["findings"], report.get("summary") or ""
    if not isinstance(listed, list) or not isinstance(summary, str):
        raise _unreadable('"findings" must be a list, and "summary" text')
    if len(listed) > MOST_FINDINGS:
        raise _unreadable(f"it has more than {MOST_FINDINGS} findings")
    if not listed and (
        stray := [key for key in report if key != "summary" and _may_object(key, report[key])]
    ):
        raise _unreadable(f'it has no findings, but "{one_line(stray[0])[:40]}" may be an objection')
    findings = [_finding(entry, position) for position, entry in enumerate(listed, 1)]
    return _text(summary), sorted(findings, key=lambda finding: finding.severity != BLOCKING)


def _may_object(key: str, value: object) -> bool:
    if key in ("verdict", "status", "approved", "decision"):
        return not re.match(r"(?i)approve|pass|ok|clear|lgtm|true", str(value))
    return bool(value) and (isinstance(value, list) or key in ("error", "blocking"))


def _only_report(answer: str) -> dict[str, Any]:
    if len(answer) > LONGEST_ANSWER:
        raise _unreadable(f"it is longer than {LONGEST_ANSWER:,} characters")
    keys = [match.start() for match in _FINDINGS_KEY.finditer(answer)]
    if len(keys) != 1:
        # With two, one may be a clean report that the change planted and the reviewer quoted.
        raise _unreadable(f'it holds {"more than one" if keys else "no"} JSON object with "findings"')
    decoder, start = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False), keys[0]
    for _ in range(_MOST_OPENINGS):
        if (start := answer.rfind("{", 0, start)) < 0:
            break
        try:
            report: dict[str, Any] = decoder.raw_decode(answer, start)[0]
        except (ValueError, RecursionError):  # a brace inside the summary, or in the prose before it
            continue
        if "findings" in report:
            return report
    raise _unreadable("its JSON is not valid, or is cut off")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a key is given twice")
    return found


def _finding(entry: object, position: int) -> Finding:
    if not isinstance(entry, dict):
        raise _unreadable(f"finding {position} is not an object")
    severity, message = str(entry.get("severity")).strip().lower(), entry.get("message")
    if severity not in (BLOCKING, "note"):
        raise _unreadable(f'finding {position} is neither "blocking" nor a "note"')
    if not isinstance(message, str) or not message.strip():
        raise _unreadable(f"finding {position} has no message")
    path, line = (
        entry.get("path") or entry.get("file"),
        re.match(r"[1-9][0-9]{0,8}\b", str(entry.get("line"))),
    )
    place = one_line(path).removeprefix("./")[:500] if isinstance(path, str) else ""
    return Finding(severity, place or None, int(line[0]) if line and place else None, _text(message))


def _text(text: str) -> str:
    text = printable(text.strip())
    return text if len(text) <= LONGEST_MESSAGE else f"{text[:LONGEST_MESSAGE]} [cut]"


def _unreadable(why: str) -> GateError:
    return GateError("review-unreadable", f"The reviewer's answer cannot be read: {why}.", Command("log"))
