"""Where each reviewer stands after a ticket's reviews."""

from __future__ import annotations

from gatekeeper.policy.evidence import SQUASH, Decision, Evidence
from gatekeeper.policy.names import is_agent

APPROVE, REQUEST_CHANGES = "approve", "request-changes"
_WITHDRAWS = {"revoke": APPROVE, "dismiss": REQUEST_CHANGES}


def bar(actor: str, *, lost_role: bool, contributors: set[str], self_approval: bool) -> str:
    """Why this actor's approval, waiver or dismissal does not count. Empty if it does."""
    if is_agent(actor):
        return f"{actor} is an agent."
    if lost_role:
        return f"{actor} has since been removed, or lost the review role."
    if not self_approval and actor in contributors:
        return f"{actor} worked on it, and self_approval is off."
    return ""


def is_ignored(decision: Decision) -> bool:
    """Anyone may take back their own word. Setting aside another's needs a say."""
    return bool(decision.bar) and decision.actor != decision.subject


def standing(decisions: list[Decision], kind: str) -> list[Decision]:
    """The approvals, or the requests for changes, that are each still their author's last word."""
    last: dict[str, Decision] = {}
    for decision in decisions:
        if is_ignored(decision):
            continue
        if decision.kind not in _WITHDRAWS:
            last[decision.subject] = decision
        elif decision.subject in last and last[decision.subject].kind == _WITHDRAWS[decision.kind]:
            del last[decision.subject]
    return [decision for decision in last.values() if decision.kind == kind]


def counting_approvals(evidence: Evidence, how: str | None = None) -> list[Decision]:
    """An approval carried from commits that differ covers the content alone, so only a squash."""
    squash = (how or evidence.how) == SQUASH
    covered = {evidence.revision} | {source for source, match in evidence.carried.items() if match or squash}
    return [
        approval
        for approval in standing(evidence.decisions, APPROVE)
        if approval.revision in covered and not approval.bar
    ]
