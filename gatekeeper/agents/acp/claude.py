"""How Claude Code's turns end, from the messages of its SDK, which its adapter passes on when asked."""

from __future__ import annotations

import time

from gatekeeper.agents import endings
from gatekeeper.agents.acp.witness import Json, Refused, Witness
from gatekeeper.agents.events import Waiting
from gatekeeper.policy.problem import GateError

# `init` names the model that an alias such as "default" stands for.
SDK_MESSAGES = [
    {"type": "system", "subtype": "init"},
    {"type": "system", "subtype": "api_retry"},
    {"type": "rate_limit_event"},
    {"type": "result"},
]
_NO_CONNECTION = ("Unable to connect", "Connection error", "socket connection was closed", "timed out")


class ClaudeWitness(Witness):
    _limit: Json | None = None  # reported when it changes, so it outlasts the turn

    def environment(self) -> dict[str, str]:
        """It would otherwise send the first prompt without the tools of a server that is still connecting."""
        return {"MCP_CONNECTION_NONBLOCKING": "0"} if self.spec.tools_url else {}

    def begin(self, session: str) -> None:
        self._result: Json = {}
        self._spoke_last = self._model_answered = False

    def hear(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "usage_update"} if "cost" not in update:
                self._model_answered = True
            case {"sessionUpdate": "agent_message_chunk" | "tool_call" | "tool_call_update" as kind}:
                self._spoke_last = kind == "agent_message_chunk"
            case {"sdk": {"type": "result"} as result}:
                self._result = result
            case {"sdk": {"type": "rate_limit_event", "rate_limit_info": limit}}:
                self._limit = limit
            case {"sdk": {"subtype": "api_retry"} as retry}:
                status = retry.get("error_status")
                message = f"The provider answered {status}" if status else "The provider did not answer"
                self.emit(Waiting(message, retry["attempt"], round(retry["retry_delay_ms"] / 1000, 1)))

    def explain(self, refusal: Refused) -> GateError:
        kind, status = refusal.data.get("errorKind"), self._result.get("api_error_status")
        limit = self._limit or {}
        # A server that is only busy is "rejected" too, but names no limit.
        if kind == "rate_limit" and limit.get("status") == "rejected" and limit.get("rateLimitType"):
            reset = limit.get("resetsAt")
            return endings.usage_limit(refusal.words, reset if reset and reset > time.time() else None)
        if kind == "authentication_failed":
            return endings.bad_login(refusal.words, self.spec)
        if kind == "max_output_tokens":
            return endings.cut_off()
        if kind in ("rate_limit", "overloaded", "server_error") or (
            status is None and any(words in refusal.words for words in _NO_CONNECTION)
        ):
            return endings.outage(refusal.words)
        return endings.refused_request(refusal.words, status, self.spec)

    def shortfall(self) -> GateError | None:
        """A reply that breaks off has no stop reason, which leaves that of the step before, or none."""
        unfinished = self._result.get("stop_reason", "") in (None, "tool_use")
        if unfinished and self._model_answered and self._spoke_last:
            return endings.broken_off()
        return None
