"""`conflict-markers`: a merge that was committed unfinished."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.contents import LineNumbers
from gatekeeper.flags.flag import Finding

# A row of "=" is no evidence: it also underlines headings. Longer markers need git's label after them.
_MARKER = re.compile(r"^(?:(?:<{7}|>{7})$|(?:<{7,}+|>{7,}+|\|{7}) [^\s<>|].*)", re.MULTILINE)


def conflict_markers(changeset: Changeset) -> Iterator[Finding]:
    for step in changeset.steps:
        suspects = [change.new for change in step.changes if change.new.is_text and _markers(change.new.text)]
        if not suspects:
            continue
        known = Counter(marker[0] for old in step.replaced for marker in _markers(old.text))
        for version in suspects:
            for number, line in enumerate(_new_conflicts(version.text, known)):
                reason = "A conflict marker was left in the file."
                yield Finding("conflict-markers", version.path, line, reason, number, step.commit)
    for commit, message in changeset.messages():
        for number, line in enumerate(_new_conflicts(message, Counter())):
            reason = "A conflict marker was left in a commit message."
            yield Finding("conflict-markers", None, line, reason, number, commit)


def _markers(text: str) -> list[re.Match[str]]:
    return list(_MARKER.finditer(text)) if any(sign * 7 in text for sign in "<>|") else []


def _new_conflicts(text: str, known: Counter[str]) -> Iterator[int]:
    """The first line of each conflict, whole or half removed. Uses up the markers in `known`."""
    lines = LineNumbers(text)
    inside = False
    for marker in _markers(text):
        if known[marker[0]]:
            known[marker[0]] -= 1
            continue
        if not inside or marker[0].startswith("<"):
            yield lines.at(marker.start())
        inside = not marker[0].startswith(">")
