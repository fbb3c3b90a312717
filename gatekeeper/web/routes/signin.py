"""Signing in and out."""

from __future__ import annotations

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from gatekeeper.store import tokens
from gatekeeper.store.gate import Gate
from gatekeeper.web.access import NOBODY, bearer_secret, unknown_token
from gatekeeper.web.routing import Routes, UserRequest, done, failure_response, read_form

routes = Routes()


async def trade_for_key(request: Request) -> Response:
    try:
        secret = (await read_form(request)).get("token", "")
        old_key = bearer_secret(request.headers.get("authorization", ""))
        return done(key=await run_in_threadpool(_sign_in, request.app.state.site.repo, secret, old_key))
    except Exception as error:
        return failure_response(request, error)


@routes.post("/signout", "read")
def sign_out(visit: UserRequest) -> Response:
    tokens.sign_out(visit.gate, visit.token)
    return done(go="/", signed_out=True)


def _sign_in(repo: str, secret: str, old_key: str) -> str:
    with Gate(repo, NOBODY) as gate:
        signed_in = tokens.sign_in(gate, secret)
        if signed_in is None:
            raise unknown_token()
        if replaced := tokens.find_token(gate, old_key):  # or each `serve` would leave one more key valid
            tokens.sign_out(gate, replaced)
        gate.log.info("signed-in", actor=signed_in[0].user, number=signed_in[0].id)
        return signed_in[1]
