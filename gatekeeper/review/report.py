"""An agent's report as people read it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gatekeeper.core.formats import shorten
from gatekeeper.core.view import View
from gatekeeper.store.board import is_overtaken
from gatekeeper.store.gate import Gate
from gatekeeper.store.reports import UNSTATED, Report, report_of, reports_behind
from gatekeeper.store.revisions import Revision
from gatekeeper.store.runs import Run, run_name

LONGEST_LINE = 200
_NO_SENTENCE = re.compile(
    r"\s*(#+ .*|\*\*[^*.!?]{1,20}\*\*:?|\W*)\s*"
)  # a heading such as "Summary", or a rule


class ReportView(View):
    def __init__(self, reports: Sequence[Report]) -> None:
        """The work's report, then those of its fix rounds."""
        first, *rounds = reports
        later = [f"After fix round {run_name(each.run)}:\n\n{each.text}" for each in rounds if each.text]
        self.status = reports[-1].status
        self.text = "\n\n".join(filter(None, [first.text, *later]))
        self.runs = [run_name(each.run) for each in reports]
        self.deleted = any(each.text is None for each in reports)

    @property
    def is_stated(self) -> bool:
        return self.status != UNSTATED

    @property
    def first_line(self) -> str:
        lines = self.text.splitlines()
        line = next((line for line in lines if not _NO_SENTENCE.fullmatch(line[:LONGEST_LINE])), self.text)
        return shorten(line.strip(), LONGEST_LINE)


def report_on(gate: Gate, revision: Revision) -> ReportView | None:
    return ReportView(reports) if (reports := reports_behind(gate, revision.run)) else None


def answer_of(gate: Gate, run: Run | None) -> ReportView | None:
    """What a ticket's last run said instead of changing anything, until a revision or a review follows."""
    if run is None or run.outcome != "succeeded" or run.revision:
        return None
    report = report_of(gate, run.id)
    return ReportView([report]) if report and report.text and not is_overtaken(gate, run.id) else None
