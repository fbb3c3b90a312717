"""The MCP server, against the official SDK's client."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from mcp import Client, MCPError

from gatekeeper.agents import mcp
from gatekeeper.agents.acp.codex import CodexWitness
from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.mcp import Toolbox, ToolServer
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.ports import serve
from tests.support.runs import RunBench, until


def in_a_loop(work):
    """In a thread of its own, since Playwright may have left a loop running in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, work).result()


def test_the_sdk_uses_every_tool_of_a_run(world):
    world.configure(checks__tests__run="test -e work")
    bench = RunBench(world)

    async def use(url):
        async with Client(url) as client:
            assert "The checks are: tests." in client.instructions
            assert [tool.name for tool in (await client.list_tools()).tools] == [
                "check",
                "ticket",
                "finish",
                "propose",
            ]
            for name in ("approve", "waive", "merge"):
                with pytest.raises(MCPError):
                    await client.call_tool(name, {})
            results = [
                await client.call_tool(name, arguments)
                for name, arguments in (
                    ("check", {"name": "tests"}),
                    ("ticket", None),
                    ("propose", {"title": "More", "body": None}),
                    ("finish", {"status": "done", "report": "All\0 of it."}),
                    ("check", {"name": 5}),
                    ("check", {"run": "true"}),
                    ("propose", {"title": "x" * 201}),
                    ("finish", {"status": "blocked", "report": "x" * 20_001}),
                )
            ]
            return [(each.is_error, each.content[0].text.split()[0]) for each in results]

    try:
        run = bench.paused(bench.ticket(), 'touch work; echo "$GATEKEEPER_TOOLS_URL" > .git/url')
        results = in_a_loop(use((bench.clone() / ".git" / "url").read_text().strip()))
        bench.release()
        bench.wait_until_done(run)
    finally:
        bench.close()
    assert [failed for failed, _ in results[:4]] == [False] * 4
    assert results[4:] == [
        (True, f"[{code}]") for code in ("bad-arguments", "bad-arguments", "bad-title", "too-large")
    ]
    assert world.json("ticket", "show", "T-1")["revisions"][0]["report"]["status"] == "done"


class Slow:
    """A server whose one tool ends when it is released or cancelled."""

    def __init__(self, folder):
        log = Log(str(folder / "log"))
        self.server = ToolServer(Toolbox("", [{"name": "slow"}]), log)
        self.port = serve(socket.create_server(("127.0.0.1", 0)), self.server.attend, log)
        self.url = f"http://127.0.0.1:{self.port.number}{self.server.path}"
        self.released, self.began, self.cancelled = threading.Event(), 0, 0

    def __call__(self, name, arguments, cancelled):
        self.began += 1
        until(lambda: self.released.is_set() or cancelled())
        self.cancelled += cancelled()
        return str(1 / arguments.get("by", 1))

    def post(self, message, timeout=120):
        return httpx.post(self.url, json={"jsonrpc": "2.0", **message}, trust_env=False, timeout=timeout)

    def call(self, timeout=120, **arguments):
        message = {"id": 7, "method": "tools/call", "params": {"name": "slow", "arguments": arguments}}
        return self.post(message, timeout).json()["result"]


@pytest.fixture
def slow(tmp_path):
    slow = Slow(tmp_path)
    with slow.port:
        yield slow


def test_a_long_call_is_asked_for_again_and_runs_once(slow, monkeypatch):
    monkeypatch.setattr(mcp, "ANSWER_SECONDS", 0)
    with slow.server.offering(slow):
        assert slow.call()["_meta"] == slow.call()["_meta"] == {"gatekeeper/running": True}
        slow.post({"method": "notifications/cancelled", "params": {"requestId": 7}})  # of a finished request
        slow.released.set()
        monkeypatch.undo()
        assert slow.call()["content"][0]["text"].startswith("1.0")
        assert (slow.began, slow.cancelled) == (1, 0)
        assert (slow.call()["content"][0]["text"], slow.began) == ("1.0", 2)
        assert slow.call(by=0)["content"][0]["text"].startswith("[unexpected]")
    assert slow.call()["content"][0]["text"].startswith("[no-turn]")


def test_a_call_ends_when_it_is_cancelled_or_abandoned_and_with_the_turn(slow, monkeypatch):
    with slow.server.offering(slow), ThreadPoolExecutor() as pool:
        waiting = pool.submit(slow.call)
        until(lambda: slow.began)
        assert slow.post({"method": "notifications/cancelled", "params": {"requestId": 7}}).status_code == 202
        waiting.result()
        assert slow.cancelled == 1
        with pytest.raises(httpx.ReadTimeout):
            slow.call(timeout=httpx.Timeout(120, read=0.05))
        until(lambda: slow.cancelled == 2)
        monkeypatch.setattr(mcp, "ANSWER_SECONDS", 0)
        monkeypatch.setattr(mcp, "MOST_CALLS", 2)
        until(lambda: not slow.call(by=2)["isError"] and not slow.call(by=3)["isError"])
        assert slow.call(by=4)["content"][0]["text"].startswith("[tools-busy]")
    assert slow.cancelled == slow.began == 4


def test_what_is_not_mcp_is_refused(slow):
    with httpx.Client(trust_env=False) as client:
        assert client.post(slow.url[:-1], json={"id": 1, "method": "ping"}).status_code == 404
        assert client.get(slow.url).status_code == 405
        assert client.post(slow.url, content=b"\xff{").json()["error"]["code"] == -32700
        assert client.post(slow.url, json=[1]).json()["error"]["code"] == -32600
    assert slow.post({"id": 1, "method": "resources/list"}).json()["error"]["code"] == -32601
    with socket.create_connection(("127.0.0.1", slow.port.number)) as connection:
        connection.sendall(f"POST {slow.server.path} HTTP/1.1\r\nContent-Length: 1000001\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)


def test_codex_keeps_the_users_settings_beside_the_tools(tmp_path):
    def settings(given):
        spec = AgentSpec(
            name="codex", kind="acp", command=("codex-acp",), env={"CODEX_CONFIG": given}, tools_url="url"
        )
        return json.loads(CodexWitness(spec, tmp_path, True).environment()["CODEX_CONFIG"])

    assert list(settings('{"model": "mine"}')) == ["model", "mcp_servers.gatekeeper"]
    for given in ("model=mine", "[1]"):
        with pytest.raises(GateError) as refusal:
            settings(given)
        assert refusal.value.code == "bad-agent-config"
