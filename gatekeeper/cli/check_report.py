"""Checks in the terminal: their output as it comes, and their results."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gatekeeper.checks.results import without_colors
from gatekeeper.cli import output
from gatekeeper.core.formats import duration
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.checks.run import CheckEvent
    from gatekeeper.checks.view import CheckView

_MARKS = {
    "passed": ("✓", "green"),
    "running": ("…", "cyan"),
    "missing": ("·", "dim"),
    "skipped": ("·", "dim"),
}
_PROBE_STYLES = {"good": "green", "weak": "yellow", "unclear": "yellow", "bad": "red", "could-not-run": "red"}


class CheckPrinter:
    """An `on_event` for `run_checks`. Given the branch and its tip, it says which runs are on the tip."""

    def __init__(self, branch: str = "", tip: str = "") -> None:
        self._branch, self._tip = branch, tip
        self._in_line = False

    def __call__(self, event: CheckEvent) -> None:
        attempt = event.attempt
        if event.kind == "output":
            text = without_colors(event.text).replace("\r\n", "\n").replace("\r", "\n")
            output.say(text, end="")
            self._in_line = not text.endswith("\n")
            return
        if self._in_line:
            output.say()
            self._in_line = False
        title = attempt.name + (f" on {self._branch}" if attempt.sha == self._tip else "")
        if event.kind == "started":
            output.say((f"── {title}", "bold"))
        elif event.kind == "waiting":
            output.say((f"{title} is waiting. {event.text}", "dim"))
        elif event.kind == "reused":
            output.say((f"{title} has already passed on this tree; --fresh runs it again.", "dim"))


def show_report(report: dict[str, Any], branch: str) -> None:
    output.say()
    output.say((f"{report['ticket']}, revision {report['revision']}, on {branch}:", "bold"))
    checks: list[CheckView] = report["checks"]
    output.table([_row(check, branch) for check in checks])
    for check in checks:
        for line in probe_lines(check):
            output.say(*line)
    unmet = [check for check in checks if check.status != "passed" and check.attempts]
    for check in unmet:
        last = check.attempts[-1]
        output.say(f"{check.name}: {last.reason} ", (f"Log: {last.log}", "dim"))
    if report["passed"] or not unmet:
        return
    worst = next((check for check in unmet if check.required and not check.waiver), unmet[0])
    again = Command("check", report["ticket"], worst.name)
    if worst.status != "failed":
        output.next_step(worst.attempts[-1].next or again)
    elif not worst.base:
        output.next_step(Command("check", report["ticket"], worst.name, "--base"))
    elif worst.base.status == "passed" and worst.required and not worst.waiver:
        output.next_step(Command("review", report["ticket"], "--fix"))
    else:
        output.next_step(Command("shell", report["ticket"]))


def probe_lines(check: CheckView) -> Iterator[list[output.Span]]:
    for probe in [] if check.skipped else check.probes:
        yield [f"probe of {check.name}: ", (probe.message, _PROBE_STYLES.get(probe.outcome, "dim"))]
        if probe.log:
            yield [(f"  log: {probe.log}", "dim")]


def _row(check: CheckView, branch: str) -> list[output.Span]:
    mark, style = _MARKS.get(check.status, ("✗", "red"))
    last = check.attempts[-1] if check.attempts else None
    remarks = [] if check.required else ["none of its paths changed" if check.skipped else "not required"]
    if check.flaky:
        remarks.append("flaky: it has both passed and failed on this tree")
    if waiver := check.waiver:
        remarks.append(f"waived by {waiver['actor']}")
    if last and last.worker:
        remarks.append(f"on the worker {last.worker}")
    if last and last.exit_status is not None and not last.confined:
        remarks.append("unconfined")
    if (base := check.base) and last and not base.status == check.status == "passed":
        remarks.append(f"{base.status} on {branch}" + (" too" if base.status == check.status else ""))
    took = "" if not last or last.seconds is None else duration(last.seconds)
    return [
        (mark, style),
        check.name,
        (check.status, style),
        (took, "dim"),
        ("; ".join(remarks), "yellow"),
    ]
