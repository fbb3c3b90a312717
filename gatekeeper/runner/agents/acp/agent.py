"""The `acp` kind of agent."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from gatekeeper.runner.agents.base import Choices, Turn
from gatekeeper.runner.agents.driver import DrivenAgent
from gatekeeper.runner.agents.endings import conversation_lost
from gatekeeper.runner.agents.events import End, Session
from gatekeeper.runner.agents.live import LiveTurn
from gatekeeper.runner.agents.opencode.project_files import config_kept
from gatekeeper.runner.agents.opencode.server import fresh_login
from gatekeeper.runner.agents.program import Program

# The ACP library takes a second to import, so that waits until the program is starting too.
if TYPE_CHECKING:
    from gatekeeper.runner.agents.acp.conversation import Conversation
    from gatekeeper.runner.agents.acp.link import Link

_EXIT_SECONDS = 5.0


class AcpAgent(DrivenAgent):
    _started: Program
    _link: Link | None = None
    _conversation: Conversation | None = None

    def start(self) -> None:
        if self.program and self.program.alive:
            return
        self._release()
        # `opencode acp` also opens its HTTP API, to anyone unless it is given a password.
        self._started = self._spawn((), fresh_login() if self.spec.preset == "opencode" else {})

    def choices(self) -> Choices:
        self.start()
        return (self._conversation or self._open("", LiveTurn())).choices()

    def _release(self) -> None:
        if self._link and self._started.alive and self._live.ended:
            # An agent may still be saving the conversation after it has answered.
            self._link.hang_up()
            self._started.exits_within(_EXIT_SECONDS)
        super()._release()
        if self._link:
            self._link.close()
        self._link = self._conversation = None

    def _play(self, turn: Turn, live: LiveTurn) -> End:
        from gatekeeper.runner.agents.acp.turn import Prompter

        conversation = self._conversation
        if conversation is None or not conversation.is_named_by(turn.session):
            conversation = self._open(turn.session, live)
        model = conversation.choose(self.spec, turn)
        if live.aborting:
            return End("aborted")
        live.emit(Session(conversation.handle), *([model] if model.model else []))
        return Prompter(self._connect(), conversation, live).prompt(turn)

    def _connect(self) -> Link:
        from gatekeeper.runner.agents.acp.link import Link

        if self._link is None:
            self._link = Link(self.spec, self._started)
        return self._link

    def _open(self, session: str, live: LiveTurn) -> Conversation:
        from gatekeeper.runner.agents.acp.conversation import begin, resume
        from gatekeeper.runner.agents.acp.link import Refused

        link = self._connect()
        self._conversation = None
        with config_kept(self.workdir) if self.spec.preset == "opencode" else nullcontext():
            if session:
                try:
                    self._conversation = resume(link, self.workdir, session, self.spec)
                except Refused as error:
                    if error.code != "agent-error":
                        raise
                    live.emit(conversation_lost(error.message))
            self._conversation = self._conversation or begin(link, self.workdir)
        return self._conversation
