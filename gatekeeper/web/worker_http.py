"""What a token with the worker role can do: report, claim an assignment, and work on one that it holds."""

from __future__ import annotations

import json
import tempfile
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import IO, Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from gatekeeper import __version__
from gatekeeper.clones.handover import Handover
from gatekeeper.clones.setup import files_to_copy
from gatekeeper.clones.snapshots import take_pack
from gatekeeper.clones.submodules import project_homes
from gatekeeper.core.config_file import config_of_table
from gatekeeper.core.layout import Layout
from gatekeeper.core.text import one_line
from gatekeeper.install.history import read_refs
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.lfs import ContentStore
from gatekeeper.repo.packs import OBJECT_NAME, write_pack
from gatekeeper.sandbox.environment import without_logins
from gatekeeper.store import assignments, workers
from gatekeeper.store.assignments import Assignment, Json
from gatekeeper.store.events import unsynced
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import get_run
from gatekeeper.store.users import WORKER
from gatekeeper.web import lfs_http
from gatekeeper.web.access import admitted, bearer_secret
from gatekeeper.web.relay import Relay
from gatekeeper.web.routing import failure_response

T = TypeVar("T")
LARGEST_JSON = 20_000_000
LARGEST_COPIES = 100_000_000
_HELD_SECONDS = 20.0


@dataclass
class _Call:
    gate: Gate
    request: Request
    body: Json

    @property
    def number(self) -> int:
        return min(int(self.request.path_params["number"]), 2**62)

    @property
    def process(self) -> str:
        return self.request.headers.get("gatekeeper-process", "")[:64]

    def held(self) -> Assignment:
        return assignments.held_assignment(self.gate, self.number, self.gate.actor, self.process)

    def field(self, name: str, kind: type[T]) -> T:
        value = self.body.get(name)
        if not isinstance(value, kind) or (isinstance(value, int) and not 0 <= value < 2**62):
            raise _malformed(f"its {name} is missing or wrong")
        return value

    def listed(self, name: str, kind: type[T]) -> list[T]:
        if any(type(each) is not kind for each in self.field(name, list)):
            raise _malformed(f"its {name} is wrong")
        return self.field(name, list)


def _welcome(call: _Call) -> Json:
    gate, settings = call.gate, call.gate.config.workers
    if not settings.temporal:
        step = Command("config set workers.temporal", blank="HOST:7233")
        raise GateError("no-temporal", "The gate has no workers.temporal, so it gives out no jobs.", step)
    queue = workers.task_queue(gate)
    return {"name": gate.actor, "queue": queue, "temporal": settings.temporal, "lease": settings.lease}


def _report(call: _Call) -> Json:
    gate = call.gate
    with unsynced(gate), gate.transaction():
        before = workers.find_worker(gate, gate.actor)
        workers.note_worker(
            gate, gate.actor, call.field("folder", str)[:64], call.process, call.field("slots", int)
        )
        held = assignments.renew_leases(gate, gate.actor, call.process, call.listed("leases", int))
    if not (before and before.is_online):  # the gate's machine may have been restarted
        wake_queue(gate)
    query = "SELECT id FROM tickets WHERE state != 'open' AND id AND id IN (SELECT value FROM json_each(?))"
    finished = gate.db.execute(query, [json.dumps(call.listed("tickets", int))]).fetchall()
    return {
        "lease": gate.config.workers.lease,
        "leases": held,
        "finished": [number for (number,) in finished],
    }


def _look(call: _Call) -> Json:
    """Before the claim, for one that only this worker may have."""
    mine = (each for each in assignments.open_assignments(call.gate) if each.wanted == call.gate.actor)
    return {"takes_slot": any(each.takes_slot for each in mine if each.id == call.number)}


