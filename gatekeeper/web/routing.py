"""Turns plain functions into routes. None can be declared without naming the role that it needs."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from gatekeeper.install.health import quick_problems
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.policy.problem import GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.store.tokens import Token
from gatekeeper.store.users import User
from gatekeeper.web.access import admitted, bearer_secret
from gatekeeper.web.address import Site
from gatekeeper.web.advice import as_text
from gatekeeper.web.failures import report, too_slow
from gatekeeper.web.rendering import render
from gatekeeper.web.submissions import Submissions

LARGEST_FORM = 2_000_000
FORM_SECONDS = 60.0
_MOST_FIELDS = 1000


@dataclass
class UserRequest:
    """One request of a signed-in user. `fields` is a POST's form, or else the query."""

    request: Request
    gate: Gate
    user: User
    token: Token
    fields: QueryParams

    @property
    def site(self) -> Site:
        site: Site = self.request.app.state.site
        return site

    @cached_property
    def ticket(self) -> Ticket:
        return get_ticket(self.gate, self.request.path_params["ticket"])

    def text(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int | None:
        return self.required_number(name) if self.text(name) else None

    def required_number(self, name: str) -> int:
        text = self.text(name)
        if not (text.isascii() and text.isdigit() and len(text) <= 15):
            reason = f"The field {name} needs a number."
            raise GateError("bad-request", reason, "Reload the page and try again.")
        return int(text)

    def fragment(self, template: str, **values: Any) -> Response:
        return HTMLResponse(render(template, user=self.user, **values))

    def page(self, template: str, **values: Any) -> Response:
        return self.fragment(
            template,
            site=self.site,
            git_url=self.site.git_url(self.request.headers["host"]),
            problems=quick_problems(self.gate.layout),
            **values,
        )


Handler = Callable[[UserRequest], Response]


class RoleRoute(Route):
    def __init__(self, method: str, path: str, role: str, handler: Handler) -> None:
        self.role = role
        self.handler = handler
        super().__init__(path, self._respond, methods=[method])

    async def _respond(self, request: Request) -> Response:
        try:
            fields = await read_form(request) if request.method == "POST" else request.query_params
        except GateError as error:
            return failure_response(request, error)
        return await run_in_threadpool(self._visit, request, fields)

    def _visit(self, request: Request, fields: QueryParams) -> Response:
        secret = bearer_secret(request.headers.get("authorization", ""))
        try:
            with admitted(request.app.state.site.repo, secret, self.role) as who:
                visit = UserRequest(request, *who, fields)
                try:
                    wake_queue(visit.gate)
                    return self._handle(visit)
                except Exception as error:  # while the gate is open, the error page can show its health
                    return failure_response(request, error, visit)
                finally:
                    if request.method == "POST":  # it may have added a job
                        wake_queue(visit.gate)
        except Exception as error:
            return failure_response(request, error)

    def _handle(self, visit: UserRequest) -> Response:
        request = visit.request
        if request.method == "POST" and (key := request.headers.get("idempotency-key")):
            submissions: Submissions = request.app.state.submissions
            return submissions.once(visit.token.id, request.url.path, key[:100], lambda: self.handler(visit))
        return self.handler(visit)


class Routes(list[RoleRoute]):
    def get(self, path: str, role: str) -> Callable[[Handler], Handler]:
        return self._adder("GET", path, role)

    def post(self, path: str, role: str) -> Callable[[Handler], Handler]:
        return self._adder("POST", path, role)

    def _adder(self, method: str, path: str, role: str) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(RoleRoute(method, path, role, handler))
            return handler

        return add


def done(message: str = "", *, go: str = "", **more: object) -> Response:
    """The answer to a form. The page shows the message, then goes to `go` or else refreshes itself."""
    return JSONResponse({"message": as_text(message), "go": go, **more})


def failure_response(request: Request, error: Exception, visit: UserRequest | None = None) -> Response:
    where = {"actor": visit and visit.user.name, "ticket": request.path_params.get("ticket")}
    cause, status = report(request.app.state.site.repo, error, path=request.url.path[:200], **where)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if request.method != "GET" or "json" in request.headers.get("accept", ""):
        said = {key: as_text(text) for key, text in cause.as_json().items()}
        return JSONResponse({"error": said}, status, headers)
    if status == 401:
        # A browser's first request has no key. This page holds no data; its script asks again with the key.
        return HTMLResponse(render("signin.html"), status, headers)
    if visit is None:
        return HTMLResponse(render("error.html", error=cause, user=None), status)
    response = visit.page("error.html", error=cause)
    response.status_code = status
    return response


async def read_form(request: Request) -> QueryParams:
    try:
        async with asyncio.timeout(FORM_SECONDS):
            body = b"".join([chunk async for chunk in limited_body(request, LARGEST_FORM)])
    except TimeoutError:
        raise too_slow(f"The form did not arrive within {FORM_SECONDS:g} seconds.") from None
    except ClientDisconnect:
        raise GateError("bad-request", "The request was cut off.", "Send it again.") from None
    if body.count(b"&") >= _MOST_FIELDS:
        raise GateError("too-large", f"A form may have at most {_MOST_FIELDS:,} fields.", "Send fewer.")
    return QueryParams(body.decode(errors="replace"))


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = GateError("too-large", f"The request is larger than {limit:,} bytes.", "Send less at a time.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk
