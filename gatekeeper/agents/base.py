"""The plain description of an agent and of a turn, and what every kind of agent can do."""

from __future__ import annotations

import difflib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gatekeeper.agents.events import Event
from gatekeeper.policy.names import some
from gatekeeper.policy.problem import Advice, GateError

TICK_SECONDS = 0.05
_MOST_CHOICES_SHOWN = 30


@dataclass(frozen=True, kw_only=True)
class AgentSpec:
    name: str
    kind: str
    command: tuple[str, ...]
    preset: str = ""
    model: str = ""
    effort: str = ""
    mode: str = "build"
    env: dict[str, str] = field(default_factory=dict)
    port: int = 0
    checkout: Path | None = None  # the user's, for which they may have settings of their own
    tools_url: str = ""  # of the gate's MCP server, as the agent reaches it


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a sandbox must expose, besides its command, for an agent to work."""

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()  # shared login files, so that refreshed tokens reach the user's copy
    pass_env: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    name: str
    media_type: str
    base64: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Turn:
    """An empty model or effort means the agent's configured one."""

    prompt: str
    system: str = ""
    model: str = ""
    effort: str = ""
    session: str = ""  # from an earlier turn's `Session` event
    images: tuple[Image, ...] = ()  # for agents that take them. The prompt names their files too


@dataclass(frozen=True, kw_only=True)
class Answer:
    """For a permission, `texts` may say why it is refused. For questions it holds one reply to each."""

    allow: bool
    texts: tuple[str, ...] = ()
    always: bool = False


@dataclass(frozen=True, kw_only=True)
class Choices:
    models: dict[str, list[str]] = field(default_factory=dict)  # each model with its efforts
    modes: list[str] = field(default_factory=list)
    default_model: str = ""  # what a run uses when it names none
    default_effort: str = ""
    warning: str = ""  # what to know before sending the default model a prompt


class Agent(ABC):
    """One program, kept running from turn to turn until it is closed. It takes one turn at a time."""

    @abstractmethod
    def start(self) -> None:
        """Launch the program unless it is running. Returns at once; `run` and `choices` call it too."""

    @abstractmethod
    def choices(self) -> Choices:
        """What the program really offers. Waits for its start-up, and raises GateError if that fails."""

    @abstractmethod
    def run(self, turn: Turn) -> Iterator[list[Event]]:
        """Yield a batch of events, perhaps empty, about every TICK_SECONDS. The last event is an `End`.

        Failures are reported in the `End`, never raised. Events are already cut to a size fit to store.
        """

    @abstractmethod
    def answer(self, ask: str, answer: Answer) -> None:
        """Answer an `Asked` event. `Answered` follows in the turn's events."""

    @abstractmethod
    def abort(self) -> None:
        """Stop the turn. Keep reading `run`: it ends within seconds, by force if need be."""

    @abstractmethod
    def close(self) -> None:
        """End the program and all that it started. A later `run` starts it again."""


def one_of(what: str) -> Advice:
    return Advice(f"Pass one of them to --{what}.", browser=f"Choose one of them in the {what.title()} menu.")


def unknown_choice(what: str, given: str, valid: Collection[str], owner: str, next_step: str) -> GateError:
    """Refuse a model, effort, mode or agent, naming the valid ones with the likeliest first."""
    containing = [name for name in sorted(valid) if given.lower() in name.lower()]
    close = difflib.get_close_matches(given, valid, n=3, cutoff=0.5)
    names = list(dict.fromkeys([*containing, *close, *sorted(valid)]))
    offer = f"Choose from: {some(names, _MOST_CHOICES_SHOWN)}." if names else "It offers none."
    return GateError(f"unknown-{what}", f'{owner} has no {what} "{given}". {offer}', next_step)


def effort_for(spec: AgentSpec, turn: Turn, model: str, efforts: Collection[str]) -> str:
    """The configured effort need not suit a model that was chosen for this turn only."""
    if not turn.effort and turn.model not in ("", spec.model) and spec.effort not in efforts:
        return ""
    effort = turn.effort or spec.effort
    if effort and effort not in efforts:
        next_step = one_of("effort") if efforts else "Choose no effort, or another model."
        raise unknown_choice("effort", effort, efforts, model, next_step)
    return effort
