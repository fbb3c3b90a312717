"""What every request must pass before it is routed, and what every response carries."""

from __future__ import annotations

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import GateError
from gatekeeper.web.address import Site

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app = app
        self.site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if refusal := self._refusal(Headers(scope=scope)):
            Log(Layout(self.site.repo).log).warning("request-refused", **refusal.as_json())
            await as_text(refusal, 403)(scope, receive, send_guarded)
        else:
            await self.app(scope, receive, send_guarded)

    def _refusal(self, headers: Headers) -> GateError | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self.site.knows_host(host):
            step = "Use the address that `gatekeeper serve` printed, or start it with --url."
            return GateError("bad-host", f"This server does not go by the name {host[:80]!r}.", step)
        if origin not in (None, self.site.url, f"http://{host}"):
            step = "Behind a proxy, start `gatekeeper serve` with --url."
            return GateError("bad-origin", f"Requests from pages of {origin!r:.80} are not accepted.", step)
        return None


def as_text(error: GateError, status: int, headers: dict[str, str] | None = None) -> PlainTextResponse:
    """git shows this to its user."""
    text = f"gatekeeper: refused [{error.code}]\n  {error.message}\n  next: {error.next_step}\n"
    return PlainTextResponse(text.encode(errors="backslashreplace"), status, headers)
