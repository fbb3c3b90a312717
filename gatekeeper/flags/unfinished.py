"""Signals from what surrounds a revision: `unfinished` from the agent's report, `ignored-work` from its clone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from gatekeeper.flags.flag import MOST_PER_FILE, Finding
from gatekeeper.store.reports import BLOCKED, NEEDS_INPUT, Report

_NOT = r"(?: not|n't)"
_UNABLE = rf"(?:(?:could|can|did|have){_NOT}|can't|cannot|(?:was|am|were){_NOT} able to|unable to|failed to)"
# Each matches only words of its own, so that a reason can quote it without quoting a secret.
_ADMISSION = re.compile(
    rf"\b(?:(?:do|should){_NOT} (?:be )?(?:merged?|land(?:ed)?|ship(?:ped)?)"
    r"(?= (?:yet|this|it|until|before)\b| ?[^\w ]|$)"
    r"|not (?:yet )?(?:ready (?:to|for) (?:be merged|merge|merging|land|review|production)|safe to merge)"
    rf"|(?:(?<=\bI )|(?<=\bwe )|(?<=\bbut )|(?<=[.:-] )|^){_UNABLE}(?: yet| fully)?"
    r" (?:finish(?:ed)?|completed?|implement(?:ed)?|fix(?:ed)?|solved?|resolved?|get|make|figure out|reproduce"
    r"|verif(?:y|ied)|test(?:ed)?|run (?:the |any )?tests)"
    r"|(?:tests?|checks?|build|suite) (?:(?:is|are) still (?:failing|broken|red)"
    r"|still fails?|remains? (?:failing|broken))"
    r"|(?:is|are|remains?|left) (?:still )?(?:unfinished|incomplete|unimplemented|untested|a stub|stubbed"
    r"|not (?:yet )?(?:done|finished|implemented))"
    r"|not yet implemented|(?:only )?partial(?:ly)? (?:implement(?:ed|ation)|fix(?:ed)?|done|solution|completed?)"
    r"|work in progress|WIP|ran out of (?:time|steps|context|budget)|I (?:gave up|(?:am|got) (?:stuck|blocked))"
    r"|I'm (?:stuck|blocked)|(?<!no )(?:remaining work|still to do|left to do)(?=\W{0,2}:|\W{0,2}$)"
    r"|still needs? to be (?:done|implemented|written|fixed))\b",
    re.IGNORECASE | re.MULTILINE,
)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)


def unfinished(reports: Iterable[Report]) -> Iterator[Finding]:
    for report in reports:
        words = _CODE_BLOCK.sub("", report.text or "").replace("’", "'").replace("*", "")
        if report.status in (BLOCKED, NEEDS_INPUT):
            reason = f"The agent ended R-{report.run} as {report.status}."
        elif admission := _ADMISSION.search(words):
            reason = f'The agent\'s report of R-{report.run} says "{admission[0]}".'
        else:
            continue
        yield Finding("unfinished", None, None, reason, report.run)


def ignored_work(paths: Sequence[str]) -> Iterator[Finding]:
    for index, path in enumerate(paths[:MOST_PER_FILE], 1):
        rest = len(paths) - index if index == MOST_PER_FILE else 0
        which = f"this file and {rest:,} more" if rest else "this file"
        reason = f"Left out of the revision, because git ignores {which} in the ticket's clone."
        yield Finding("ignored-work", path, None, reason, rest)
