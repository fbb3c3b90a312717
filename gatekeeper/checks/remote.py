"""Having a worker run a check. It answers as `run_command` does here, which is what the worker calls."""

from __future__ import annotations

import codecs
from base64 import b64decode
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import IO

from gatekeeper.checks.results import Result
from gatekeeper.core.config import Config
from gatekeeper.core.text import storable
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.store.assignments import Json
from gatekeeper.store.checks import COULD_NOT_RUN, FAILED, PASSED, TIMED_OUT
from gatekeeper.store.delegation import MOST_LOSSES, Delegation, WorkerLost, settings_for_worker
from gatekeeper.store.gate import Gate


@dataclass(frozen=True)
class CheckTask:
    name: str
    commit: str
    branch: str
    ticket: int | None
    fresh: bool = False
    for_probe: bool = False


def run_on_worker(
    gate: Gate,
    config: Config,
    check: CheckTask,
    log: IO[bytes],
    on_output: Callable[[str], None],
    on_wait: Callable[[str], None] = lambda _: None,
    *,
    attempt: int | None = None,
    beside: str = "",
) -> Result:
    """One whose worker is lost runs on another. `beside` is a worker whose run waits for it, and lends its slot."""
    task = {"check": asdict(check), "commits": [check.commit], "settings": settings_for_worker(config)}
    title = f"check {check.name}" + (f" of {ticket_name(check.ticket)}" if check.ticket else "")
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(data: bytes) -> None:
        log.write(data)
        log.flush()
        on_output(decoder.decode(data))

    def note(line: str) -> None:
        write(f"[gatekeeper] {storable(line)}\n".encode())

    def try_once() -> Result:
        where = {"attempt": attempt, "wanted": beside, "takes_slot": not beside}
        with Delegation(gate, "check", title, task, **where) as delegation:
            delegation.await_claim(lambda: on_output(""), lambda wait: on_wait(wait.message))
            note(f"on the worker {delegation.worker}")
            while True:
                on_output("")
                for message in delegation.receive():
                    if "output" in message:
                        write(b64decode(message["output"]))
                    elif "failed" in message:
                        raise delegation.failure(message["failed"])
                    else:
                        return _result(delegation.worker, message)

    for _ in range(0 if beside else MOST_LOSSES - 1):
        try:
            return try_once()
        except WorkerLost as lost:
            write(b"\n")
            note(f"{lost.message} The check starts again.")
    return try_once()


def _result(worker: str, message: Json) -> Result:
    match message:
        case {
            "result": {"code": str(code), "message": str(), "next": str()} as why,
            "exit_status": int() | None as status,
            "confined": bool(confined),
        } if code in (FAILED, TIMED_OUT, COULD_NOT_RUN) or (code, status) == (PASSED, 0):
            return Result(Problem.from_json(why), status, confined)
    reason = f"The worker {worker} sent something that is not a check's result."
    raise GateError("bad-request", reason, "Install the gate's release of gatekeeper there.")
