"""The ways in which a model's turn falls short, worded once for every kind of agent."""

from __future__ import annotations

from gatekeeper.core.errors import GateError
from gatekeeper.runner.agents.base import AgentSpec
from gatekeeper.runner.agents.events import End, Notice, failure
from gatekeeper.runner.agents.live import LiveTurn
from gatekeeper.runner.agents.presets import PRESETS

RUN_AGAIN = "Run the agent again to continue the conversation."
OTHER_MODEL = "Run the agent again, or choose another model with --model."


def log_in_step(spec: AgentSpec) -> str:
    if spec.preset:
        return f"Log in with `{PRESETS[spec.preset].log_in}`, or set your provider's API key variable."
    return "Log in to the agent, and name its files and keys in sandbox.write and sandbox.pass_env."


def cut_off() -> GateError:
    return GateError("cut-off", "The reply was cut off at the model's output limit.", RUN_AGAIN)


def declined() -> GateError:
    return GateError("model-declined", "The model or its provider declined to answer.", OTHER_MODEL)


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
