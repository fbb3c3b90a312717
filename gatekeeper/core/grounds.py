"""Why a landing was allowed, as its receipt will say it.

The hook writes this in the transaction in which it judged, since reviews, results and rules can all change before
the receipt is signed. A receipt may be published, so free text appears only as a digest.
"""

from __future__ import annotations

from gatekeeper.core.evidence import waivers
from gatekeeper.core.lean import sha256, to_json
from gatekeeper.policy.evidence import Evidence
from gatekeeper.policy.requirement import Requirement
from gatekeeper.policy.rules import Rules
from gatekeeper.policy.standing import APPROVE, counting_approvals, is_ignored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from sqlite3 import Connection

    Facts = dict[str, object]

_WORKER = "SELECT worker FROM assignments WHERE %s ORDER BY assignments.id DESC"


def grounds_of(connection: Connection, evidence: Evidence, rules: Rules) -> str:
    """As JSON."""
    need = Requirement(evidence, rules)
    revision = "SELECT sha, author FROM revisions WHERE id = ?"
    commit, author = connection.execute(revision, (evidence.revision,)).fetchone()
    (settings,) = connection.execute("SELECT settings FROM config_cache").fetchone()
    return to_json(
        {
            "revisionCommit": commit,
            "submittedBy": author,
            "required": {"approvals": need.approvals, "owners": need.owners},
            "approvals": list(_approvals(connection, evidence)),
            "rules": need.approving_rules,
            "dismissals": [
                {"name": decision.subject, "by": decision.actor}
                for decision in evidence.decisions
                if decision.kind == "dismiss"
                and decision.actor != decision.subject
                and not is_ignored(decision)
            ],
            "checks": list(_checks(connection, evidence, rules)),
            "flags": sorted(evidence.flags),
            "signals": sorted(evidence.signals),
            "runs": list(_runs(connection, evidence.ticket)),
            "settingsSha256": _digest(settings),
        }
    )


def _approvals(connection: Connection, evidence: Evidence) -> Iterator[Facts]:
    for approval in counting_approvals(evidence):
        authenticated, number, at = connection.execute(
            "SELECT reviews.id IN authenticated_reviews, number, reviews.created_at"
            " FROM reviews JOIN revisions ON revisions.id = revision"
            " WHERE reviews.ticket = ? AND subject = ? AND kind = ? ORDER BY reviews.id DESC",
            (evidence.ticket, approval.subject, APPROVE),
        ).fetchone()
        yield {
            "name": approval.subject,
            "authenticated": bool(authenticated),
            "revision": number,
            "at": at,
            "acceptedFlags": [code for code, found in evidence.flags.items() if found & {*approval.accepted}],
        }


def _checks(connection: Connection, evidence: Evidence, rules: Rules) -> Iterator[Facts]:
    tree = evidence.candidate.tree
    given = waivers(connection, rules, evidence.ticket, tree, rules.required_checks)
    waived = {waiver.check: row for row, waiver in given.items() if not waiver.lapse}
    for name, definition in rules.required_checks.items():
        check: Facts = {"name": name, "definition": definition}
        if name in evidence.skipped_checks:
            yield {**check, "status": "skipped"}
            continue
        attempts = connection.execute(
            f"SELECT status, confined, ({_WORKER % 'attempt = check_attempts.id'}) FROM check_attempts"
            " WHERE tree = ? AND name = ? AND definition = ? AND status != 'running' ORDER BY id",
            (tree, name, definition),
        ).fetchall()
        check["status"] = status = evidence.check_results.get(name, "missing")
        if attempts:
            _, confined, worker = attempts[-1]
            failures = sum(attempt[0] in ("failed", "timed-out") for attempt in attempts[:-1])
            check |= {"confined": bool(confined), "worker": worker, "earlierFailures": failures}
        if status != "passed":
            check["waiver"] = _waiver(connection, waived[name])
        yield check


def _waiver(connection: Connection, row: int) -> Facts:
    query = "SELECT actor, id IN authenticated_waivers, reason FROM waivers WHERE id = ?"
    actor, authenticated, reason = connection.execute(query, (row,)).fetchone()
    return {"name": actor, "authenticated": bool(authenticated), "reasonSha256": _digest(reason)}


def _runs(connection: Connection, ticket: int) -> Iterator[Facts]:
    for number, role, agent, model, confined, worker, prompt in connection.execute(
        f"SELECT id, role, agent, model, confined, ({_WORKER % 'run = runs.id'}), prompt FROM runs"
        " WHERE ticket = ? AND started_at NOT NULL ORDER BY id",
        (ticket,),
    ):
        yield {
            "id": f"R-{number}",
            "role": role,
            "agent": agent,
            "model": model,
            "confined": None if confined is None else bool(confined),
            "worker": worker,
            "promptSha256": _digest(prompt),
        }


def _digest(text: str) -> str:
    return sha256(text.encode())
