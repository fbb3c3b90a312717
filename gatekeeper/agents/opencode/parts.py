"""OpenCode's tool calls, token counts, asks and errors in our terms."""

from __future__ import annotations

import re
from typing import Any

from gatekeeper.agents.events import Asked, Tool, Usage

Json = dict[str, Any]

_METADATA_TAG = re.compile(r"</?shell_metadata>\n?")  # around its note of an abort or a timeout
_TITLE_FIELDS = ("command", "filePath", "pattern", "url", "description")


def tool_call(part: Json, subagent: bool) -> Tool:
    state = part["state"]
    status, arguments, details = state["status"], state.get("input") or {}, state.get("metadata") or {}
    output = str(state.get("output") or state.get("error") or details.get("output") or "")
    # A command that failed or was aborted is reported as completed.
    if status == "completed" and details.get("exit", 0) != 0:
        status, output = "error", _METADATA_TAG.sub("", output)
        if details["exit"] is not None:
            output = f"{output.rstrip()}\n[exit status {details['exit']}]"
    title = state.get("title") or next((arguments[name] for name in _TITLE_FIELDS if name in arguments), "")
    return Tool(part["id"], part["tool"], status, str(title), arguments, output, subagent)


def child_session(part: Json) -> str | None:
    """The session of the sub-agent that this call started or resumed."""
    if part.get("tool") != "task":
        return None
    session: str | None = (part["state"].get("metadata") or {}).get("sessionId")
    return session


def usage(message: Json) -> Usage:
    tokens = message.get("tokens") or {}
    counts = {kind: tokens.get(kind) for kind in ("input", "output", "reasoning")}
    counts |= {f"cache_{kind}": (tokens.get("cache") or {}).get(kind) for kind in ("read", "write")}
    return Usage(
        message["id"], {kind: int(count or 0) for kind, count in counts.items()}, message.get("cost") or 0
    )


def ask(request: Json, subagent: bool) -> Asked:
    if "questions" in request:
        questions = [_question(item) for item in request["questions"]]
        title = " ".join(item["question"] for item in request["questions"])
        return Asked(request["id"], "question", title, questions=questions, subagent=subagent)
    details = request.get("metadata") or {}
    title = f"{request['permission']}: {', '.join(request.get('patterns', []))}"
    detail = str(details.get("command") or details.get("diff") or details.get("filepath") or "")
    return Asked(request["id"], "permission", title, detail, subagent=subagent)


def _question(item: Json) -> Json:
    options = item.get("options", [])
    return {
        "question": item["question"],
        "options": [option["label"] for option in options],
        "descriptions": [option.get("description") or "" for option in options],
        "multiple": bool(item.get("multiple")),
    }


def error_text(error: Json) -> str:
    """The message without the JavaScript stack that may follow it."""
    data = error.get("data") or {}
    text = str(data.get("message") or error.get("name")).partition("\n    at ")[0]
    return f"{text} (ref {data['ref']})" if data.get("ref") else text
