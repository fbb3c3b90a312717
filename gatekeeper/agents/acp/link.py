"""The connection to an ACP program, as blocking calls. Its event loop runs only during a call.

Messages stay plain JSON rather than the library's models: agents add fields of their own, and one that
failed validation would be dropped without a word.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from gatekeeper import __version__
from gatekeeper.agents.acp.witness import Json, Refused
from gatekeeper.agents.base import TICK_SECONDS, AgentSpec
from gatekeeper.agents.endings import RUN_AGAIN
from gatekeeper.agents.program import Program
from gatekeeper.policy.problem import GateError

SET_UP_SECONDS = 120.0


class Link:
    def __init__(self, spec: AgentSpec, program: Program) -> None:
        self.on_update: Callable[[Json], None] = lambda update: None
        self.on_permission: Callable[[Json], Awaitable[Json]] | None = None
        self._spec, self._program = spec, program
        self._capabilities: Json | None = None
        self._fault: Exception | None = None
        self._loop = asyncio.new_event_loop()
        self._connection = self._loop.run_until_complete(self._connect())

    def initialize(self) -> Json:
        """We offer no files and no terminal, so the agent does all its work itself, inside its sandbox."""
        client = {"name": "gatekeeper", "version": __version__}
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client}
        if self._capabilities is None:
            self._capabilities = self.call("initialize", hello).get("agentCapabilities") or {}
        return self._capabilities

    def call(self, method: str, params: Json, tick: Callable[[], Awaitable[None]] | None = None) -> Json:
        """With `tick`, which is then called regularly, there is no time limit."""
        try:
            return self._loop.run_until_complete(self._request(method, params, tick)) or {}
        except RequestError as error:
            raise self._refusal(method, error) from error
        except ConnectionError as error:
            self._program.exits_within(1)
            raise self._program.exit_error(
                "agent-crashed", f"The agent {self._spec.name}", RUN_AGAIN
            ) from error

    async def notify(self, method: str, params: Json) -> None:
        await self._connection.send_notification(method, params)

    def hang_up(self) -> None:
        """The end of its input asks the program to exit."""
        self._outgoing.close()
        self._loop.run_until_complete(asyncio.sleep(0))

    def close(self) -> None:
        """Call it once the program has been killed."""
        self._loop.run_until_complete(self._disconnect())
        self._loop.close()

    async def _connect(self) -> Connection:
        reader = asyncio.StreamReader()
        self._incoming, _ = await self._loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._program.stdout
        )
        self._outgoing, protocol = await self._loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), self._program.stdin
        )
        return Connection(
            self._handle, asyncio.StreamWriter(self._outgoing, protocol, None, self._loop), reader
        )

    async def _disconnect(self) -> None:
        await self._connection.close()
        self._incoming.close()
        self._outgoing.close()
        await asyncio.sleep(0)  # pipes are closed in the loop's next pass

    async def _request(self, method: str, params: Json, tick: Callable[[], Awaitable[None]] | None) -> Any:
        request = asyncio.ensure_future(self._connection.send_request(method, params))
        deadline = self._loop.time() + SET_UP_SECONDS
        try:
            while not (await asyncio.wait([request], timeout=TICK_SECONDS))[0] and not self._fault:
                if not self._program.alive:
                    self._program.kill()  # what it started may be holding its output open
                if tick:
                    await tick()
                elif self._loop.time() > deadline:
                    raise self._no_answer(method)
            if self._fault:
                raise self._fault
            return request.result()
        finally:
            request.cancel()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        try:
            if method == "session/update":
                self.on_update(params["update"])
            elif method == "_claude/sdkMessage":
                self.on_update({"sessionUpdate": "_claude", "sdk": params["message"]})
            elif method == "session/request_permission" and self.on_permission:
                return await self.on_permission(params)
        except Exception as error:
            self._fault = error  # the library would only print it
        if is_notification:
            return None
        raise RequestError.method_not_found(method)

    def _no_answer(self, method: str) -> GateError:
        self._program.kill()
        message = f"The agent {self._spec.name} did not answer {method} within {SET_UP_SECONDS:.0f} seconds."
        next_step = f"Check that agents.{self._spec.name}.command starts it in ACP mode."
        return GateError("agent-start-failed", f"{message}\n{self._program.last_words()}".rstrip(), next_step)

    def _refusal(self, method: str, error: RequestError) -> Refused:
        data = error.data if isinstance(error.data, dict) else {"details": error.data}
        details = str(data.get("details") or data.get("message") or "")
        message = str(error).removeprefix("Internal error: ")
        message = message if details in message else f"{message}: {details}"
        return Refused(self._spec, method, message, error.code, data)
