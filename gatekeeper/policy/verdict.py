"""The landing rule for one landing. Hooks, the command line and the workbench all ask `judge`."""

from __future__ import annotations

from gatekeeper.policy.evidence import OVERTAKEN, SQUASH, Evidence
from gatekeeper.policy.names import count, some, ticket_name
from gatekeeper.policy.problem import Advice, Command, Problem, Shell
from gatekeeper.policy.requirement import Requirement
from gatekeeper.policy.rules import Rules
from gatekeeper.policy.standing import APPROVE, REQUEST_CHANGES, counting_approvals, is_ignored, standing

Finding = tuple[str, str, str]  # code, reason, next command

_CHECK_OUTCOMES = {"failed": "failed", "timed-out": "timed out", "could-not-run": "could not run"}


def judge(evidence: Evidence, rules: Rules) -> list[Problem]:
    """Every reason why this landing may not happen. None means that it may."""
    name = ticket_name(evidence.ticket)
    findings = _newest(evidence, name) or [
        finding
        for rule in (_tree, _content, _join, _requests, _dependencies, _approvals, _flags, _runs, _checks)
        for finding in rule(evidence, rules, name)
    ]
    # A push always hears this. Someone who only asks hears it last, once publishing is the next step.
    if rules.follows_upstream and (evidence.landing_tree is not None or not findings):
        reason = f"{evidence.branch} only follows its upstream, so {name} lands there, by a pull request."
        findings.append(("follows-upstream", reason, Command("upstream publish", name)))
    return [Problem(*finding, evidence.ticket) for finding in findings]


def _newest(evidence: Evidence, name: str) -> list[Finding]:
    if evidence.number == evidence.newest_number:
        return []
    reason = f"This is revision {evidence.number} of {name}, but the newest is {evidence.newest_number}."
    return [("stale-revision", reason, Command("review", name))]


