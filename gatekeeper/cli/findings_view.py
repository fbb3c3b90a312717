"""What is known of a revision, on the terminal: its report, checks, flags, signals and agent review."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gatekeeper.cli.output import Span
from gatekeeper.core.formats import ago
from gatekeeper.policy.names import count

if TYPE_CHECKING:
    from gatekeeper.checks.view import CheckView
    from gatekeeper.review.follow_ups import FollowUpView
    from gatekeeper.review.report import ReportView

MOST_FLAGS = 50
LOG_LINES = 12
LONGEST_LOG_LINE = 300
FINDING_STYLES = {"flag": "bold yellow", "signal": "yellow"}
_CHECK_STYLES = {"passed": "green", "running": "cyan", "missing": "dim", "skipped": "dim"}
Lines = Iterator[Sequence[Span]]


def quoted(text: str) -> Lines:
    """Set off by a bar, so that nobody's text can pass for gatekeeper's own."""
    for line in text.split("\n") if text else []:
        yield [("  │ ", "dim"), line]


def log_lines(text: str, log: str | None) -> Lines:
    last = [line[:LONGEST_LOG_LINE] for line in text.splitlines() if line.strip()]
    yield from quoted("\n".join(last[-LOG_LINES:]))
    yield [(f"  log: {log}", "dim")]


def check_lines(checks: list[CheckView]) -> Lines:
    from gatekeeper.cli.check_report import (
        probe_lines,
    )  # it loads the database's library, which --help must not

    for check in checks:
        status = "has not run on this tree" if check.status == "missing" else check.status.replace("-", " ")
        remarks = {
            "flaky: it has both passed and failed on this tree": check.flaky,
            f"{check.last.replace('-', ' ')} before the branch moved": check.last != check.status,
            "none of its paths changed" if check.skipped else "not required": not check.required,
            "waived": check.waiver,
        }
        said = "".join(f" ({remark})" for remark, applies in remarks.items() if applies)
        yield [
            f"check {check.name} ",
            (status, _CHECK_STYLES.get(check.status, "red")),
            (said, "yellow"),
        ]
        if check.output and not check.waiver:
            yield from log_lines(check.output, check.log)
        yield from probe_lines(check)


def report_lines(report: ReportView | None, heading: str = "the agent's report") -> Lines:
    if report is None:
        return
    status = f", {report.status}" if report.is_stated else ""
    yield [(heading, "bold"), (f" ({', '.join(report.runs)}{status}): its own claim, not verified", "dim")]
    yield from quoted(report.text)
    if report.deleted:
        yield [("  Its text was deleted with the conversation.", "yellow")]


def follow_up_line(each: FollowUpView) -> list[Span]:
    about = f"  from {each.ticket} · {each.agent} · {ago(each.created_at)}"
    fate = f" · {each.state} by {each.decided_by}" if each.decided_by else ""
    fate += f" as {each.taken_as}" if each.taken_as else ""
    return [(each.id, "yellow"), f"  {each.title}", (about + fate, "dim")]


def flag_lines(flags: list[dict[str, Any]], kind: str = "flag") -> Lines:
    # Capped by kind, so that many findings of one kind cannot push another out of sight.
    codes = list(dict.fromkeys(flag["code"] for flag in flags))
    shown = [flag for code in codes for flag in [flag for flag in flags if flag["code"] == code][:MOST_FLAGS]]
    for flag in shown:
        place = (flag["path"] or "") + (f":{flag['line']}" if flag["line"] and flag["path"] else "")
        text = (f"{place}  " if place else "") + flag["reason"]
        yield [(f"{kind} {flag['code']}  ", FINDING_STYLES[kind]), text.replace("\n", "\\n")]
    if len(shown) < len(flags):
        yield [(f"and {len(flags) - len(shown):,} more of these kinds; --json lists all", "yellow")]


def agent_review_lines(review: dict[str, Any] | None) -> Lines:
    if review is None:
        return
    blocking = sum(finding["severity"] == "blocking" for finding in review["findings"])
    verdicts = {
        "running": ("is under way", "cyan"),
        "failed": ("failed", "red"),
        "blocking": (f"has {count(blocking, 'blocking finding')}", "red"),
        "clear": ("found nothing blocking", ""),
    }
    advice = " (advice, not an approval)" * (review["status"] == "clear")
    yield [f"agent review by {review['agent']} ", verdicts[review["status"]], (advice, "dim")]
    yield from quoted(review["summary"])
    for finding in review["findings"]:
        place = (finding["path"] or "") + (f":{finding['line']}" if finding["line"] else "")
        yield [(f"  {finding['severity']} ", "red" if finding["severity"] == "blocking" else "dim"), place]
        yield from quoted(finding["message"])
