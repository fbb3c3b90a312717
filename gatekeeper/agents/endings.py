"""The ways in which a model's turn falls short, worded once for every kind of agent."""

from __future__ import annotations

from datetime import datetime

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.events import End, Notice, ProviderFailure, failure
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.presets import PRESETS
from gatekeeper.policy.problem import Advice, GateError

RUN_AGAIN = "Run the agent again to continue the conversation."
NEW_SESSION = "Press “New” beside the ticket's conversations."
_EITHER = "Run the agent again, or choose another model"
OTHER_MODEL = Advice(_EITHER, "with --model.", browser=f"{_EITHER} in the Model menu.")
LONGEST_WAIT_SECONDS = 300.0  # a provider that asks for more has not just been busy


def log_in_step(spec: AgentSpec) -> str:
    if spec.preset:
        return f"Log in with `{PRESETS[spec.preset].log_in}`, or set your provider's API key variable."
    return "Log in to the agent, and name its files and keys in sandbox.write and sandbox.pass_env."


def bad_login(message: str, spec: AgentSpec) -> GateError:
    return GateError("provider-login", message, log_in_step(spec))


def usage_limit(message: str, retry_at: float | None) -> GateError:
    when = (
        f"after {datetime.fromtimestamp(retry_at):%a %d %b %H:%M}" if retry_at else "once the limit is reset"
    )
    either = f"Run the agent again {when}, or choose another"
    next_step = Advice(either, "with --agent.", browser=f"{either} in the Agent menu.")
    return ProviderFailure("usage-limit", message, next_step, retry_at=retry_at)


def outage(message: str) -> GateError:
    return ProviderFailure("provider-error", message, OTHER_MODEL, passing=True)


def broken_off() -> GateError:
    return outage("The provider broke off its reply.")


def refused_request(message: str, status: int | None, spec: AgentSpec) -> GateError:
    """What the provider's HTTP status means."""
    if status == 401:
        return bad_login(message, spec)
    if status and (status in (408, 429) or status >= 500):
        return outage(message)
    return GateError("provider-error", message, OTHER_MODEL)


def context_full(message: str) -> GateError:
    step = Advice("Run the agent again with --new-session.", browser=NEW_SESSION)
    return GateError("provider-error", message, step)


def stopped_early(reason: object = None) -> GateError:
    why = f" ({reason})" if reason else ""
    return GateError("stopped-early", f"The agent stopped in the middle of its work{why}.", RUN_AGAIN)


def cut_off() -> GateError:
    return GateError("cut-off", "The reply was cut off at the model's output limit.", RUN_AGAIN)


def declined() -> GateError:
    return GateError("model-declined", "The model or its provider declined to answer.", OTHER_MODEL)


def ending_unknown(cause: str) -> Notice:
    return Notice("ending-unknown", f"{cause} Check that the work is complete.")


def conversation_lost(cause: str = "") -> Notice:
    message = f"The agent no longer has this conversation, so it starts a new one. {cause}"
    return Notice("conversation-lost", message.rstrip())


def judge_answer(live: LiveTurn) -> End:
    """For a turn that the agent calls complete. Thinking alone is no reply, but work with tools is."""
    reply = live.transcript.reply()
    if reply["answer"]:
        return End("finished")
    if not reply["tool_calls"]:
        return failure(GateError("empty-reply", "The model's reply was empty.", OTHER_MODEL))
    live.emit(Notice("no-answer", "The agent used tools, then ended without saying what it did."))
    return End("finished")
