"""The review page, and the parts of it that are fetched on demand."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from gatekeeper.checks.results import without_colors
from gatekeeper.checks.view import file_tail, log_tail
from gatekeeper.core.redact import redact
from gatekeeper.flags.current import markers_left
from gatekeeper.flags.masking import mask_secrets
from gatekeeper.install.health import quick_problems
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.policy.standing import REQUEST_CHANGES, standing
from gatekeeper.repo.diffs import last_reviewed, list_commits
from gatekeeper.review.leftovers import leftover_warnings
from gatekeeper.review.readiness import Readiness, assess
from gatekeeper.review.reviews import is_barred
from gatekeeper.review.views import landing_command
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.checks import get_attempt
from gatekeeper.store.gate import Gate
from gatekeeper.store.landing_line import wishes
from gatekeeper.store.probes import probe_log_path, ticket_of_run
from gatekeeper.store.reviews import mark_seen
from gatekeeper.store.revisions import Revision, get_revision, list_revisions, newest_revision
from gatekeeper.store.viewed_files import mark_viewed
from gatekeeper.web.diff_page import LONGEST_DRAWN, ShownFile, file_numbers, mere_signals, shown_files
from gatekeeper.web.earlier_comments import follow_comments
from gatekeeper.web.failures import not_found
from gatekeeper.web.routes.tickets import heading
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
LOG_BYTES = 200_000
_MET_BY_APPROVING = ("not-approved", "flagged", "check-missing")


@routes.get("/tickets/{ticket}/review", "read")
def review(visit: UserRequest) -> Response:
    """With `live`, only what can change while the revision on screen stays the same."""
    gate, ticket, live = visit.gate, visit.ticket, bool(visit.text("live"))
    if newest_revision(gate, ticket.id) is None:
        return visit.page("unsubmitted.html", **heading(visit))
    revision, since = _revisions(visit)
    reviewed = last_reviewed(gate, ticket.id)
    if not live:
        mark_seen(gate, revision, whole=not since or since.number <= (reviewed.number if reviewed else 0))
        reviewed = last_reviewed(gate, ticket.id)  # a comment counts only once the change has been seen
    readiness = assess(gate, ticket) if ticket.state == "open" else None
    decisions = readiness.evidence.decisions if readiness and readiness.evidence else []
    requesters = [request.subject for request in standing(decisions, REQUEST_CHANGES)]
    return visit.page(
        "review.html",
        **heading(visit),
        **_diff_values(visit, revision, since),
        live=live,
        warnings=[] if live else leftover_warnings(gate, ticket),
        files=[] if live else shown_files(gate, revision, since),
        file_numbers=file_numbers(gate.layout.repo, revision, since),
        commits=[] if live else list_commits(gate, revision),
        comments=follow_comments(gate, revision),
        signals=mere_signals(gate, revision),
        opinion=agent_review_of(gate, revision),
        reviewed=reviewed and reviewed.number,
        requesters=requesters,
        markers=markers_left(gate, revision) if readiness and readiness.revision == revision else [],
        landing_command=readiness and landing_command(gate, ticket, readiness),
        approval_lands=readiness and _approval_lands(gate, readiness, requesters),
        wished_by=wishes(gate).get(ticket.id),
        barred=is_barred(gate, ticket),
        merges_here=not gate.config.rules().follows_upstream,
    )


@routes.get("/tickets/{ticket}/file", "read")
def file(visit: UserRequest) -> Response:
    """Each `show`, such as 10-29, unfolds those lines of the new side."""
    revision, since = _revisions(visit)
    shown = replace(_file(visit, revision, since), drawn=True, colored=True, unfolded=_unfolded(visit))
    return visit.fragment("file.html", file=shown, **_diff_values(visit, revision, since))


@routes.post("/tickets/{ticket}/viewed", "read")
def viewed(visit: UserRequest) -> Response:
    version = _file(visit, *_revisions(visit)).diff.version
    mark_viewed(visit.gate, visit.ticket.id, version, bool(visit.text("viewed")))
    return done()


@routes.get("/checks/log", "read")
def check_log(visit: UserRequest) -> Response:
    attempt = get_attempt(visit.gate, visit.required_number("attempt"))
    return _log(visit, log_tail(visit.gate, attempt.id, LOG_BYTES), attempt.ticket)


@routes.get("/probes/log", "read")
def probe_log(visit: UserRequest) -> Response:
    run = visit.required_number("run")
    ticket = ticket_of_run(visit.gate, run)
    return _log(visit, file_tail(probe_log_path(visit.gate, run), LOG_BYTES), ticket)


def _log(visit: UserRequest, text: str, ticket: int | None) -> Response:
    cut = len(text.encode()) >= LOG_BYTES
    text = without_colors(text)
    for revision in list_revisions(visit.gate, ticket) if ticket else []:
        text = mask_secrets(visit.gate, revision, text)
    return visit.fragment("log.html", text=redact(text).rstrip(), cut=cut)


def _approval_lands(gate: Gate, readiness: Readiness, requesters: list[str]) -> bool:
    """Whether this person's approval, and the checks that a merge runs, are all that is missing."""
    left = [blocker.code for blocker in readiness.blockers if blocker.code not in _MET_BY_APPROVING]
    own_request = ["changes-requested"] if gate.actor in requesters else []
    needed = readiness.requirement
    enough = needed is not None and needed.is_met_by({*readiness.approvers, gate.actor})
    return enough and left == own_request and not quick_problems(gate.layout)


def _file(visit: UserRequest, revision: Revision, since: Revision | None) -> ShownFile:
    files, index = shown_files(visit.gate, revision, since), visit.required_number("index")
    if index >= len(files):
        raise not_found("file in this change")
    return files[index]


def _unfolded(visit: UserRequest) -> list[range]:
    asked = [re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", text) for text in visit.fields.getlist("show")]
    if not all(asked):
        raise GateError("bad-request", "The field show needs two line numbers.", "Reload the page.")
    lines = [range(int(found[1]), int(found[2]) + 1) for found in asked if found]
    if sum(map(len, lines)) > LONGEST_DRAWN:
        reason = f"At most {LONGEST_DRAWN:,} lines of a file can be unfolded."
        raise GateError("too-large", reason, Command("checkout", visit.ticket.name))
    return lines


def _revisions(visit: UserRequest) -> tuple[Revision, Revision | None]:
    gate, ticket, since = visit.gate, visit.ticket, visit.number("since")
    revision = get_revision(gate, ticket.id, visit.number("revision"))
    return revision, get_revision(gate, ticket.id, since) if since and since < revision.number else None


def _diff_values(visit: UserRequest, revision: Revision, since: Revision | None) -> dict[str, Any]:
    split = visit.text("view") == "split"
    shown = {"revision": revision.number, "since": since and since.number, "view": "split" if split else None}

    def address(page: str = "review", **changes: object) -> str:
        query = {name: value for name, value in {**shown, **changes}.items() if value is not None}
        return f"/tickets/{visit.ticket.name}/{page}?{urlencode(query)}"

    return {"revision": revision, "since": since, "split": split, "address": address}
