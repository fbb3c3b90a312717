"""What reviewers post. Each names the revision that was on their screen."""

from __future__ import annotations

from starlette.responses import Response

from gatekeeper.policy.problem import GateError
from gatekeeper.review import reviews
from gatekeeper.review.places import NEW, OLD, Place
from gatekeeper.runs.prompts import review_prompt
from gatekeeper.runs.start import start_run
from gatekeeper.web.routes.conversation import address_of
from gatekeeper.web.routes.tickets import keep_failure, start
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()


@routes.post("/tickets/{ticket}/comment", "push")
def comment(visit: UserRequest) -> Response:
    path, side = visit.text("path"), OLD if visit.text("side") == OLD else NEW
    at = Place(path, visit.number("line"), side, visit.number("since")) if path else None
    reviews.comment(visit.gate, visit.ticket, visit.text("message"), revision=_on_screen(visit), at=at)
    return done()


@routes.post("/tickets/{ticket}/approve", "review")
def approve(visit: UserRequest) -> Response:
    accepted, message = visit.fields.getlist("accept"), visit.text("message")
    revision = reviews.approve(
        visit.gate, visit.ticket, revision=_on_screen(visit), accept=accepted, message=message
    )
    return merge(visit) if visit.text("merge") else done(f"Approved revision {revision.number}.")


@routes.post("/tickets/{ticket}/request-changes", "review")
def request_changes(visit: UserRequest) -> Response:
    reviews.request_changes(visit.gate, visit.ticket, visit.text("message"), revision=_on_screen(visit))
    return fix(visit) if visit.text("run") else done("Asked for changes.")


@routes.post("/tickets/{ticket}/fix", "push")
def fix(visit: UserRequest) -> Response:
    """Sends the open comments, failed checks and blocking findings to the agent."""
    gate, ticket = visit.gate, visit.ticket
    try:
        run = start_run(gate, ticket, review_prompt(gate, ticket), keep_warm=True)
    except GateError as error:  # a request for changes that came with it still stands
        keep_failure(visit, ticket, error)
        return done("Nothing was sent to the agent.")
    return done("Sent to the agent.", go=address_of(run))


@routes.post("/tickets/{ticket}/revoke", "read")
def revoke(visit: UserRequest) -> Response:
    """One's own approval or request, also after losing the role that it took."""
    reviews.revoke(visit.gate, visit.ticket)
    return done("Withdrew your review.")


@routes.post("/tickets/{ticket}/dismiss", "review")
def dismiss(visit: UserRequest) -> Response:
    reviews.dismiss(visit.gate, visit.ticket, visit.text("reviewer"), visit.text("reason"))
    return done("Dismissed the request for changes.")


@routes.post("/tickets/{ticket}/waive", "review")
def waive(visit: UserRequest) -> Response:
    name = visit.text("name")
    reviews.waive(visit.gate, visit.ticket, name, visit.text("reason"), revision=_on_screen(visit))
    return done(f"Waived {name} for this tree only.")


@routes.post("/tickets/{ticket}/merge", "review")
def merge(visit: UserRequest) -> Response:
    return start(visit, "merge")


def _on_screen(visit: UserRequest) -> int:
    return visit.required_number("revision")
