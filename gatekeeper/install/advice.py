"""What an install tells the user to look at, and to do next."""

from __future__ import annotations

from pathlib import Path

from gatekeeper.checks.propose import propose
from gatekeeper.install.commit_hooks import hooks_left_off
from gatekeeper.install.formats import content_warnings, private_filter_warnings
from gatekeeper.install.options import InstallReport
from gatekeeper.install.signatures import unsigned_landings
from gatekeeper.install.source import REMOTE, Source
from gatekeeper.install.storage import network_warnings
from gatekeeper.install.surroundings import surroundings
from gatekeeper.policy.names import FOR, HEADS, count, shell_word
from gatekeeper.policy.problem import Advice, Command, Problem
from gatekeeper.store.gate import Gate


def advise(gate: Gate, source: Source | None, report: InstallReport) -> None:
    named = gate_to_name(report)
    remote = shell_word(named or REMOTE)
    if source and source.checkout:
        report.notes += _unlanded(source, report, remote)
        report.warnings += private_filter_warnings(source.git_dir)
        if Path(report.gate).is_relative_to(source.checkout):
            message = f"The gate is inside {source.checkout}, where `git clean` would delete it."
            step = Advice("Move it elsewhere, then run:", Command("install NEW_PATH"))
            report.warnings.append(Problem("gate-inside-checkout", message, step))
    report.warnings += [
        found for topic in surroundings(gate.config, report.checkout) for found in topic.warnings
    ]
    report.warnings += network_warnings(gate.layout)
    if report.tip is None:
        report.next_step = f"git push {remote} {shell_word(report.branch)}"
        return
    report.warnings += content_warnings(gate.git, report.branch)
    notes, commands = hooks_left_off(gate, report.tip, report.checkout)
    report.notes += notes
    report.warnings += unsigned_landings(gate.config, report.checkout, gate.layout.repo)
    report.suggestions = suggest_checks(gate, report.tip, named)
    report.suggestions += [line.aimed_at(named) if named else line for line in commands]
    report.next_step = Command("ticket new", gate=named, blank='"What you want done"')


def gate_to_name(report: InstallReport) -> str:
    """Empty where a command finds this gate by itself."""
    return "" if report.checkout and Path.cwd().is_relative_to(report.checkout) else report.gate


def suggest_checks(gate: Gate, tip: str, named: str) -> list[str]:
    """Lines for the user to run. Set-up runs the project's own code, so nothing is set unasked."""
    if gate.config.checks:
        return []
    lines = propose(gate.git, tip).commands(with_setup=not gate.config.runner.setup)
    return [line.aimed_at(named) if named else line for line in lines]


def _unlanded(source: Source, report: InstallReport, remote: str) -> list[Problem]:
    """People commit what was left out, and install again expecting the gate to take it."""
    branch, git = report.branch, source.git
    own = git.commit_of(HEADS + branch)
    if not own or not report.tip or not git.commit_of(report.tip):
        return []
    ahead = int(git.text("rev-list", "--count", f"{report.tip}..{own}"))
    message = f"Your {branch} has {count(ahead, 'commit')} that only a review can bring in."
    step = f"git push {remote} {shell_word(f'{branch}:{FOR}{branch}')}"
    return [Problem("unlanded", message, step)] if ahead else []
