"""What a pull or a publish did, branch by branch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gatekeeper.policy.problem import GateError
from gatekeeper.upstream.remote import Upstream


@dataclass
class BranchReport:
    branch: str
    outcome: str = "failed"  # or: imported, published, proposed, up-to-date, ahead, behind, missing, diverged
    message: str = ""
    next: str | None = None
    commit: str | None = None  # upstream's, after the command
    ticket: str | None = None  # the one that was proposed, or that ends the divergence
    head: str | None = None  # the branch of a pull request
    link: str | None = None
    landed: list[str] = field(default_factory=list)  # tickets found to have landed upstream
    notes: list[str] = field(default_factory=list)
    error: GateError | None = None

    def conclude(self, outcome: str, message: str, next_step: str | None = None) -> None:
        self.outcome, self.message, self.next = outcome, message, next_step


@dataclass
class UpstreamReport:
    upstream: str
    branches: list[BranchReport]
    tags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    receipts: str | None = None  # published, up-to-date or refused
    error: GateError | None = None  # with the tags or the receipts

    @property
    def ok(self) -> bool:
        return not self.error and not any(branch.error for branch in self.branches)

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "ok": self.ok, "branches": [vars(each) for each in self.branches]}


def for_each_branch(
    upstream: Upstream, branches: Sequence[str], work: Callable[[BranchReport], None]
) -> UpstreamReport:
    """One branch's trouble does not hold up the others. An upstream that does not answer stops them all."""
    reports = [BranchReport(branch) for branch in branches]
    for position, report in enumerate(reports):
        try:
            work(report)
        except GateError as error:
            if error.code == "upstream-unreachable" and position == 0:
                raise
            upstream.gate.log.failure("upstream-failed", error, branch=report.branch, ticket=report.ticket)
            report.error = error
            report.conclude(
                "diverged" if error.code == "upstream-diverged" else "failed", error.message, error.next_step
            )
    return UpstreamReport(upstream.name, reports)


def exchange_tags(
    upstream: Upstream, report: UpstreamReport, work: Callable[[Upstream, UpstreamReport], None]
) -> None:
    """Branches have moved by now, and trouble with a tag or a receipt must not hide that."""
    try:
        work(upstream, report)
    except GateError as error:
        upstream.gate.log.failure("upstream-failed", error)
        report.error = report.error or error
