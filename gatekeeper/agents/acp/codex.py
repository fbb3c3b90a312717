"""How Codex's turns end. Its adapter reports that the thread has failed, and its own record says why.

The adapter's `sessionFailure` capability tells less: a 403 is a lost connection, and no reset time comes with it.
"""

from __future__ import annotations

import glob
import json
import os
import re
from datetime import date, datetime
from pathlib import Path

from gatekeeper.agents import endings
from gatekeeper.agents.acp.witness import Json, Refused, Witness, wait_for_record
from gatekeeper.agents.mcp import AGENT_TIMEOUT_SECONDS, SERVER
from gatekeeper.agents.presets import user_path
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.untrusted import read_plain

_LARGEST_RECORD = 300_000_000
_PASSING = {
    *("internal_server_error", "server_overloaded", "rate_limit_exceeded", "flex_unavailable"),
    *("http_connection_failed", "response_stream_connection_failed", "response_stream_disconnected"),
    "response_too_many_failed_attempts",
}
_RESET = re.compile(r"again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)")


class CodexWitness(Witness):
    def environment(self) -> dict[str, str]:
        """ACP cannot say how long a tool may take, or that it needs no permission. These settings win over it."""
        if not self.spec.tools_url:
            return {}
        given = {**({} if self.confined else os.environ), **self.spec.env}.get("CODEX_CONFIG")
        server = {
            "url": self.spec.tools_url,
            "tool_timeout_sec": AGENT_TIMEOUT_SECONDS,
            "default_tools_approval_mode": "approve",
        }
        try:
            settings = {**json.loads(given or "{}"), f"mcp_servers.{SERVER}": server}
        except (ValueError, TypeError) as error:
            message = f"The variable CODEX_CONFIG is not a JSON object: {error}"
            step = f"Correct it in agents.{self.spec.name}.env, or where you set it."
            raise GateError("bad-agent-config", message, step) from error
        return {"CODEX_CONFIG": json.dumps(settings)}

    def begin(self, session: str) -> None:
        self._session, self._status = session, ""
        self._earlier = {file: (self._folder() / file).lstat().st_size for file in self._records()}

    def hear(self, update: Json) -> None:
        match update.get("_meta"):
            case {"codex": {"threadStatus": {"type": status}}}:
                self._status = status

    def explain(self, refusal: Refused) -> GateError:
        return self._recorded_failure(refusal) if self._status == "systemError" else refusal

    def shortfall(self) -> GateError | None:
        if self._status == "systemError":
            message = "Codex failed in the middle of its turn. Its reply may say why."
            return self._recorded_failure(GateError("provider-error", message, endings.OTHER_MODEL))
        if not self._status:
            self.emit(endings.ending_unknown("Codex did not report the state of its turn."))
        return None

    def _recorded_failure(self, otherwise: GateError) -> GateError:
        turn = wait_for_record(self._read_turn)
        if not turn or not (error := turn.get("task_complete", {}).get("error")):
            return otherwise
        message, info = error["message"], error.get("codex_error_info") or "other"
        kinds: dict[str, Json] = {info: {}} if isinstance(info, str) else info
        kind, details = next(iter(kinds.items()))
        if kind == "usage_limit_exceeded":
            limits = turn.get("token_count", {}).get("rate_limits") or {}
            return endings.usage_limit(message, _reset_of(limits) or _reset_named_in(message))
        if kind == "context_window_exceeded":
            return endings.context_full(message)
        if kind.endswith(("_policy", "_policy_violation")) or message.endswith("reason: content_filter"):
            return endings.declined()
        if message.endswith("reason: max_output_tokens"):
            return endings.cut_off()
        status = details.get("http_status_code")
        if status is None and (kind in _PASSING or message.startswith("stream disconnected")):
            return endings.outage(message)
        return endings.refused_request(message, status, self.spec)

    def _read_turn(self) -> dict[str, Json] | None:
        """The last event of each type since the prompt, once the turn's end is among them."""
        events: dict[str, Json] = {}
        for file in self._records():
            data = read_plain(self._folder(), file, _LARGEST_RECORD) or b""
            for line in data[self._earlier.get(file, 0) :].split(b"\n")[:-1]:
                if line.startswith(b'{"timestamp"') and (entry := json.loads(line))["type"] == "event_msg":
                    events[entry["payload"]["type"]] = entry["payload"]
        return events if "task_complete" in events else None

    def _records(self) -> list[str]:
        pattern = f"*/*/*/rollout-*{glob.escape(self._session)}*.jsonl"
        inside = ".codex/sessions" if self.confined else "sessions"
        return sorted(glob.glob(f"{inside}/{pattern}", root_dir=self._folder()))

    def _folder(self) -> Path:
        if self.confined:
            return self.home
        return Path(self.spec.env.get("CODEX_HOME") or user_path(".codex/"))


def _reset_of(limits: Json) -> float | None:
    windows = [limits.get(name) or {} for name in ("primary", "secondary")]
    full = [window.get("resets_at") or 0 for window in windows if window.get("used_percent", 0) >= 100]
    return max(full, default=None)


def _reset_named_in(message: str) -> float | None:
    """Local time, with no date if it is today. The seconds are left out, so take the minute's end."""
    if not (named := _RESET.search(message)):
        return None
    day = datetime.strptime(named[1] + named[2], "%b %d, %Y") if named[1] else date.today()
    return datetime.combine(day, datetime.strptime(named[3], "%I:%M %p").time()).timestamp() + 60
