"""An agent's report as people read it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gatekeeper.core.formats import shorten
from gatekeeper.core.view import View
from gatekeeper.policy.problem import Command, Problem
from gatekeeper.store.board import is_overtaken
from gatekeeper.store.gate import Gate
from gatekeeper.store.reports import BLOCKED, UNSTATED, Report, report_of, reports_behind, unanswered_report
from gatekeeper.store.revisions import Revision
from gatekeeper.store.runs import Run, run_name
from gatekeeper.store.tickets import Ticket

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


def call_for_help(gate: Gate, ticket: Ticket) -> Problem | None:
    """While it stands, nothing is started for the ticket or on top of it, except its checks."""
    if (report := unanswered_report(gate, ticket.id)) is None:
        return None
    state = "is blocked" if report.status == BLOCKED else "needs your input"
    words = ReportView([report]).first_line
    message = f"The agent {state} ({run_name(report.run)})" + (f": “{words}”" if words else ".")
    return Problem(
        f"agent-{report.status}", message, Command("run-agent", ticket.name, blank='"YOUR ANSWER"')
    )
