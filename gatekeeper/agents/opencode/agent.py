"""The `opencode` kind of agent."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

from gatekeeper.agents.base import Choices, Turn
from gatekeeper.agents.driver import DrivenAgent
from gatekeeper.agents.endings import conversation_lost, judge_answer
from gatekeeper.agents.events import End, Session, failure
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.mcp import AGENT_TIMEOUT_SECONDS, SERVER, no_tools
from gatekeeper.agents.opencode.free_model import warn_of_free_model
from gatekeeper.agents.opencode.project_files import config_kept
from gatekeeper.agents.opencode.server import Server
from gatekeeper.agents.opencode.verdict import shortfall
from gatekeeper.core.text import storable

# Modules that use httpx are imported only once the server is starting, so that the two waits overlap.
if TYPE_CHECKING:
    from gatekeeper.agents.opencode.api import Api


@dataclass
class _Running:
    server: Server
    choices: Choices | None = None
    has_tools: bool = False
    asks: set[str] = field(default_factory=set)


class OpenCodeAgent(DrivenAgent):
    running: _Running

    def start(self) -> None:
        if self.program and self.program.alive:
            return
        self._release()
        self.running = _Running(Server(self.spec, self._spawn))

    def choices(self) -> Choices:
        self.start()
        with self._connect(lambda: False) as (_, choices):
            return choices

    def _play(self, turn: Turn, live: LiveTurn) -> End:
        from gatekeeper.agents.opencode.catalogue import choose
        from gatekeeper.agents.opencode.turn import Follower

        with self._connect(lambda: live.aborting) as (api, choices):
            prompt = choose(self.spec, turn, choices)
            if choices.warning and not turn.model:
                warn_of_free_model(choices.warning, turn, live)
            if self.spec.tools_url and not self.running.has_tools:
                self.running.has_tools = _add_tools(api, self.spec.tools_url, live)
            if live.aborting:
                return End("aborted")
            prompt["parts"] = [{"type": "text", "text": storable(turn.prompt)}]
            for image in turn.images:
                url = f"data:{image.media_type};base64,{image.base64}"
                prompt["parts"].append(
                    {"type": "file", "mime": image.media_type, "filename": image.name, "url": url}
                )
            if turn.system:
                prompt["system"] = storable(turn.system)
            follower = Follower(api, _open_session(api, turn, live), live, self.running.asks)
            with _killed_on_failure(api.server):
                follower.follow(prompt)
        if error := shortfall(follower.turn, self.spec):
            error.message = api.server.explain(error.message)
            return failure(error)
        return judge_answer(live)

    @contextmanager
    def _connect(self, give_up: Callable[[], bool]) -> Iterator[tuple[Api, Choices]]:
        from gatekeeper.agents.opencode.api import Api, warm_up
        from gatekeeper.agents.opencode.catalogue import read_choices

        running = self.running
        warm_up()
        running.server.wait_until_ready(give_up)
        with closing(Api(running.server)) as api:
            if running.choices is None:
                with config_kept(self.workdir), _killed_on_failure(running.server):
                    running.choices = read_choices(api, self.spec)
            yield api, running.choices


@contextmanager
def _killed_on_failure(server: Server) -> Iterator[None]:
    """A server in an unknown state must not work on unwatched, and a new one reads corrected settings."""
    try:
        yield
    except BaseException:
        server.program.kill()
        raise


def _add_tools(api: Api, url: str, live: LiveTurn) -> bool:
    """On the running server, which leaves the user's settings alone."""
    config = {"type": "remote", "url": url, "oauth": False, "timeout": AGENT_TIMEOUT_SECONDS * 1000}
    state = api.post("/mcp", {"name": SERVER, "config": config}).get(SERVER, {})
    if state.get("status") == "connected":
        return True
    live.emit(no_tools(f"OpenCode says: {state.get('error') or state.get('status')}."))
    return False


def _open_session(api: Api, turn: Turn, live: LiveTurn) -> str:
    session = turn.session
    if session and api.find("GET", f"/session/{quote(session, safe='')}") is None:
        live.emit(conversation_lost())
        session = ""
    # Without a title, OpenCode would pay for a model call to make one up.
    session = session or api.post("/session", {"title": "gatekeeper"})["id"]
    live.emit(Session(session))
    return session
