"""A ticket as plain data: what `--json` prints, and what the terminal and the workbench show."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from gatekeeper.policy.names import ticket_name
from gatekeeper.review.readiness import Readiness, assess
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landing_of
from gatekeeper.store.reviews import list_reviews, list_waivers
from gatekeeper.store.revisions import Revision, list_flags, list_revisions
from gatekeeper.store.tickets import Ticket, get_ticket


def ticket_summary(ticket: Ticket) -> dict[str, Any]:
    return {
        "id": ticket.name,
        "title": ticket.title,
        "state": ticket.state,
        "branch": ticket.branch,
        "author": ticket.author,
        "created_at": ticket.created_at,
        "updated_at": ticket.updated_at,
    }


def ticket_view(gate: Gate, ticket: Ticket) -> dict[str, Any]:
    ticket = get_ticket(gate, ticket.id)
    readiness = assess(gate, ticket) if ticket.state == "open" else Readiness([])
    landing, clone = landing_of(gate, ticket.id), gate.layout.clone(ticket.id)
    candidate = readiness.evidence.candidate if readiness.evidence else None
    return {
        **ticket_summary(ticket),
        "body": ticket.body,
        "clone": clone if os.path.isdir(clone) else None,
        "after": [ticket_name(other) for other in ticket.waits_for],
        "paths": list(ticket.paths),
        "revisions": [revision_view(gate, revision) for revision in list_revisions(gate, ticket.id)],
        "reviews": [
            {**dataclasses.asdict(review), "ticket": ticket.name} for review in list_reviews(gate, ticket.id)
        ],
        "waivers": list_waivers(gate, ticket.id),
        "approvers": list(landing.approvers if landing else readiness.approvers),
        "candidate_tree": candidate.tree if candidate and candidate.clean else None,
        "blockers": [blocker.as_json() for blocker in readiness.blockers],
        "ready": ticket.state == "open" and not readiness.blockers,
        "landing": landing
        and {"commit": landing.new, "how": landing.kind, "actor": landing.actor, "at": landing.at},
    }


def revision_view(gate: Gate, revision: Revision) -> dict[str, Any]:
    return {
        "number": revision.number,
        "commit": revision.sha,
        "base": revision.base,
        "ref": revision.ref,
        "author": revision.author,
        "run": revision.run and f"R-{revision.run}",
        "message": revision.message,
        "created_at": revision.created_at,
        "flags": [
            {key: flag[key] for key in ("code", "path", "line", "reason")}
            for flag in list_flags(gate, revision)
        ],
    }
