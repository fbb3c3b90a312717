"""A scripted language model on loopback. Real agent programs talk to it, and really run its tool calls.

    with ScriptedModel() as model:
        hold = Hold()
        model.script("Add a greeting", calls(write("hello.txt", "hi\\n")), says("Wrote ", hold, "it."))
        ...
        hold.wait()      # "Wrote " has been streamed
        hold.release()

A script is chosen by a phrase in the newest prompt, and has one reply for each step of the turn.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_protocols import protocol_for

PATIENCE = 120


class Hold:
    """Put among a reply's pieces, it stops the stream there until it is released."""

    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()

    def wait(self):
        assert self.reached.wait(PATIENCE), "the model was never asked for the held reply"

    def release(self):
        self.released.set()


@dataclass
class Thought:
    text: str


@dataclass
class Call:
    name: str
    arguments: dict


@dataclass
class Reply:
    """Pieces are text, Thought, Call or Hold. With `finish=None` the stream is cut off."""

    pieces: list = field(default_factory=list)
    finish: str | None = "stop"
    status: int = 200
    error: str = ""
    headers: dict = field(default_factory=dict)
    details: dict = field(default_factory=dict)  # more fields of the error


def says(*pieces, finish="stop"):
    return Reply(list(pieces), finish)


def calls(*pieces):
    return Reply(list(pieces), "tool_calls")


def fails(status, message, retry_after=None, headers=None, **details):
    wait = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Reply(status=status, error=message, headers={**wait, **(headers or {})}, details=details)


def hangs_up():
    """The connection is closed with no answer at all."""
    return Reply(status=0)


def attempts(*replies):
    """One step that gets a different reply each time it is tried; the last one repeats."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def write(path, content):
    return Call("write", {"filePath": str(path), "content": content})


def bash(command):
    return Call("bash", {"command": command, "description": "Run a command"})


def task(prompt):
    return Call("task", {"description": "Delegate", "prompt": prompt, "subagent_type": "general"})


def question(text, *options, **more):
    """An option is a label, or a label and its description."""
    pairs = [(option, option) if isinstance(option, str) else option for option in options]
    choices = [{"label": label, "description": description} for label, description in pairs]
    asked = {"question": text, "header": "Question", "options": choices, **more}
    return Call("question", {"questions": [asked]})


class ScriptedModel:
    """`requests` lists what it was asked: each has `body`, `prompt`, `step` and `text` (the whole body)."""

    def __init__(self):
        self.requests = []
        self._scripts = {}
        self._holds = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, phrase, *steps):
        """Each step is a Reply, or a function from the request to one. The last step repeats.

        The longest phrase that occurs in the prompt wins, so "" is the fallback.
        """
        self._scripts[phrase] = steps

    def requests_for(self, phrase):
        return [request for request in self.requests if phrase in request.prompt]

    def close(self):
        for hold in self._holds:
            hold.release()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def reply_to(self, request):
        if not request.body.get("tools"):
            return says("A title")  # agents also ask for titles and summaries
        self.requests.append(request)
        phrases = [phrase for phrase in list(self._scripts) if phrase in request.prompt]
        if not phrases:
            return fails(400, f"The scripted model has no script for: {request.prompt[:200]}")
        steps = self._scripts[max(phrases, key=len)]
        step = steps[min(request.step, len(steps) - 1)]
        return step(request) if callable(step) else step

    def pause_at(self, hold):
        self._holds.append(hold)
        hold.reached.set()
        hold.released.wait(PATIENCE)


@dataclass
class Request:
    body: dict
    text: str = field(repr=False)
    prompt: str
    step: int
    authorization: str = ""
    path: str = ""
    key: str = ""  # for providers that have a header of their own for it


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        protocol = protocol_for(self.path)
        if protocol is None:
            self.send_error(404)
            return
        body = json.loads(text)
        request = Request(body, text, *protocol.position(body), path=self.path)
        request.authorization = self.headers.get("Authorization", "")
        request.key = self.headers.get("x-api-key") or self.headers.get("x-goog-api-key") or ""
        reply = self.server.model.reply_to(request)
        try:
            if reply.status == 200:
                self._stream(protocol(request), reply)
            elif reply.status:
                self._refuse(reply)
        except ConnectionError:
            self.close_connection = True  # the agent was stopped in mid-reply

    def _refuse(self, reply):
        self._begin(reply, "application/json")
        error = {"type": "scripted_error", "message": reply.error, **reply.details}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def _stream(self, protocol, reply):
        self._begin(reply, "text/event-stream")
        self.wfile.write(protocol.start())
        for piece in reply.pieces:
            match piece:
                case Hold():
                    self.server.model.pause_at(piece)
                case Thought(text):
                    self.wfile.write(protocol.thought(text))
                case Call(name, arguments):
                    self.wfile.write(protocol.call(name, arguments))
                case _:
                    self.wfile.write(protocol.text(piece))
        if reply.finish:
            self.wfile.write(protocol.finish(reply.finish))

    def _begin(self, reply, content_type):
        self.send_response(reply.status)
        for name, value in {"Content-Type": content_type, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        """Stay quiet: tests read `ScriptedModel.requests`."""
