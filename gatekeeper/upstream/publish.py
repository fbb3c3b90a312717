"""`upstream publish`: sends protected branches upstream, never by force. In pr mode, proposes instead."""

from __future__ import annotations

from functools import partial

from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket
from gatekeeper.upstream import joins
from gatekeeper.upstream.proposals import propose_branch, propose_ticket
from gatekeeper.upstream.remote import Upstream, open_upstream
from gatekeeper.upstream.report import BranchReport, UpstreamReport, exchange_tags, for_each_branch
from gatekeeper.upstream.standing import commits_ahead, compare, require_accounted_for, unrelated
from gatekeeper.upstream.tags import publish_tags


def publish(
    gate: Gate,
    ticket: Ticket | None = None,
    *,
    head: str | None = None,
    tags: bool = False,
    progress: Progress = SILENT,
) -> UpstreamReport:
    """`head` names the branch of a pull request."""
    with open_upstream(gate, progress) as upstream:
        if ticket and ticket.branch not in gate.config.protected:
            reason = f"{ticket.name} is for {ticket.branch}, which is not a protected branch any more."
            raise GateError("no-branch", reason, Command("config get protected"))
        if not upstream.follows:
            _require_push_mode_sense(ticket, head)
            work = partial(_publish_branch, upstream)
        elif ticket:
            work = partial(propose_ticket, upstream, ticket, head)
        else:
            work = partial(propose_branch, upstream, head)
        report = for_each_branch(upstream, [ticket.branch] if ticket else gate.config.protected, work)
        if tags:
            exchange_tags(upstream, report, publish_tags)
        if gate.config.receipts.sign and any(not branch.error for branch in report.branches):
            from gatekeeper.upstream.receipts import publish_receipts

            exchange_tags(upstream, report, publish_receipts)
    return report


def _require_push_mode_sense(ticket: Ticket | None, head: str | None) -> None:
    if head:
        reason = "--branch names the branch of a pull request, and upstream.mode is push."
        raise GateError("push-mode", reason, Command("upstream publish"))
    if ticket and ticket.state != "merged":
        reason = f"upstream.mode is push, so {ticket.name} lands here first, and goes upstream with {ticket.branch}."
        step = "merge" if ticket.state == "open" else "ticket reopen"
        raise GateError("push-mode", reason, Command(step, ticket.name))


def _publish_branch(upstream: Upstream, report: BranchReport, attempts: int = 3) -> None:
    gate, branch = upstream.gate, report.branch
    standing = compare(upstream, branch)
    ours, theirs = standing.ours, standing.theirs
    report.commit = theirs
    if ours is None:
        return report.conclude("missing", f"The gate has no branch {branch}.")
    if theirs and ours != theirs and standing.fork == ours:
        message = f"Upstream has all of {branch}, and {commits_ahead(gate, theirs, ours)} more."
        return report.conclude("behind", message, Command("upstream pull"))
    if theirs and standing.fork is None:
        raise unrelated(upstream, branch)
    if theirs and standing.fork != theirs:
        raise joins.diverged(upstream, ours, theirs, report)
    if ours == theirs:
        report.conclude("up-to-date", f"Upstream already has all of {branch}.")
    else:
        require_accounted_for(gate, branch)
        if refusal := upstream.push([f"{ours}:{HEADS}{branch}"]):
            if attempts > 1 and upstream.refs.get(HEADS + branch) != theirs:  # a teammate was quicker
                return _publish_branch(upstream, report, attempts - 1)
            step = Advice(
                "Put right what upstream names, and publish again. If it takes only pull requests:",
                Command("config set upstream.mode pr"),
            )
            raise GateError("upstream-refused", f"Upstream refused {branch}: {refusal}", step)
        gate.record("published", None, url=upstream.name, branch=branch, old=theirs, new=ours)
        gate.log.info("published", url=upstream.name, branch=branch, commit=ours, actor=gate.actor)
        sent = commits_ahead(gate, ours, theirs)
        report.conclude("published", f"Published {sent}: upstream's {branch} is now at {ours[:12]}.")
    report.commit = ours
    upstream.note_seen(branch, ours)
    joins.close_if_needless(gate, report)
