"""One ACP prompt: its updates, its permission requests and its end."""

from __future__ import annotations

import asyncio
import json
import secrets

from gatekeeper.agents import endings
from gatekeeper.agents.acp.conversation import Conversation
from gatekeeper.agents.acp.link import Link
from gatekeeper.agents.acp.updates import Translator, describe_output
from gatekeeper.agents.acp.witness import Json, Refused, Witness
from gatekeeper.agents.base import Answer, Turn
from gatekeeper.agents.events import Answered, Asked, End, Notice, Session, Usage, failure
from gatekeeper.agents.live import LiveTurn
from gatekeeper.core.text import storable

_TOKEN_FIELDS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "reasoning": "thoughtTokens",
    "cache_read": "cachedReadTokens",
    "cache_write": "cachedWriteTokens",
}
_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Prompter:
    def __init__(self, link: Link, conversation: Conversation, witness: Witness, live: LiveTurn) -> None:
        self._link, self._conversation, self._live = link, conversation, live
        self._witness = witness
        self._translator = Translator(live.emit)
        self._cost_before = conversation.cost_usd
        self._asks: dict[str, asyncio.Future[Answer | None]] = {}
        self._cancelled = False

    def prompt(self, turn: Turn) -> End:
        # ACP has no system prompt, so instructions lead the first prompt that they apply to.
        texts = [turn.system] if turn.system and turn.system != self._conversation.instructions else []
        blocks = [{"type": "text", "text": storable(text)} for text in (*texts, turn.prompt)]
        if (self._link.initialize().get("promptCapabilities") or {}).get("image"):
            blocks += [
                {"type": "image", "mimeType": one.media_type, "data": one.base64} for one in turn.images
            ]
        elif turn.images:
            self._live.emit(
                Notice("image-not-sent", "This agent takes no images, so it got them only as files.")
            )
        self._link.on_update, self._link.on_permission = self._update, self._ask
        self._witness.emit = self._live.emit
        self._witness.begin(self._conversation.id)
        try:
            result = self._link.call(
                "session/prompt", {"sessionId": self._conversation.id, "prompt": blocks}, self._obey
            )
        except Refused as refusal:
            return failure(refusal if refusal.code == "provider-login" else self._witness.explain(refusal))
        finally:
            self._link.on_update, self._link.on_permission = lambda update: None, None
        self._conversation.instructions = turn.system
        usage = result.get("usage") or {}
        self._live.emit(Usage("tokens", {kind: usage.get(name) or 0 for kind, name in _TOKEN_FIELDS.items()}))
        return self._judge(result.get("stopReason"))

    def _judge(self, reason: object) -> End:
        if reason == "end_turn" and not self._cancelled:
            error = self._witness.shortfall()
            return failure(error) if error else endings.judge_answer(self._live)
        if reason == "max_tokens":
            return failure(endings.cut_off())
        if reason == "refusal":
            return failure(endings.declined())
        return failure(endings.stopped_early(reason))

    def _update(self, update: Json) -> None:
        self._witness.hear(update)
        match update["sessionUpdate"]:
            case "usage_update" if (cost := update.get("cost")) and cost.get("currency") == "USD":
                self._note_cost(cost["amount"])
            case "config_option_update":
                self._conversation.note_options(update)
                if (model := self._conversation.model()).model:
                    self._live.emit(model)
            case "_claude" if real_model := update["sdk"].get("model"):
                self._conversation.note_real_model(real_model)
                self._live.emit(self._conversation.model())
            case "notice":
                words = (update.get(name) for name in ("title", "description"))
                self._live.emit(Notice("agent-warning", " ".join(filter(None, words))))
            case _:
                self._translator.translate(update)

    def _note_cost(self, total: float) -> None:
        if total < self._cost_before:  # the agent has started counting again
            self._cost_before = 0
        self._conversation.cost_usd = total
        usage = Usage("cost", cost_usd=total - self._cost_before, priced=True)
        self._live.emit(usage, Session(self._conversation.handle))

    async def _ask(self, request: Json) -> Json:
        if self._cancelled:
            return _CANCELLED
        if self._witness.is_gate_tool(request["toolCall"]):
            return _outcome(request["options"], Answer(allow=True))
        call, name = request["toolCall"], f"permission-{secrets.token_hex(4)}"
        self._asks[name] = asyncio.get_running_loop().create_future()
        detail = (
            json.dumps(call["rawInput"], ensure_ascii=False)
            if call.get("rawInput")
            else describe_output(call)
        )
        self._live.emit(Asked(name, "permission", call.get("title") or "Use a tool", detail))
        answer = await self._asks[name]
        if answer is None:
            return _CANCELLED
        self._live.emit(Answered(name, answer.allow, "; ".join(answer.texts)))
        return _outcome(request["options"], answer)

    async def _obey(self) -> None:
        while self._live.answers:
            self._resolve(*self._live.answers.popleft())
        if self._live.aborting and not self._cancelled:
            self._cancelled = True
            await self._link.notify("session/cancel", {"sessionId": self._conversation.id})
            for name in self._asks:
                self._resolve(name, None)

    def _resolve(self, name: str, answer: Answer | None) -> None:
        if name in self._asks and not self._asks[name].done():
            self._asks[name].set_result(answer)


def _outcome(options: list[Json], answer: Answer) -> Json:
    verb = "allow" if answer.allow else "reject"
    for span in ("always", "once") if answer.always else ("once", "always"):
        for option in options:
            if option["kind"] == f"{verb}_{span}":
                return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
    return _CANCELLED
