"""The Git LFS batch API with basic transfers. Whoever may fetch may download, and whoever may push may upload."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.lfs import OID, ContentStore, Pointer
from gatekeeper.store.gate import Gate
from gatekeeper.web import git_http
from gatekeeper.web.access import NOBODY
from gatekeeper.web.address import Site
from gatekeeper.web.failures import not_found, report, too_slow
from gatekeeper.web.git_http import FETCH, PUSH
from gatekeeper.web.routing import limited_body

MEDIA_TYPE = "application/vnd.git-lfs+json"
_OPERATIONS = ("download", "upload")
_LARGEST_BATCH = 1_000_000  # bytes; git-lfs asks for 100 files at a time

Handler = Callable[[Request, Site], Awaitable[Response]]


async def _batch(request: Request, site: Site) -> Response:
    await _admit(request, site, FETCH)
    operation, pointers = _read_batch(
        b"".join([chunk async for chunk in patient_body(request, _LARGEST_BATCH)])
    )
    if operation == "upload":
        await _admit(request, site, PUSH)
    store, limit = ContentStore(site.repo), await run_in_threadpool(_largest_file, site)

    def answer(pointer: Pointer) -> dict[str, Any]:
        if operation == "download" and not store.has(pointer):
            return {"error": {"code": 404, "message": "The gate does not have this content."}}
        if operation == "upload" and store.has(pointer):
            return {}
        if operation == "upload" and pointer.size > limit:
            return {"error": {"code": 422, "message": _as_text(_too_large(limit))}}
        href = f"{site.git_url(request.headers['host'])}/info/lfs/objects/{pointer.oid}"
        header = {"Authorization": request.headers["authorization"]}
        return {"authenticated": True, "actions": {operation: {"href": href, "header": header}}}

    objects = await run_in_threadpool(lambda: [pointer._asdict() | answer(pointer) for pointer in pointers])
    return JSONResponse(
        {"transfer": "basic", "objects": objects, "hash_algo": "sha256"}, media_type=MEDIA_TYPE
    )


async def _download(request: Request, site: Site) -> Response:
    await _admit(request, site, FETCH)
    return content_response(request)


def content_response(request: Request) -> Response:
    path = ContentStore(request.app.state.site.repo).path(_oid(request))
    if not path.is_file():
        raise not_found("Git LFS content")
    return FileResponse(path, media_type="application/octet-stream", filename=path.name)


async def _upload(request: Request, site: Site) -> Response:
    await _admit(request, site, PUSH)
    await keep_content(request, await run_in_threadpool(_largest_file, site))
    return Response()


async def keep_content(request: Request, limit: int) -> None:
    with ExitStack() as stack:
        file = stack.enter_context(ContentStore(request.app.state.site.repo).receiving(_oid(request)))
        async for chunk in patient_body(request, limit):
            await run_in_threadpool(file.write, chunk)
        await run_in_threadpool(stack.close)  # which reads it all again, and syncs it


async def _locks(request: Request, site: Site) -> Response:
    """git-lfs asks before each push. This status tells it to go on, and to ask no more."""
    return JSONResponse({"message": "A gate has no file locks."}, 404, media_type=MEDIA_TYPE)


def _route(path: str, handler: Handler, *methods: str) -> Route:
    async def respond(request: Request) -> Response:
        site: Site = request.app.state.site
        try:
            return await handler(request, site)
        except Exception as error:
            cause, status = report(site.repo, error, path="lfs")
            status = 422 if cause.code == "lfs-corrupt" else status
            headers = {"LFS-Authenticate": 'Basic realm="gatekeeper"'} if status == 401 else None
            return JSONResponse({"message": _as_text(cause)}, status, headers, MEDIA_TYPE)

    return Route(f"/{{name}}.git/info/lfs/{path}", respond, methods=list(methods))


routes = [
    _route("objects/batch", _batch, "POST"),
    _route("objects/{oid}", _download, "GET"),
    _route("objects/{oid}", _upload, "PUT"),
    _route("locks{rest:path}", _locks, "GET", "POST"),
]


async def _admit(request: Request, site: Site, service: str) -> None:
    await run_in_threadpool(git_http._admit, request, site, service)


async def patient_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    chunks, patience = limited_body(request, limit), git_http.SILENCE_SECONDS
    try:
        while (chunk := await asyncio.wait_for(anext(chunks, None), patience)) is not None:
            yield chunk
    except (TimeoutError, ClientDisconnect) as error:
        raise too_slow("The rest of the request did not arrive.") from error


def _read_batch(body: bytes) -> tuple[str, list[Pointer]]:
    refusal = GateError(
        "bad-request", "This is not a Git LFS batch request with SHA-256 digests.", "Use git-lfs."
    )
    try:
        asked = json.loads(body)
        pointers = [Pointer(one["oid"], one["size"]) for one in asked["objects"]]
        is_sound = all(OID.fullmatch(oid) and type(size) is int and size >= 0 for oid, size in pointers)
        if is_sound and asked["operation"] in _OPERATIONS and asked.get("hash_algo", "sha256") == "sha256":
            return asked["operation"], pointers
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise refusal from error
    raise refusal


def _oid(request: Request) -> str:
    if not OID.fullmatch(oid := str(request.path_params["oid"])):
        raise not_found("Git LFS content")
    return oid


def _largest_file(site: Site) -> int:
    with Gate(site.repo, NOBODY) as gate:
        return gate.config.limits.pack_size


def _too_large(limit: int) -> GateError:
    reason = f"The file is larger than limits.pack_size ({limit:,} bytes)."
    return GateError("too-large", reason, Command("config get limits.pack_size"))


def _as_text(error: GateError) -> str:
    """git-lfs shows this to its user."""
    return f"gatekeeper: refused [{error.code}] {error.message} next: {error.next_step}"
