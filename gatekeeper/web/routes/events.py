"""The event stream that every open page follows."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import nullcontext

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.policy.problem import GateError
from gatekeeper.store.sessions import get_session
from gatekeeper.web.access import admitted, bearer_secret
from gatekeeper.web.changes import Changes
from gatekeeper.web.failures import report
from gatekeeper.web.feeds import Feed, Feeds
from gatekeeper.web.routing import Routes, UserRequest

routes = Routes()
RECHECK_SECONDS = 2.0
_QUIET_SECONDS = 10.0  # a process can die, or a hook be removed, with no write to the database
_PAUSE_SECONDS = 0.25
_CHANGED = "event: changed\ndata: {}\n\n"


@routes.get("/events", "read")
def events(visit: UserRequest) -> Response:
    """`changed` asks the page to refresh its live regions. `parts` carries a session's transcript."""
    session = get_session(visit.gate, visit.text("session")).id if visit.text("session") else None
    last = visit.request.headers.get("last-event-id", "")
    cursor = int(last) if last.isascii() and last.isdigit() and len(last) <= 15 else 0
    stream = _stream(visit.request, session, cursor)
    return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


async def _stream(request: Request, session: int | None, cursor: int) -> AsyncIterator[str]:
    changes: Changes = request.app.state.changes
    feeds: Feeds = request.app.state.feeds
    told, told_at, checked_at = -1, 0.0, time.monotonic()
    joining = True
    with nullcontext() if session is None else feeds.follow(session) as feed:
        while not changes.closed and (feed is None or feeds.working):
            now, seen = time.monotonic(), feed.updated.version if feed else 0
            if now - checked_at > RECHECK_SECONDS:
                checked_at = now
                if not await run_in_threadpool(_still_admitted, request):
                    return
            if feed and feed.cursor > cursor:
                message, cursor, joining = _parts(feed, cursor, joining), feed.cursor, False
                yield message
            if now - told_at > (_QUIET_SECONDS if changes.version == told else _PAUSE_SECONDS):
                told, told_at = changes.version, now
                yield _CHANGED
            if feed:
                await feed.updated.after(seen, _PAUSE_SECONDS)
            else:
                await asyncio.sleep(_PAUSE_SECONDS)
                await changes.after(told, RECHECK_SECONDS)


def _parts(feed: Feed, cursor: int, joining: bool) -> str:
    news = [
        {"id": one.id, "parent": one.parent, "html": one.html}
        for bubble in feed.bubbles
        for one in bubble.news(cursor, joining=joining)
    ]
    return f"id: {feed.cursor}\nevent: parts\ndata: {json.dumps(news)}\n\n"


def _still_admitted(request: Request) -> bool:
    """A revoked token ends its streams too. This is also when a killed run is noticed."""
    repo = request.app.state.site.repo
    try:
        with admitted(repo, bearer_secret(request.headers["authorization"]), "read") as (gate, _, _):
            wake_queue(gate)
    except GateError as error:
        report(repo, error, path="/events")
        return False
    return True
