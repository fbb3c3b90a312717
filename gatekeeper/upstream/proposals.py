"""pr mode: the landing rule is applied here, and the landing itself is left to a pull request."""

from __future__ import annotations

import re

from gatekeeper.core.text import one_line
from gatekeeper.landing.commits import build_landing, landing_strategy
from gatekeeper.policy.evidence import SQUASH
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.policy.refs import look_alike
from gatekeeper.review.checking import check_revision, checks_to_run
from gatekeeper.review.readiness import Readiness, assess
from gatekeeper.review.tickets import require_open
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import Ticket
from gatekeeper.store.upstream import Proposal, insert_proposal, list_proposals
from gatekeeper.upstream.links import link_in, pull_request_link
from gatekeeper.upstream.pull import Puller, missing_branch
from gatekeeper.upstream.remote import Upstream
from gatekeeper.upstream.report import BranchReport
from gatekeeper.upstream.standing import require_accounted_for


def propose_ticket(upstream: Upstream, ticket: Ticket, head: str | None, report: BranchReport) -> None:
    gate, branch = upstream.gate, ticket.branch
    report.ticket = require_open(gate, ticket).name
    Puller(upstream).pull_branch(report)  # checks must run on what upstream has now
    if ticket.name in report.landed:
        return report.conclude("up-to-date", f"{ticket.name} has already landed upstream.")
    if (theirs := report.commit) is None:
        raise missing_branch(upstream, branch)
    if report.outcome == "ahead":
        reason = f"{report.message} A pull request for {ticket.name} would need that work, so it goes first."
        raise GateError("upstream-diverged", reason, Command("upstream publish"))
    if report.outcome == "imported":
        report.notes.append(report.message)
    tip = gate.tip(branch)
    # After a rejoin the gate has upstream's files, but also history that must not go back there.
    how = landing_strategy(gate, ticket) if tip == theirs else SQUASH
    readiness = _pass_the_rule(upstream, ticket, how)
    revision = readiness.revision or get_revision(gate, ticket.id)
    earlier = list_proposals(gate, ticket.id)
    head = head or (earlier[0].head if earlier else _new_head(upstream, ticket))
    same = (each for each in earlier if (each.revision, each.onto) == (revision.id, theirs))
    commit = next((each.sha for each in same if each.sha == upstream.refs.get(HEADS + head)), None)
    if commit is None:
        commit = build_landing(
            gate, ticket, revision, tip, how, readiness.approvers, upstream.progress, parent=theirs
        )
    proposal = Proposal(revision.id, head, commit, theirs, readiness.approvers, readiness.approving_rules)
    _send(upstream, ticket, proposal, report)


def propose_branch(upstream: Upstream, head: str | None, report: BranchReport) -> None:
    """For what landed before the gate began to follow upstream."""
    gate, branch = upstream.gate, report.branch
    try:
        Puller(upstream).pull_branch(report)
    except GateError as error:
        if error.code != "upstream-diverged":
            raise
    else:
        if report.outcome != "ahead":
            hint = Advice("In pr mode, publish a ticket:", Command("upstream publish TICKET"))
            report.message = Advice(report.message, hint)
            return
    require_accounted_for(gate, branch)
    if head and branch != gate.config.protected[0]:  # or each branch would replace the one before it
        head = f"{head}-{branch}"
    proposal = Proposal(None, head or f"gatekeeper/{branch}", gate.tip(branch), report.commit or "", ())
    _send(upstream, None, proposal, report)


def _pass_the_rule(upstream: Upstream, ticket: Ticket, how: str) -> Readiness:
    gate = upstream.gate
    readiness = assess(gate, ticket, how)
    if names := checks_to_run(gate, readiness):
        check_revision(gate, ticket, upstream.progress, names)
        readiness = assess(gate, require_open(gate, ticket), how)
    blockers = [blocker for blocker in readiness.blockers if blocker.code != "follows-upstream"]
    if blockers:
        raise _refused(gate, ticket, sorted(blockers, key=lambda blocker: blocker.code == "check-missing"))
    return readiness


def _refused(gate: Gate, ticket: Ticket, blockers: list[Problem]) -> GateError:
    first, others = blockers[0], [blocker for blocker in blockers[1:] if blocker.code != "check-missing"]
    reason = first.message + "".join(f" [{blocker.code}] {blocker.message}" for blocker in others)
    gate.record("refusal", ticket.id, code=first.code, reason=one_line(reason), ref="upstream")
    return first.error(message=reason)


def _new_head(upstream: Upstream, ticket: Ticket) -> str:
    """Every teammate's gate has a T-1, so the title is part of the name."""
    slug = "-".join(re.findall(r"[a-z0-9]+", ticket.title.lower()))[:40]
    return _unused(upstream, f"gatekeeper/{ticket.name}-{slug}".rstrip("-"))


def _unused(upstream: Upstream, head: str) -> str:
    name, number = head, 1
    while HEADS + name in upstream.refs:
        number += 1
        name = f"{head}-{number}"
    return name


def _send(upstream: Upstream, ticket: Ticket | None, proposal: Proposal, report: BranchReport) -> None:
    gate, head, number = upstream.gate, proposal.head, ticket.id if ticket else None
    publish = f"upstream publish {ticket.name}" if ticket else "upstream publish"
    if look_alike(head, gate.config.protected) or gate.git.attempt("check-ref-format", HEADS + head)[0]:
        reason = f"{one_line(head)} cannot be the branch of a pull request."
        raise GateError("bad-branch", reason, Command(publish))
    present, subject = upstream.refs.get(HEADS + head), ticket.name if ticket else report.branch
    if present == proposal.sha:
        message = f"{subject} is already upstream, on {head}."
    else:
        if present and not any(
            (each.head, each.sha) == (head, present) for each in list_proposals(gate, number)
        ):
            reason = (
                f"Upstream's {head} holds commits that this gate did not put there, so it was left alone."
            )
            raise GateError(
                "upstream-branch-taken", reason, Command(publish, "--branch", _unused(upstream, head))
            )
        insert_proposal(gate, number, proposal)
        if refusal := upstream.push(
            [f"{proposal.sha}:{HEADS}{head}"], lease=f"{HEADS}{head}:{present or ''}"
        ):
            step = Advice(
                "Put right what upstream names, and publish again. For another name:",
                Command(publish, "--branch", "NAME"),
            )
            raise GateError("upstream-refused", f"Upstream refused {head}: {refusal}", step)
        sent = {"url": upstream.name, "branch": head, "old": present, "new": proposal.sha}
        gate.record("published", number, **sent, approvers=proposal.approvers, rules=proposal.rules)
        gate.log.info("published", ticket=report.ticket, actor=gate.actor, **sent)
        message, report.link = f"{subject} is upstream, on {head}.", link_in(upstream.remarks)
    report.head = head
    report.link = report.link or pull_request_link(upstream.name, report.branch, head)
    report.conclude("proposed", message, Command("upstream pull"))
