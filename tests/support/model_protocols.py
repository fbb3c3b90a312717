"""How the scripted model's replies look on the wire, for OpenAI (two protocols), Anthropic and Google."""

import itertools
import json

# What every step reports, as agents count it, and its price in tests/support/opencode.py.
STEP_TOKENS = {"input": 70, "output": 15, "reasoning": 5, "cache_read": 30, "cache_write": 0}
STEP_COST = 0.00011

_ids = itertools.count()


def _position_in_messages(body):
    """The newest prompt, and how many steps have been taken since."""
    step = 0
    for message in reversed(body["messages"]):
        content = message.get("content") or ""
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if any(block["type"] == "tool_result" for block in blocks):
            # After a failed turn, Claude Code puts the next prompt beside the last results.
            blocks = [block for block in blocks if not block.get("text", "<").startswith("<")]
        if message["role"] == "user" and blocks:
            return _text_of(blocks), step
        step += message["role"] == "assistant"
    return "", step


def _text_of(blocks):
    return "\n".join(block.get("text", "") for block in blocks)


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class ChatCompletions:
    position = staticmethod(_position_in_messages)

    def __init__(self, request):
        self._model = request.body["model"]
        self._calls = itertools.count()

    def start(self):
        return self._chunk({"role": "assistant"})

    def text(self, text):
        return self._chunk({"content": text})

    def thought(self, text):
        return self._chunk({"reasoning_content": text})

    def call(self, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": next(self._calls), "id": f"call_{next(_ids)}", "type": "function"}
        return self._chunk({"tool_calls": [{**call, "function": function}]})

    def finish(self, reason):
        usage = {
            "prompt_tokens": 100,
            "completion_tokens": 20,
            "total_tokens": 120,
            "prompt_tokens_details": {"cached_tokens": 30},
            "completion_tokens_details": {"reasoning_tokens": 5},
        }
        return self._chunk({}, reason, usage=usage) + b"data: [DONE]\n\n"

    def _chunk(self, delta, reason=None, **more):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        chunk = {"id": "scripted", "object": "chat.completion.chunk", "model": self._model}
        return f"data: {json.dumps({**chunk, 'choices': [choice], **more})}\n\n".encode()


class Messages:
    """Each piece is a content block of its own."""

    position = staticmethod(_position_in_messages)

    def __init__(self, request):
        self._model = request.body["model"]
        self._blocks = itertools.count()

    def start(self):
        usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 0}
        message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
        return _event("message_start", message={**message, "model": self._model, "usage": usage})

    def text(self, text):
        return self._block({"type": "text", "text": ""}, {"type": "text_delta", "text": text})

    def thought(self, text):
        empty = {"type": "thinking", "thinking": "", "signature": "scripted"}
        return self._block(empty, {"type": "thinking_delta", "thinking": text})

    def call(self, name, arguments):
        empty = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": {}}
        return self._block(empty, {"type": "input_json_delta", "partial_json": json.dumps(arguments)})

    def finish(self, reason):
        reasons = {
            "stop": "end_turn",
            "tool_calls": "tool_use",
            "length": "max_tokens",
            "content_filter": "refusal",
        }
        end = _event("message_delta", delta={"stop_reason": reasons[reason]}, usage={"output_tokens": 20})
        return end + _event("message_stop")

    def _block(self, empty, delta):
        index = next(self._blocks)
        return (
            _event("content_block_start", index=index, content_block=empty)
            + _event("content_block_delta", index=index, delta=delta)
            + _event("content_block_stop", index=index)
        )


class Responses:
    """What Codex speaks. A `finish` other than the usual four is the code of a failed response."""

    def __init__(self, request):
        self._response = {"id": f"resp_{next(_ids)}"}
        self._message = None

    @staticmethod
    def position(body):
        step, later = 0, ""
        for item in reversed(body["input"]):
            if item.get("role") == "user":
                return _text_of(item["content"]), step
            kind = item.get("type", "")
            step += kind.endswith("_output") and not later.endswith("_output")
            later = kind
        return "", step

    def start(self):
        return _event("response.created", response=self._response)

    def text(self, text):
        opening = b""
        if self._message is None:
            self._message = {"type": "message", "role": "assistant", "id": f"msg_{next(_ids)}", "content": []}
            opening = _event("response.output_item.added", item=self._message)
        self._message["content"].append({"type": "output_text", "text": text})
        return opening + _event("response.output_text.delta", delta=text)

    def thought(self, text):
        summary = [{"type": "summary_text", "text": text}]
        return self._item({"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": summary})

    def call(self, name, arguments):
        namespace, _, name = name.rpartition(".")
        call = {"type": "function_call", "call_id": f"call_{next(_ids)}", "name": name}
        call |= {"namespace": namespace} if namespace else {}
        return self._item({**call, "arguments": json.dumps(arguments)})

    def finish(self, reason):
        if reason in ("stop", "tool_calls"):
            usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
            kind, more = "completed", {"usage": usage}
        elif reason in ("length", "content_filter"):
            why = "max_output_tokens" if reason == "length" else reason
            kind, more = "incomplete", {"incomplete_details": {"reason": why}}
        else:
            kind, more = "failed", {"error": {"code": reason, "message": "The scripted response failed."}}
        return self._end_message() + _event(f"response.{kind}", response={**self._response, **more})

    def _item(self, item):
        return self._end_message() + _event("response.output_item.done", item=item)

    def _end_message(self):
        message, self._message = self._message, None
        return _event("response.output_item.done", item=message) if message else b""


class GenerateContent:
    """What Gemini CLI speaks."""

    def __init__(self, request):
        pass

    @staticmethod
    def position(body):
        step = 0
        for content in reversed(body["contents"]):
            if any("functionResponse" in part for part in content["parts"]):
                step += 1
            elif content["role"] == "user":
                return _text_of(content["parts"]), step
        return "", step

    def start(self):
        return b""

    def text(self, text):
        return self._chunk([{"text": text}])

    def thought(self, text):
        return self._chunk([{"text": text, "thought": True}])

    def call(self, name, arguments):
        return self._chunk([{"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2ln"}])

    def finish(self, reason):
        name = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(reason, "STOP")
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
        return self._chunk([], {"finishReason": name}, usageMetadata=usage)

    def _chunk(self, parts, ending=(), **more):
        candidate = {"content": {"role": "model", "parts": parts}, **dict(ending)}
        return f"data: {json.dumps({'candidates': [candidate], **more})}\n\n".encode()


_PATH_ENDINGS = {
    "/chat/completions": ChatCompletions,
    "/messages": Messages,
    "/responses": Responses,
    ":streamGenerateContent": GenerateContent,
}


def protocol_for(url):
    path = url.partition("?")[0]
    return next((protocol for ending, protocol in _PATH_ENDINGS.items() if path.endswith(ending)), None)
