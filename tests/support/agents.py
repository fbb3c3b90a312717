"""Runs agents as the runner does, in a sandbox where there is one, but without a gate."""

import subprocess
import time

import psutil

from gatekeeper.agents import events
from gatekeeper.agents.base import Turn
from gatekeeper.agents.resolve import create_agent, resolve_agent, sandbox_needs
from gatekeeper.agents.transcript import Transcript
from gatekeeper.core.config import AgentConfig, Config, SandboxConfig
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.spec import SandboxSpec

PATIENCE = 120


def config_with(**agents):
    return Config(version=1, protected=("main",), agents=agents)


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:  # it was collected between the two questions
        return False


def make_agent(folder, name, sandbox="auto", **settings):
    """It works in folder/clone. Another agent made in the same folder has the same home."""
    work = folder / "clone"
    subprocess.run(["git", "init", "--quiet", work], check=True)
    spec = resolve_agent(config_with(**{name: AgentConfig(**settings)}), name)
    layout = Layout(folder / "gate.git")
    space = SandboxSpec(
        work=work, home=folder / "agent-home", command=spec.command, **vars(sandbox_needs(spec))
    )
    return create_agent(spec, Confinement(space, SandboxConfig(mode=sandbox), layout), work, Log(layout.log))


class Playing:
    """A turn whose events are read only while the test waits for something."""

    def __init__(self, agent, prompt, **turn):
        self.events = []
        self.transcript = Transcript()
        self._batches = agent.run(Turn(prompt=prompt, **turn))

    def __getitem__(self, name):
        return self.transcript.reply()[name]

    @property
    def status(self):
        return self.transcript.end.status

    @property
    def error(self):
        return self.transcript.end.error

    @property
    def session(self):
        return self.transcript.session

    @property
    def notices(self):
        return [notice.code for notice in self.transcript.notices]

    @property
    def streamed(self):
        """What a terminal that only appends would have shown."""
        return "".join(text.text for text in self.of(events.Text) if text.channel == "text")

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.transcript.end is None, f"the turn ended too soon: {self.transcript.end}"
            assert time.monotonic() < deadline, f"still waiting after {self.events[-5:]}"
            for event in next(self._batches):
                self.events.append(event)
                self.transcript.add(event)
        return self

    def ask(self):
        self.until(lambda: self.transcript.open_asks)
        return next(iter(self.transcript.open_asks.values()))

    def finish(self):
        self.until(lambda: self.transcript.end)
        assert next(self._batches, None) is None
        return self


def play(agent, prompt, **turn):
    return Playing(agent, prompt, **turn).finish()