def _tree(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    candidate, branch = evidence.candidate, evidence.branch
    if not candidate.clean:
        where = f" in {some(candidate.conflicts)}" if candidate.conflicts else ""
        return [("conflict", f"{name} conflicts with {branch}{where}.", Command("ticket update", name))]
    if evidence.landing_tree not in (None, candidate.tree):
        reason = f"The pushed files are not what {name}'s reviewed change gives on {branch}."
        return [("tree-mismatch", reason, Command("merge", name))]
    if candidate.tree == evidence.tip_tree and evidence.keeps_upstream is None:
        reason = f"{name} changes nothing: {branch} already has all of it."
        return [("empty", reason, Command("ticket close", name))]
    return []


def _content(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    if not (missing := evidence.missing_content):
        return []
    reason = f"The gate has lost {name}'s Git LFS content of {some(sorted(set(missing.values())))}."
    send = Shell(f"git lfs push --object-id gate {' '.join(sorted(missing)[:100])}")
    step = Advice(
        "Send it again, from a checkout:", send, "or from the ticket's clone:", Command("submit", name)
    )
    return [("lfs-missing", reason, step)]


def _join(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    if evidence.keeps_upstream is False:
        reason = f"{name} is to join upstream, but this revision no longer holds upstream's commits."
        return [("drops-upstream", reason, Command("upstream pull"))]
    if evidence.keeps_upstream and evidence.how == SQUASH:
        reason = f"{name} is to join upstream, and a squash would leave upstream's commits out."
        return [("drops-upstream", reason, Command("merge", name))]
    return []


def _requests(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    here = [
        (f"{request.subject} asked for changes to {name}.{_idle_dismissal(evidence, request.subject)}", name)
        for request in standing(evidence.decisions, REQUEST_CHANGES)
    ]
    elsewhere = [
        (f"{reviewer} asked for changes to this same commit in {ticket_name(other)}.", ticket_name(other))
        for other, reviewer in evidence.requests_elsewhere
    ]
    return [("changes-requested", reason, Command("review", where)) for reason, where in here + elsewhere]


def _idle_dismissal(evidence: Evidence, reviewer: str) -> str:
    last = [decision for decision in evidence.decisions if decision.subject == reviewer][-1]
    return f" Its dismissal does not count: {last.bar}" if is_ignored(last) else ""


def _dependencies(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    findings: list[Finding] = []
    for number, state in evidence.holds_work_of.items():
        other = ticket_name(number)
        if state == "open":
            reason, step = f"{name} holds work of {other}, which has not landed.", Command("review", other)
        elif state == OVERTAKEN:
            reason = f"{name} stands on {other}, which has landed, and part of that work was taken back."
            step = Command("ticket update", name)
        else:
            fate = "was closed" if state == "closed" else "landed in another form"
            reason, step = f"{name} holds commits of {other}, which {fate}.", Command("ticket update", name)
        findings.append(("depends-on", reason, step))
    for number, state in evidence.waits_for.items():
        other = ticket_name(number)
        if state == "closed":
            reason = f"{name} waits for {other}, which was closed."
            step = Command("ticket edit", name, "--no-after")
        else:
            reason, step = f"{name} waits for {other} to land.", Command("ticket show", other)
        findings.append(("depends-on", reason, step))
    return findings


def _approvals(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    need = Requirement(evidence, rules)
    if need.is_met:
        return []
    if evidence.keeps_upstream is None and (squashed := Requirement(evidence, rules, SQUASH)).is_met:
        cause = "changed after it was approved"
        if squashed.approvals < need.approvals:
            cause = f"also touch {some(evidence.passing_paths, 3)}, which nobody has approved"
        reason = f"{name}'s commits {cause}, so it can land only as a squash."
        return [("not-approved", reason, Command("merge", name))]
    have, source = len(need.approvers), f" (rule {some(need.set_by)})" if need.set_by else ""
    reason = f"Revision {evidence.number} of {name} "
    if have < need.approvals:
        reason += f"needs {count(need.approvals, 'approval')}{source} and has {have}."
    else:
        reason += "is not approved by an owner."
    for rule, owners in need.missing_owners(need.approvers).items():
        reason += f" Rule {rule} asks for {' or '.join(owners)}."
    for why in dict.fromkeys(need.objections.values()):
        lenient = [rule for rule in need.objections if need.objections[rule] == why]
        reason += f" Rule {some(lenient)} cannot approve it: {why}."
    counted = {approval.subject for approval in counting_approvals(evidence, SQUASH)}
    for approval in standing(evidence.decisions, APPROVE):
        if approval.bar:
            reason += f" {approval.bar}"
        elif approval.subject not in counted:
            reason += f" {approval.subject} approved an earlier, different change."
    return [("not-approved", reason, Command("review", name))]


def _flags(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    if evidence.flags_outdated:
        reason = f"{name}'s flags were found under other settings, and have not been looked for again."
        return [("flags-outdated", reason, Command("ticket show", name))]
    accepted = {found for approval in counting_approvals(evidence, SQUASH) for found in approval.accepted}
    if waiting := [code for code, findings in evidence.flags.items() if not findings <= accepted]:
        reason = f"{name} is flagged {', '.join(waiting)}. An approver must accept each flag by name."
        if accepted & {found for code in waiting for found in evidence.flags[code]}:
            reason += " More was found after it was approved."
        return [("flagged", reason, Command("review", name))]
    return []


def _runs(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    if evidence.active_run is None:
        return []
    reason = f"Run R-{evidence.active_run} is still at work on {name}."
    return [("run-active", reason, Command("session follow", name))]


def _checks(evidence: Evidence, rules: Rules, name: str) -> list[Finding]:
    if not evidence.candidate.clean or evidence.candidate.tree == evidence.tip_tree:
        return []  # there is nothing to check yet
    findings: list[Finding] = []
    for check in evidence.required_checks(rules):
        status = evidence.check_results.get(check)
        if status == "passed" or check in evidence.waived:
            continue
        if status is None:
            code, what = "check-missing", "has no result for"
        else:
            code, what = "check-failed", f"{_CHECK_OUTCOMES.get(status, status)} on"
        reason = f"Check {check} {what} {name} as it would land on {evidence.branch}."
        if lapses := [waiver.lapse for waiver in evidence.waivers if waiver.check == check]:
            reason += f" Its waiver does not count: {lapses[-1]}"
        findings.append((code, reason, Command("check", name, check)))
    return findings
