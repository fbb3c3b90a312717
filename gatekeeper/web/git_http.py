"""git's smart HTTP protocol, streamed both ways through `git http-backend`."""

from __future__ import annotations

import asyncio
from asyncio.subprocess import PIPE
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from gatekeeper.core.git import isolated_environment
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.install.health import require_healthy
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.policy.problem import GateError
from gatekeeper.store.gate import Gate
from gatekeeper.web.access import admitted, git_secret
from gatekeeper.web.address import Site
from gatekeeper.web.failures import not_found, report, too_slow
from gatekeeper.web.guard import as_text
from gatekeeper.web.routing import limited_body

PUSH, FETCH = "git-receive-pack", "git-upload-pack"
ROLES = {PUSH: "push", FETCH: "read"}
LARGEST_BODY = {PUSH: 2 * 1024**3, FETCH: 10 * 1024**2}
SILENCE_SECONDS = 600.0  # git is silent while it packs a large push
_CHUNK = 256 * 1024
_PASSED_HEADERS = {
    "content-type": "CONTENT_TYPE",
    "content-encoding": "HTTP_CONTENT_ENCODING",
    "git-protocol": "GIT_PROTOCOL",
}


async def _respond(request: Request) -> Response:
    site: Site = request.app.state.site
    is_post = request.method == "POST"
    service = request.url.path.rpartition("/")[2] if is_post else request.query_params.get("service", "")
    try:
        actor = await run_in_threadpool(_admit, request, site, service)
    except Exception as error:
        return _refusal(site, error)
    return _Backend(site, service, actor)


# Only these two: the "dumb" protocol would serve the gate's files.
routes = [
    Route("/{name}.git/info/refs", _respond, methods=["GET"]),
    Route("/{name}.git/{service}", _respond, methods=["POST"]),
    # Also without ".git". Were that refused as unauthorised, git would erase the stored token.
    Route("/{name}/info/refs", _respond, methods=["GET"]),
    *(Route(f"/{{name}}/{service}", _respond, methods=["POST"]) for service in ROLES),
]


def _admit(request: Request, site: Site, service: str) -> str:
    secret = git_secret(request.headers.get("authorization", ""))
    with admitted(site.repo, secret, ROLES.get(service, "read")) as (gate, user, _):
        if request.path_params["name"] != site.name or service not in ROLES:
            raise not_found("repository or git service")
        if service == PUSH:
            require_healthy(gate.layout)  # with a hook missing, git would take anything
        return user.name


def _refusal(site: Site, error: Exception) -> Response:
    cause, status = report(site.repo, error, path="git")
    return as_text(cause, status, {"WWW-Authenticate": 'Basic realm="gatekeeper"'} if status == 401 else None)


class _Backend(Response):
    def __init__(self, site: Site, service: str, actor: str) -> None:
        super().__init__()
        self.site, self.service, self.actor = site, service, actor
        self.log = Log(Layout(site.repo).log)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        # Its own session, so that Ctrl-C at the server does not cut a push off in the middle of its hooks.
        git = await asyncio.create_subprocess_exec(
            *("git", "http-backend"),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=self._environment(request),
            cwd=self.site.repo,
            start_new_session=True,
        )
        assert git.stdin and git.stdout and git.stderr
        feeding = asyncio.create_task(self._feed(request, git.stdin))
        complaints = asyncio.create_task(git.stderr.read())
        status = await self._relay(request, git.stdout, feeding, send)
        errors = (await complaints).decode(errors="replace").strip()
        if await git.wait() or status >= 400:
            self.log.warning("git-http-failed", service=self.service, actor=self.actor, message=errors)
        if (self.service, request.method) == (PUSH, "POST"):
            await run_in_threadpool(self._wake_queue)

    def _wake_queue(self) -> None:
        with Gate(self.site.repo, self.actor) as gate:
            wake_queue(gate)

    async def _relay(
        self,
        request: Request,
        output: asyncio.StreamReader,
        feeding: asyncio.Task[GateError | None],
        send: Send,
    ) -> int:
        """Passes git's reply on, and returns its status."""
        status, headers = await _cgi_head(output)
        chunk = await output.read(_CHUNK)  # proxies dislike a reply that starts before the upload ends
        if not chunk and (refused := await feeding):
            await _refusal(self.site, refused)(request.scope, request.receive, send)
            return status
        await send({"type": "http.response.start", "status": status, "headers": headers})
        while chunk:  # to the end even if the client has gone: git must finish what it has accepted
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            chunk = await output.read(_CHUNK)
        if refused := await feeding:
            report(self.site.repo, refused, path="git", actor=self.actor)
        await send({"type": "http.response.body"})
        return status

    async def _feed(self, request: Request, stdin: asyncio.StreamWriter) -> GateError | None:
        try:
            chunks = limited_body(request, LARGEST_BODY[self.service])
            while (chunk := await asyncio.wait_for(anext(chunks, None), SILENCE_SECONDS)) is not None:
                # If git has stopped reading, its reply says why, and the client hears it once it has sent all.
                if not stdin.is_closing():
                    stdin.write(chunk)
                    with suppress(ConnectionError):
                        await stdin.drain()
        except ClientDisconnect:
            self.log.warning("git-http-dropped", service=self.service, actor=self.actor)
        except TimeoutError:
            return too_slow(f"Nothing more of the request arrived for {SILENCE_SECONDS:g} seconds.")
        except GateError as error:
            return error
        finally:
            stdin.close()
        return None

    def _environment(self, request: Request) -> dict[str, str]:
        """Nothing of the server's own, and of the request only what git needs."""
        listing = request.method != "POST"
        return {
            **isolated_environment(),
            **{name: request.headers[key] for key, name in _PASSED_HEADERS.items() if key in request.headers},
            "GIT_PROJECT_ROOT": self.site.repo,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": "GET" if listing else "POST",
            "PATH_INFO": "/info/refs" if listing else f"/{self.service}",
            "QUERY_STRING": f"service={self.service}" if listing else "",
            "REMOTE_USER": self.actor,
            "GATEKEEPER_ACTOR": self.actor,
            "GATEKEEPER_URL": self.site.git_url(request.headers["host"]),
        }


async def _cgi_head(output: asyncio.StreamReader) -> tuple[int, list[tuple[bytes, bytes]]]:
    headers = {}
    while line := (await output.readline()).strip():
        name, _, value = line.partition(b":")
        headers[name.lower()] = value.strip()
    status = int(headers.pop(b"status", b"200" if headers else b"500").split()[0])
    return status, list(headers.items())
