"""The routes, put together with what they share."""

from __future__ import annotations

import threading
import time
from collections import defaultdict

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from gatekeeper.agents.base import AgentSpec, Choices
from gatekeeper.agents.resolve import resolve_agent
from gatekeeper.runs.start import agent_choices
from gatekeeper.store.gate import Gate
from gatekeeper.web import git_http, lfs_http, worker_http
from gatekeeper.web.address import Site
from gatekeeper.web.changes import Changes
from gatekeeper.web.failures import not_found
from gatekeeper.web.feeds import Feeds
from gatekeeper.web.guard import Guard
from gatekeeper.web.relay import Relay
from gatekeeper.web.rendering import TEMPLATES
from gatekeeper.web.routes import (
    attachments,
    board,
    conversation,
    decisions,
    events,
    history,
    people,
    plans,
    queue,
    review,
    signin,
    tickets,
)
from gatekeeper.web.routing import RoleRoute, UserRequest, failure_response
from gatekeeper.web.submissions import Submissions

PAGES = (
    signin,
    board,
    tickets,
    conversation,
    review,
    decisions,
    history,
    people,
    queue,
    plans,
    attachments,
    events,
)
_KEPT_SECONDS = 600


def create_app(site: Site, changes: Changes, relay: Relay) -> Guard:
    app = Starlette(
        routes=[
            # All that can be had without a token: the product's own styles and scripts, and signing in.
            Mount("/static", StaticFiles(directory=TEMPLATES / "static")),
            Route("/signin", signin.trade_for_key, methods=["POST"]),
            *(route for page in PAGES for route in page.routes),
            *lfs_http.routes,
            *worker_http.routes,
            *git_http.routes,
            *(RoleRoute(method, "/{anything:path}", "read", _missing) for method in ("GET", "POST")),
        ],
        exception_handlers={Exception: _unexpected},
    )
    app.state.site = site
    app.state.changes = changes
    app.state.relay = relay
    app.state.feeds = Feeds(site.repo, changes)
    app.state.submissions = Submissions()
    app.state.choices = KnownChoices()
    return Guard(app, site)


def _missing(visit: UserRequest) -> Response:
    raise not_found("page")


def _unexpected(request: Request, error: Exception) -> Response:
    return failure_response(request, error)


class KnownChoices:
    def __init__(self) -> None:
        self._known: dict[str, tuple[AgentSpec, float, Choices]] = {}
        self._asking: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, gate: Gate, agent: str) -> Choices:
        spec = resolve_agent(gate.config, agent)
        with self._asking[spec.name]:
            known = self._known.get(spec.name)
            if known is None or known[0] != spec or known[1] < time.monotonic():
                known = spec, time.monotonic() + _KEPT_SECONDS, agent_choices(gate, spec.name)
                self._known[spec.name] = known
            return known[2]
