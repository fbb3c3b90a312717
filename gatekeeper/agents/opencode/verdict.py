"""Why a turn that OpenCode has ended fell short, if it did."""

from __future__ import annotations

import re
import time

from gatekeeper.agents import endings
from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.opencode.assembly import Assembler
from gatekeeper.agents.opencode.parts import Json, error_text
from gatekeeper.policy.problem import Command, GateError

_LIMITS = ("free_tier_limit", "account_rate_limit")  # those of OpenCode's own service
_REFRESH_REFUSED = re.compile(r"Token refresh failed: 40[01]")
_RESET = re.compile(r'"resets_at":\s*(\d{10})\b')


def limit_behind(retry: Json | None) -> GateError | None:
    """OpenCode would sleep through a usage limit, however long that takes."""
    if retry is None:
        return None
    if retry["next"] / 1000 - time.time() > endings.LONGEST_WAIT_SECONDS:
        return endings.usage_limit(retry["message"], retry["next"] / 1000)
    if (retry.get("action") or {}).get("reason") in _LIMITS:
        return endings.usage_limit(retry["message"], None)
    return None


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
    return endings.stopped_early()


def _failure(error: Json, spec: AgentSpec) -> GateError:
    message, data = error_text(error), error.get("data") or {}
    status, body = data.get("statusCode"), data.get("responseBody") or ""
    match error.get("name"):
        case "ProviderAuthError":
            return endings.bad_login(message, spec)
        case "UnknownError" if _REFRESH_REFUSED.search(message):
            return endings.bad_login(message, spec)
        case "APIError" if '"usage_limit_reached"' in body or '"insufficient_quota"' in body:
            reset = _RESET.search(body)
            return endings.usage_limit(message, int(reset[1]) if reset else None)
        case "APIError" if status is None and data.get("isRetryable"):
            return endings.outage(message)
        case "APIError":
            return endings.refused_request(message, status, spec)
        case "ContextOverflowError":
            return endings.context_full(message)
        case "MessageOutputLengthError":
            return endings.cut_off()
        case "ContentFilterError":
            return endings.declined()
        case "MessageAbortedError":
            return GateError("stopped-early", "Something else aborted the agent's turn.", endings.RUN_AGAIN)
    return GateError("agent-error", message, Command("doctor"))