def _claim(call: _Call) -> Json:
    gate = call.gate
    refs = read_refs(gate.git)
    with unsynced(gate), gate.transaction():
        claimed = assignments.claim_assignment(gate, call.number, gate.actor, call.process)
        task = assignments.task_of(gate, claimed.id)
        task["uses_lfs"] = ContentStore(gate.layout.repo).is_used
        task["refs"] = refs
        assignments.set_json(gate, claimed.id, "task", task)
    gate.log.info("worker.claimed", worker=gate.actor, assignment=claimed.id, message=claimed.title)
    try:
        copied = _copies(gate, task)
    except GateError as error:  # or the job would wait for a worker that never got its task
        assignments.add_messages(gate, claimed.id, [{"failed": error.as_json()}], first=1)
        raise
    has_submodules = any(
        gate.git.attempt("cat-file", "-e", f"{one}:.gitmodules")[0] == 0 for one in task["commits"]
    )
    home = without_logins(project_homes(gate)[0]) if has_submodules else None
    return {
        **task,
        "title": claimed.title,
        "copied": copied,
        "home": home,
        "lease": gate.config.workers.lease,
    }


def _copies(gate: Gate, task: Json) -> Json:
    """Read now, so that the database never holds them."""
    task["warnings"] = []
    files = files_to_copy(gate, task["warnings"].append, config_of_table(task["settings"]).runner)
    try:
        if sum(file.stat().st_size for file in files.values()) > LARGEST_COPIES:
            reason = f"The files of runner.copy are larger than the {LARGEST_COPIES:,} bytes that a worker is sent."
            raise GateError("too-large", reason, Command("config get runner.copy"))
        return {
            place: [file.stat().st_mode & 0o777, b64encode(file.read_bytes()).decode()]
            for place, file in files.items()
        }
    except OSError as error:
        reason = f"The gate cannot read {error.filename}: {error.strerror}."
        raise GateError("copy-failed", reason, "Make it readable, or take it out of runner.copy.") from error


def _code(call: _Call) -> Response:
    """The assignment's commits, with the branches and tags. Other tickets' work is not to be had."""
    task = assignments.task_of(call.gate, call.held().id)
    known = filter(OBJECT_NAME.fullmatch, call.listed("known", str))
    pack = tempfile.TemporaryFile(dir=call.gate.layout.state, buffering=0)  # noqa: SIM115
    write_pack(call.gate.git, [*task["commits"], *task["refs"].values()], known, pack)
    return StreamingResponse(_chunks(pack), media_type="application/octet-stream")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(262_144), b"")


def _messages(call: _Call) -> Json:
    with unsynced(call.gate), call.gate.transaction():
        assignments.add_messages(
            call.gate, call.held().id, call.listed("messages", dict), call.field("first", int)
        )
    return {}


async def _news(request: Request) -> Json:
    """Held until there is some."""
    relay: Relay = request.app.state.relay

    def unread(call: _Call) -> Json:
        found = assignments.read_messages(call.gate, call.held().id, call.field("after", int), to_worker=True)
        return {"messages": found}

    body = await _read_json(request)
    if not (answer := await _in_gate(request, unread, body))["messages"]:
        await relay.news(request.path_params["number"], body["after"], _HELD_SECONDS)
        return await _in_gate(request, unread, body)
    return answer


def _work(call: _Call) -> Json:
    """A run's work so far, whose objects have just come. The ticket's clone takes the last when the run ends."""
    gate, head = call.gate, call.body.get("head")
    lists = (call.listed(name, str) for name in ("merging", "sides", "ignored"))
    work = Handover(call.field("files", str), head and call.field("head", str), *lists)
    run = get_run(gate, _held_run(call))
    if not all(OBJECT_NAME.fullmatch(name) and gate.git.commit_of(name) == name for name in work.commits):
        raise _malformed("it names a commit that the gate does not have")
    question = "".join(f"{name}\n" for name in work.commits).encode()
    is_whole = not gate.git.attempt(
        "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", data=question
    )[0]
    if not (
        is_whole and all(gate.git.is_ancestor(one, work.files) for one in filter(None, [head, *work.merging]))
    ):
        raise _malformed("its commits are not whole")
    with gate.transaction():
        assignments.set_json(gate, call.held().id, "work", asdict(work))
        gate.git.run("update-ref", run.ref, work.files)
    return {}


