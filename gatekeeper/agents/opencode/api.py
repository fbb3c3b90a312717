"""Requests to OpenCode. All are short: a turn is started with prompt_async and followed as events."""

from __future__ import annotations

import json
from typing import Any

import httpx

from gatekeeper.agents.opencode.server import USER, Server
from gatekeeper.policy.problem import Command, GateError, Shell

REQUEST_SECONDS = 30.0
TESTED_VERSION = "1.19.5"


class Unreachable(GateError):
    """The server is alive, but a request got no reply. It may have been carried out all the same."""


def connect(server: Server) -> httpx.Client:
    # trust_env would send the password to a proxy. This is plain HTTP, and loading certificates is slow.
    return httpx.Client(base_url=server.url, auth=(USER, server.password), trust_env=False, verify=False)


def warm_up() -> None:
    """httpx loads most of itself with its first transport, and that need not wait for the server."""
    httpx.HTTPTransport(verify=False).close()


def unsupported(problem: str) -> GateError:
    reason = f"{problem} gatekeeper is tested with OpenCode {TESTED_VERSION}."
    return GateError("agent-unsupported", reason, Shell(f"npm install --global opencode-ai@{TESTED_VERSION}"))


class Api:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._client = connect(server)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, seconds: float = 0) -> Any:
        return self._json(self._send("GET", path, timeout=seconds or REQUEST_SECONDS))

    def post(self, path: str, body: object = None) -> Any:
        return self._json(self._send("POST", path, json=body, timeout=REQUEST_SECONDS))

    def find(self, method: str, path: str, body: object = None) -> Any:
        """None if the thing is gone."""
        response = self._send(method, path, json=body, timeout=REQUEST_SECONDS)
        return None if response.status_code == 404 else self._json(response)

    def messages(self, session: str, before: str) -> tuple[list[dict[str, Any]], str]:
        """A page of messages before a cursor, and the next cursor. One message may be megabytes."""
        params = {"limit": "1", **({"before": before} if before else {})}
        response = self._send("GET", f"/session/{session}/message", params=params, timeout=REQUEST_SECONDS)
        return self._json(response), response.headers.get("x-next-cursor", "")

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self._client.request(method, path, **options)
        except httpx.TransportError as error:
            if self.server.program.exits_within(0.3):
                raise self.server.crash() from error
            message = f"OpenCode did not answer {method} {path}: {str(error) or type(error).__name__}"
            raise Unreachable("agent-unreachable", message, Command("doctor")) from error

    def _json(self, response: httpx.Response) -> Any:
        request = f"{response.request.method} {response.request.url.path}"
        if response.status_code == 204:
            return None
        if not response.is_success:
            raise self._refusal(request, response)
        # Paths that it does not know get its web page, with status 200.
        if "json" not in response.headers.get("content-type", ""):
            raise unsupported(f"This OpenCode does not know {request}.")
        return json.loads(response.content)

    def _refusal(self, request: str, response: httpx.Response) -> GateError:
        error = response.json() if "json" in response.headers.get("content-type", "") else None
        if isinstance(error, dict) and str(error.get("name")).startswith("Config"):
            data = error.get("data", {})
            problem = data.get("message") or "; ".join(map(_describe_issue, data.get("issues", [])))
            file = data.get("path", "OpenCode's settings")
            message = f"OpenCode cannot use {file}: {problem.strip() or error['name']}"
            return GateError("bad-agent-config", message, f"Correct {file}, then run the agent again.")
        message = f"OpenCode answered {request} with status {response.status_code}: {response.text[:2000]}"
        return GateError("agent-error", self.server.explain(message), Command("doctor"))


def _describe_issue(issue: dict[str, Any]) -> str:
    return f"{'.'.join(map(str, issue.get('path', [])))}: {issue.get('message')}"
