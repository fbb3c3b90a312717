"""What happens in a turn, in the same words for every kind of agent. All of it can be stored as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from gatekeeper.policy.problem import GateError

TOKEN_KINDS = ("input", "output", "reasoning", "cache_read", "cache_write")

Channel = Literal["text", "reasoning"]
ToolStatus = Literal["pending", "running", "completed", "error"]


@dataclass(frozen=True)
class Session:
    """The agent's own name for this conversation. Put the last one in the next `Turn` to continue."""

    id: str


@dataclass(frozen=True)
class Model:
    """The model that really answers, which need not be the one that was asked for."""

    model: str
    effort: str = ""


@dataclass(frozen=True)
class Step:
    """A new call to the model. If it is not a sub-agent's, all text before it was narration."""

    subagent: bool = False


@dataclass(frozen=True)
class Text:
    """More text for a part, or with `replace` all of its text."""

    part: str
    text: str
    channel: Channel = "text"
    replace: bool = False
    subagent: bool = False


@dataclass(frozen=True)
class Tool:
    """The whole state of a tool call. A later event with the same id replaces it."""

    id: str
    name: str
    status: ToolStatus
    title: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    output: str = ""
    subagent: bool = False


@dataclass(frozen=True)
class Usage:
    """What one model call cost, a sub-agent's too. A later event with the same id replaces it."""

    id: str
    tokens: dict[str, int] = field(default_factory=dict)
    cost_usd: float = 0.0
    priced: bool = False  # the agent gave a cost, if only zero


@dataclass(frozen=True)
class Asked:
    """The agent waits for `Agent.answer`.

    Each question is {"question": str, "options": [str], "descriptions": [str], "multiple": bool}.
    Those that the first release stored lack the last two.
    """

    id: str
    kind: Literal["permission", "question"]
    title: str
    detail: str = ""
    questions: list[dict[str, Any]] = field(default_factory=list)
    subagent: bool = False


@dataclass(frozen=True)
class Answered:
    id: str
    allowed: bool
    text: str = ""


@dataclass(frozen=True)
class Waiting:
    """The provider is rate-limiting or failing, and the agent will try again."""

    message: str
    attempt: int
    seconds: float


@dataclass(frozen=True)
class Notice:
    """Something to show and log that does not end the turn, such as a dropped stream."""

    code: str
    message: str


@dataclass(frozen=True)
class End:
    """Always the last event of a turn. `error` is {"code", "message", "next"} if it failed."""

    status: Literal["finished", "failed", "aborted"]
    error: dict[str, str] | None = None
    passing: bool = False  # the provider is busy, down or out of reach, so the same prompt may work soon
    retry_at: float | None = None  # when a `usage-limit` is reset, in epoch seconds, if that is known


class ProviderFailure(GateError):
    """Carries what `End` says about trying again."""

    def __init__(
        self, code: str, message: str, next_step: str, *, passing: bool = False, retry_at: float | None = None
    ) -> None:
        super().__init__(code, message, next_step)
        self.passing, self.retry_at = passing, retry_at


Event = Session | Model | Step | Text | Tool | Usage | Asked | Answered | Waiting | Notice | End
_TYPES: dict[str, type[Event]] = {kind.__name__.lower(): kind for kind in get_args(Event)}


def failure(error: GateError) -> End:
    if isinstance(error, ProviderFailure):
        return End("failed", error.as_json(), error.passing, error.retry_at)
    return End("failed", error.as_json())


def to_json(event: Event) -> dict[str, Any]:
    return {"type": type(event).__name__.lower(), **vars(event)}


def from_json(data: dict[str, Any]) -> Event | None:
    """None for a type that is not an agent's event. Unknown fields are left out."""
    kind = _TYPES.get(data.get("type", ""))
    if kind is None:
        return None
    return kind(**{name: value for name, value in data.items() if name in kind.__dataclass_fields__})
