"""How the scripted model's replies look on the wire: OpenAI chat completions and Anthropic messages."""

import itertools
import json

# What every step reports, as agents count it, and its price in tests/support/opencode.py.
STEP_TOKENS = {"input": 70, "output": 15, "reasoning": 5, "cache_read": 30, "cache_write": 0}
STEP_COST = 0.00011

_ids = itertools.count()


class ChatCompletions:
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

    def __init__(self, request):
        self._model = request.body["model"]
        self._blocks = itertools.count()

    def start(self):
        usage = {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 0}
        message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
        return self._event("message_start", message={**message, "model": self._model, "usage": usage})

    def text(self, text):
        return self._block({"type": "text", "text": ""}, {"type": "text_delta", "text": text})

    def thought(self, text):
        empty = {"type": "thinking", "thinking": "", "signature": "scripted"}
        return self._block(empty, {"type": "thinking_delta", "thinking": text})

    def call(self, name, arguments):
        empty = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": {}}
        return self._block(empty, {"type": "input_json_delta", "partial_json": json.dumps(arguments)})

    def finish(self, reason):
        reasons = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
        end = self._event(
            "message_delta", delta={"stop_reason": reasons[reason]}, usage={"output_tokens": 20}
        )
        return end + self._event("message_stop")

    def _block(self, empty, delta):
        index = next(self._blocks)
        return (
            self._event("content_block_start", index=index, content_block=empty)
            + self._event("content_block_delta", index=index, delta=delta)
            + self._event("content_block_stop", index=index)
        )

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


PROTOCOLS = {"/v1/chat/completions": ChatCompletions, "/v1/messages": Messages}
