"""Where each reviewer stands after a ticket's reviews."""

from __future__ import annotations

from gatekeeper.policy.evidence import SQUASH, Decision, Evidence
from gatekeeper.policy.names import is_agent
from gatekeeper.policy.rules import Rules

APPROVE, REQUEST_CHANGES = "approve", "request-changes"
_WITHDRAWS = {"revoke": APPROVE, "dismiss": REQUEST_CHANGES}


def standing(decisions: list[Decision], kind: str) -> list[Decision]:
    """The approvals, or the requests for changes, that are each still their author's last word."""
    last: dict[str, Decision] = {}
    for decision in decisions:
        if decision.kind not in _WITHDRAWS:
            last[decision.subject] = decision
        elif decision.subject in last and last[decision.subject].kind == _WITHDRAWS[decision.kind]:
            del last[decision.subject]
    return [decision for decision in last.values() if decision.kind == kind]


def counting_approvals(evidence: Evidence, rules: Rules, how: str | None = None) -> list[Decision]:
    """An approval carried from commits that differ covers the content alone, so only a squash."""
    squash = (how or evidence.how) == SQUASH
    covered = {evidence.revision} | {source for source, match in evidence.carried.items() if match or squash}
    return [
        approval
        for approval in standing(evidence.decisions, APPROVE)
        if approval.revision in covered
        and not is_agent(approval.subject)
        and (rules.self_approval or approval.subject not in evidence.contributors)
    ]
