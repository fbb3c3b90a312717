"""The `acp` kind of agent."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from gatekeeper.agents.acp.claude import ClaudeWitness
from gatekeeper.agents.acp.codex import CodexWitness
from gatekeeper.agents.acp.gemini import GeminiWitness
from gatekeeper.agents.acp.witness import OpenCodeWitness, Witness
from gatekeeper.agents.base import Choices, Turn
from gatekeeper.agents.driver import DrivenAgent
from gatekeeper.agents.endings import conversation_lost
from gatekeeper.agents.events import End, Session
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.mcp import no_tools
from gatekeeper.agents.opencode.free_model import expected_free_model, warn_of_free_model
from gatekeeper.agents.opencode.project_files import config_kept
from gatekeeper.agents.opencode.server import fresh_login
from gatekeeper.agents.program import Program
from gatekeeper.policy.problem import Advice, GateError

# The ACP library takes a second to import, so that waits until the program is starting too.
if TYPE_CHECKING:
    from gatekeeper.agents.acp.conversation import Conversation
    from gatekeeper.agents.acp.link import Link

_EXIT_SECONDS = 5.0
_WITNESSES: dict[str, type[Witness]] = {
    "claude": ClaudeWitness,
    "codex": CodexWitness,
    "gemini": GeminiWitness,
    "opencode": OpenCodeWitness,
}


class AcpAgent(DrivenAgent):
    _started: Program
    _witness: Witness
    _link: Link | None = None
    _conversation: Conversation | None = None

    def start(self) -> None:
        if self.program and self.program.alive:
            return
        self._release()
        witness = _WITNESSES.get(self.spec.preset, Witness)
        self._witness = witness(self.spec, self._confinement.spec.home, self._confinement.confined)
        # `opencode acp` also opens its HTTP API, to anyone unless it is given a password.
        login = fresh_login() if self.spec.preset == "opencode" else {}
        self._started = self._spawn((), {**login, **self._witness.environment()})

    def choices(self) -> Choices:
        self.start()
        return (self._conversation or self._open("", LiveTurn())).choices(self.spec)

    def _release(self) -> None:
        if self._link and self._started.alive and self._live.ended:
            # An agent may still be saving the conversation after it has answered.
            self._link.hang_up()
            self._started.exits_within(_EXIT_SECONDS)
        was_started = self.program is not None
        super()._release()
        if was_started:
            self._witness.close()
        if self._link:
            self._link.close()
        self._link = self._conversation = None

    def _play(self, turn: Turn, live: LiveTurn) -> End:
        from gatekeeper.agents.acp.turn import Prompter

        conversation = self._conversation
        if conversation is None or not conversation.is_named_by(turn.session):
            conversation = self._open(turn.session, live)
        model = conversation.choose(self.spec, turn)
        if model.model.startswith("opencode/") and not turn.model:
            warning = expected_free_model(self.spec, self.workdir)
            if warning:
                warn_of_free_model(Advice(warning.message, warning.next_step), turn, live)
        if live.aborting:
            return End("aborted")
        live.emit(Session(conversation.handle), *([model] if model.model else []))
        return Prompter(self._connect(), conversation, self._witness, live).prompt(turn)

    def _connect(self) -> Link:
        from gatekeeper.agents.acp.link import Link

        if self._link is None:
            self._link = Link(self.spec, self._started)
        return self._link

    def _open(self, session: str, live: LiveTurn) -> Conversation:
        from gatekeeper.agents.acp.conversation import begin, resume, takes_tools

        link = self._connect()
        if self.spec.tools_url and not takes_tools(link):
            live.emit(no_tools("It takes no MCP server over HTTP."))
        self._conversation = None
        with config_kept(self.workdir) if self.spec.preset == "opencode" else nullcontext():
            if session:
                try:
                    self._conversation = resume(link, self.workdir, session, self.spec)
                except GateError as error:
                    if error.code != "agent-error":
                        raise
                    live.emit(conversation_lost(error.message))
            self._conversation = self._conversation or begin(link, self.workdir, self.spec)
        return self._conversation