async def _pack(request: Request) -> Json:
    def take(call: _Call, pack: IO[bytes]) -> Json:
        _held_run(call)
        take_pack(call.gate.git, pack, f"on {call.gate.actor}")
        return {}

    with tempfile.TemporaryFile(dir=Layout(request.app.state.site.repo).state, buffering=0) as pack:
        await _receive(request, pack.write, await _in_gate(request, _largest_upload))
        return await _in_gate(request, lambda call: take(call, pack))


def _lfs(call: _Call) -> Response:
    call.held()
    return lfs_http.content_response(call.request)


async def _keep_lfs(request: Request) -> Json:
    await lfs_http.keep_content(request, await _in_gate(request, _largest_upload))
    return {}


def _largest_upload(call: _Call) -> int:
    _held_run(call)
    return call.gate.config.limits.pack_size


def _held_run(call: _Call) -> int:
    if not ((run := call.held().run) and get_run(call.gate, run).role == "work"):
        raise GateError("forbidden", "Only a working agent's assignment brings work back.", Command("queue"))
    return run


def _route(path: str, handler: Callable[[Request], Awaitable[Json | Response]]) -> Route:
    async def respond(request: Request) -> Response:
        try:
            answer = await handler(request)
        except Exception as error:
            return failure_response(request, error)
        return (
            answer
            if isinstance(answer, Response)
            else Response(json.dumps(answer), media_type="application/json")
        )

    return Route(f"/worker/{path}", respond, methods=["POST"])


def _plain(path: str, handler: Callable[[_Call], Json | Response]) -> Route:
    async def with_body(request: Request) -> Json | Response:
        return await _in_gate(request, handler, await _read_json(request))

    return _route(path, with_body)


_ONE = "assignments/{number:int}"
routes = [
    _plain("welcome", _welcome),
    _plain("report", _report),
    _plain(f"{_ONE}/look", _look),
    _plain(f"{_ONE}/claim", _claim),
    _plain(f"{_ONE}/code", _code),
    _plain(f"{_ONE}/messages", _messages),
    _plain(f"{_ONE}/work", _work),
    _plain(f"{_ONE}/lfs/{{oid}}", _lfs),
    _route(f"{_ONE}/keep-lfs/{{oid}}", _keep_lfs),
    _route(f"{_ONE}/news", _news),
    _route(f"{_ONE}/pack", _pack),
]


async def _in_gate(request: Request, handler: Callable[[_Call], T], body: Json | None = None) -> T:
    def attend() -> T:
        with _admitted(request) as gate:
            return handler(_Call(gate, request, body or {}))

    return await run_in_threadpool(attend)


@contextmanager
def _admitted(request: Request) -> Iterator[Gate]:
    secret = bearer_secret(request.headers.get("authorization", ""))
    with admitted(request.app.state.site.repo, secret, WORKER) as (gate, _, _):
        if (release := request.headers.get("gatekeeper-release", "unknown")) != __version__:
            reason = f"The gate runs gatekeeper {__version__}, and the worker {one_line(release)[:40]}."
            raise GateError("worker-release", reason, "Install the same release on both.")
        yield gate


async def _read_json(request: Request) -> Json:
    if int(request.headers.get("content-length", LARGEST_JSON)) > 100_000:  # no stranger may fill our memory
        await _in_gate(request, lambda _: None)
    chunks: list[bytes] = []
    await _receive(request, chunks.append, LARGEST_JSON)
    try:
        body = json.loads(b"".join(chunks) or b"{}")
    except (ValueError, RecursionError) as error:
        raise _malformed("it is not JSON") from error
    if not isinstance(body, dict):
        raise _malformed("it is not an object")
    return body


async def _receive(request: Request, write: Callable[[bytes], Any], limit: int) -> None:
    async for chunk in lfs_http.patient_body(request, limit):
        write(chunk)


def _malformed(cause: str) -> GateError:
    return GateError("bad-request", f"This is no request of a worker: {cause}.", Command("worker --help"))
