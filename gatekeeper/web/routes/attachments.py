"""Files that are pasted or dropped into a form, and reading those of a ticket."""

from __future__ import annotations

import asyncio

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from gatekeeper.policy.problem import GateError
from gatekeeper.review.attachments import LARGEST_FILE, Upload, checked, held, hold
from gatekeeper.store.attachments import content_of, list_attachments
from gatekeeper.web.failures import not_found, too_slow
from gatekeeper.web.routing import (
    FORM_SECONDS,
    RoleRoute,
    Routes,
    UserRequest,
    failure_response,
    limited_body,
)

routes = Routes()


class UploadRoute(RoleRoute):
    """Its body is one file, and its fields are in the query."""

    async def _respond(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(FORM_SECONDS):
                request.state.file = b"".join([chunk async for chunk in limited_body(request, LARGEST_FILE)])
        except (TimeoutError, ClientDisconnect):
            return failure_response(request, too_slow("The file did not arrive whole."))
        except GateError as error:
            return failure_response(request, error)
        return await run_in_threadpool(self._visit, request, request.query_params)


def upload(visit: UserRequest) -> Response:
    """The form then names the file by its number, in the field `attach`."""
    return JSONResponse({"id": hold(visit.gate, checked(visit.text("name"), visit.request.state.file))})


routes.append(UploadRoute("POST", "/attachments", "push", upload))


@routes.get("/tickets/{ticket}/attachments/{number}", "read")
def download(visit: UserRequest) -> Response:
    """Never as its own type, so that no browser runs what is in it."""
    for one in list_attachments(visit.gate, visit.ticket.id):
        if str(one.id) == visit.request.path_params["number"]:
            headers = {"Content-Disposition": "attachment"}
            return Response(
                content_of(visit.gate, one), headers=headers, media_type="application/octet-stream"
            )
    raise not_found("attachment")


def uploads(visit: UserRequest) -> list[Upload]:
    """Call it in the transaction that attaches them."""
    return held(visit.gate, visit.fields.getlist("attach"))
