"""Turns ACP's session updates into a turn's events. ACP has no steps or parts, so they are inferred."""

from __future__ import annotations

import difflib
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gatekeeper.agents.events import Channel, Event, Step, Text, Tool, ToolStatus
from gatekeeper.agents.trimming import clip

Json = dict[str, Any]

_CHANNELS: dict[str, Channel] = {"agent_message_chunk": "text", "agent_thought_chunk": "reasoning"}
_STATUSES: dict[str, ToolStatus] = {
    "pending": "pending",
    "in_progress": "running",
    "completed": "completed",
    "failed": "error",
}


class Translator:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._open_tools: dict[str, Tool] = {}
        self._finished_tools: set[str] = set()
        self._step_due = True
        self._parts = 0
        self._speaker: tuple[object, ...] = ()

    def translate(self, update: Json) -> None:
        kind = update["sessionUpdate"]
        subagent = bool(((update.get("_meta") or {}).get("claudeCode") or {}).get("parentToolUseId"))
        if kind in _CHANNELS and (text := update["content"].get("text")):
            self._begin_step(subagent)
            speaker = (kind, subagent, update.get("messageId"))
            self._parts += speaker != self._speaker
            self._speaker = speaker
            self._emit(Text(f"part-{self._parts}", text, _CHANNELS[kind], subagent=subagent))
        elif kind in ("tool_call", "tool_call_update") and update["toolCallId"] not in self._finished_tools:
            self._tool(update, subagent)

    def _begin_step(self, subagent: bool) -> None:
        """A step is over when its tool calls are."""
        if self._step_due and not subagent:
            self._step_due, self._speaker = False, ()
            self._emit(Step())

    def _tool(self, update: Json, subagent: bool) -> None:
        tool = self._open_tools.pop(update["toolCallId"], None)
        if tool is None:
            self._begin_step(subagent)
            own_name = ((update.get("_meta") or {}).get("claudeCode") or {}).get("toolName")
            name = update.get("name") or own_name or update.get("kind") or "tool"
            tool = Tool(update["toolCallId"], name, "pending", subagent=subagent)
        given = update.get("rawInput") or tool.input
        tool = replace(
            tool,
            status=_STATUSES.get(update.get("status") or "", tool.status),
            title=update.get("title") or tool.title,
            input=given if isinstance(given, dict) else {"input": given},
            output=describe_output(update) or tool.output,
        )
        if tool.status in ("completed", "error"):
            self._finished_tools.add(tool.id)
            self._step_due |= not tool.subagent and all(other.subagent for other in self._open_tools.values())
        else:
            self._open_tools[tool.id] = tool
        self._emit(tool)


def describe_output(call: Json) -> str:
    texts = [text for item in call.get("content") or () if (text := _content_text(item))]
    raw = call.get("rawOutput")
    if texts or not raw:
        return "\n".join(texts)
    return raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)


def _content_text(item: Json) -> str:
    if item.get("type") != "diff":
        return str((item.get("content") or {}).get("text") or "")
    # Clipped first, because comparing is quadratic at worst.
    old, new = (clip(item.get(side) or "", 100_000).splitlines() for side in ("oldText", "newText"))
    return "\n".join(difflib.unified_diff(old, new, item["path"], item["path"], lineterm=""))
