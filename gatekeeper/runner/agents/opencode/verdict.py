"""Why a turn that OpenCode has ended fell short, if it did."""

from __future__ import annotations

from gatekeeper.core.errors import GateError
from gatekeeper.runner.agents import endings
from gatekeeper.runner.agents.base import AgentSpec
from gatekeeper.runner.agents.opencode.assembly import Assembler
from gatekeeper.runner.agents.opencode.parts import Json, error_text


def shortfall(turn: Assembler, spec: AgentSpec) -> GateError | None:
    info = turn.last.info if turn.last else {}
    if error := info.get("error"):
        return _failure(error, spec)
    match info.get("finish"):
        case "stop" | "other":
            return None
        case "length":
            return endings.cut_off()
        case "content-filter":
            return endings.declined()
    if turn.error:
        return _failure(turn.error, spec)
    return GateError("stopped-early", "The agent stopped in the middle of its work.", endings.RUN_AGAIN)


def _failure(error: Json, spec: AgentSpec) -> GateError:
    name, message = error.get("name"), error_text(error)
    if name == "ProviderAuthError" or (error.get("data") or {}).get("statusCode") == 401:
        return GateError("provider-login", message, endings.log_in_step(spec))
    match name:
        case "APIError":
            return GateError("provider-error", message, endings.OTHER_MODEL)
        case "ContextOverflowError":
            return GateError("provider-error", message, "Run the agent again with --new-session.")
        case "MessageOutputLengthError":
            return endings.cut_off()
        case "ContentFilterError":
            return endings.declined()
        case "MessageAbortedError":
            return GateError("stopped-early", "Something else aborted the agent's turn.", endings.RUN_AGAIN)
    return GateError("agent-error", message, "gatekeeper doctor")
