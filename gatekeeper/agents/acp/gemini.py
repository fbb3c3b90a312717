"""How Gemini CLI's turns end. Only its telemetry says why the model stopped, so that is sent to a local file.

Its session records leave the reason out, and `--record-responses` turns off a Google account's admin controls.
"""

from __future__ import annotations

import json
import os
import re
import secrets
import time
from functools import cached_property
from pathlib import Path

from gatekeeper.agents import endings
from gatekeeper.agents.acp.witness import Json, Refused, Witness, wait_for_record
from gatekeeper.agents.mcp import SERVER
from gatekeeper.agents.presets import user_path
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.untrusted import read_plain, remove_tree

_LARGEST_RECORD = 300_000_000
_OWN_TELEMETRY = re.compile(rb'"telemetry"\s*:\s*\{[^}]*"enabled"\s*:\s*true')
_WAIT = re.compile(r"(?:reset after|retry after|retry in) (?=\d)(?:(\d+)h)?(?:(\d+)m(?!s))?(?:(\d+)[.\d]*s)?")


class GeminiWitness(Witness):
    _reports_replies = False  # not through a gateway that counts no tokens

    @cached_property
    def _file(self) -> str:
        """Empty for a user who has set up telemetry: it can only go to one place."""
        settings = user_path(".gemini/settings.json")
        if "GEMINI_TELEMETRY_ENABLED" in {**({} if self.confined else os.environ), **self.spec.env} or (
            settings.is_file() and _OWN_TELEMETRY.search(settings.read_bytes())
        ):
            return ""
        return f".gemini-telemetry-{secrets.token_hex(4)}"

    def environment(self) -> dict[str, str]:
        if not self._file:
            return {}
        return {
            "GEMINI_TELEMETRY_ENABLED": "true",
            "GEMINI_TELEMETRY_TARGET": "local",
            "GEMINI_TELEMETRY_OUTFILE": str((Path.home() if self.confined else self.home) / self._file),
            "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
        }

    def is_gate_tool(self, call: Json) -> bool:
        match call:
            case {"_meta": {"gemini-cli": {"mcp": {"server_name": server}}}}:
                return bool(self.spec.tools_url and server == SERVER)
        return False

    def begin(self, session: str) -> None:
        self._sizes: list[int] = []  # of each reply that was finished, in tokens
        self._reply_due = False
        self._earlier = len(self._recorded_replies())

    def hear(self, update: Json) -> None:
        if update["sessionUpdate"] == "usage_update":  # sent for each reply that has a finish reason
            self._sizes.append(update["used"])
            self._reply_due, self._reports_replies = False, True
        elif update["sessionUpdate"] in ("agent_message_chunk", "tool_call_update"):
            self._reply_due = True

    def explain(self, refusal: Refused) -> GateError:
        """The error's number is the provider's status."""
        if refusal.number == 429:
            named = _WAIT.search(refusal.words)
            hours, minutes, seconds = (int(part or 0) for part in (named.groups() if named else (0, 0, 0)))
            wait = hours * 3600 + minutes * 60 + seconds
            if wait > endings.LONGEST_WAIT_SECONDS:
                return endings.usage_limit(refusal.words, time.time() + wait + 1)
            if "daily quota" in refusal.words or "spending cap" in refusal.words:
                return endings.usage_limit(refusal.words, None)
        return endings.refused_request(refusal.words, refusal.number, self.spec)

    def shortfall(self) -> GateError | None:
        if self._reply_due and self._reports_replies:
            return endings.broken_off()
        reason = wait_for_record(self._last_reason) if self._file and self._sizes else None
        if reason is None:
            why = "did not record why the model stopped" if self._file else "has telemetry settings of yours"
            self.emit(
                endings.ending_unknown(f"Gemini CLI {why}, so a reply that was cut off would not show.")
            )
        elif reason == "length":
            return endings.cut_off()
        elif reason == "content_filter":
            return endings.declined()
        elif reason != "stop":
            return endings.stopped_early(reason)
        return None

    def close(self) -> None:
        if self._file:
            remove_tree(self.home / self._file)

    def _last_reason(self) -> str | None:
        """Records are written late. Their number and size tell whether the last reply's is there yet."""
        replies = self._recorded_replies()[self._earlier :]
        if len(replies) < len(self._sizes):
            return None
        for reply in reversed(replies):
            if reply.get("input_token_count", 0) + reply.get("output_token_count", 0) == self._sizes[-1]:
                return str(reply["finish_reasons"][-1])
        return None

    def _recorded_replies(self) -> list[Json]:
        """The file holds indented JSON objects, one after another. The last may be unfinished."""
        data = (read_plain(self.home, self._file, _LARGEST_RECORD) if self._file else None) or b""
        texts = (text for text in data.split(b"\n}\n")[:-1] if b'"gemini_cli.api_response"' in text)
        records = (json.loads(text + b"}").get("attributes") or {} for text in texts)
        return [record for record in records if record.get("role") == "main" and record.get("finish_reasons")]
