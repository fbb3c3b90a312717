"""Renews a subscription by starting the agent's own program, outside any sandbox and with no prompt.

That is done by a process of its own, which no stop or kill of a run reaches: the new token exists nowhere else
between the provider's answer and the program's saving it.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from filelock import FileLock

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.logins import own_folder, renewable_token
from gatekeeper.agents.presets import PRESETS, Preset, Renewal, user_path
from gatekeeper.core.detached import module_command
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.trees import MARKER, end_tree

_LONGEST_SECONDS = 90.0  # well past the programs' own limits for the request
_IDLE_SECONDS = 5.0
_STALE_LOCK_SECONDS = 10.0  # as Claude Code has it


def renew_if_due(spec: AgentSpec) -> None:
    preset, env = PRESETS[spec.preset], {**os.environ, **spec.env}
    renewal = preset.renewal
    if not renewal or any(map(env.get, renewal.unused_with)) or not _is_due(preset, renewal):
        return
    if user_path(preset.lent[0], env) != user_path(preset.lent[0]):  # this agent has a login of its own
        return
    own_folder(preset).mkdir(exist_ok=True, mode=0o700)
    env.pop(MARKER, None)
    process = subprocess.Popen(
        module_command(__name__, spec.preset, *_program(spec, renewal), *renewal.arguments),
        cwd=own_folder(preset),
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    said = process.communicate()[1].decode(errors="replace").strip()
    if process.returncode:
        raise GateError(
            "login-not-renewed",
            f"Your {preset.title} login is running out, and was not renewed: {said.rpartition(chr(10))[2]}",
            f"Check the network, or log in again with `{preset.log_in}`.",
        )


def _is_due(preset: Preset, renewal: Renewal) -> bool:
    token = renewable_token(preset)
    return token is not None and token.expires - time.time() < renewal.seconds_before


def _program(spec: AgentSpec, renewal: Renewal) -> list[str]:
    """Never a script of the project, which is named by a relative path and must stay confined."""
    program = Path(spec.command[0])
    if program.is_absolute() and spec.kind == "acp":
        return [*spec.command, renewal.through_adapter]
    return [str(program) if program.is_absolute() and program.stem == spec.preset else spec.preset]


def _renew(preset: Preset, renewal: Renewal, command: list[str]) -> str:
    """Returns what went wrong, if anything did."""
    _wait_until(lambda: not _is_refreshing(preset, renewal))
    if not _is_due(preset, renewal):  # another run was first
        return ""
    before, marker = renewable_token(preset), os.urandom(16).hex()
    pipe, env = subprocess.PIPE, {**os.environ, MARKER: marker}
    program = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT)
    questions, answered = cast("IO[bytes]", program.stdin), threading.Event()
    threading.Thread(target=_await_answer, args=(program.stdout, answered), daemon=True).start()
    with suppress(BrokenPipeError):  # its exit status is reported below
        os.write(questions.fileno(), "".join(json.dumps(line) + "\n" for line in renewal.requests).encode())
    _wait_until(answered.is_set)
    if (
        renewal.lock and program.poll() is None
    ):  # it refreshes in the background, and would exit in mid-request
        _wait_until(lambda: renewable_token(preset) != before, _IDLE_SECONDS)
        _wait_until(lambda: not _is_refreshing(preset, renewal))
    questions.close()
    _wait_until(lambda: program.poll() is not None, _IDLE_SECONDS)
    status = program.poll()
    end_tree(marker, [], grace=1)
    if renewable_token(preset) not in (before, None):
        return ""
    return f"{command[0]} exited with status {status}." if status else "the provider gave no new token."


def _await_answer(output: IO[bytes], answered: threading.Event) -> None:
    for line in output:
        with suppress(ValueError):  # a line of its log
            match json.loads(line):
                case {"id": "renew"} | {"response": {"request_id": "renew"}}:
                    answered.set()
    answered.set()


def _is_refreshing(preset: Preset, renewal: Renewal) -> bool:
    with suppress(FileNotFoundError):
        lock = own_folder(preset).parent / renewal.lock
        return bool(renewal.lock) and time.time() - lock.stat().st_mtime < _STALE_LOCK_SECONDS
    return False


def _wait_until(condition: Callable[[], bool], seconds: float = _LONGEST_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def _main(name: str, *command: str) -> str | None:
    preset = PRESETS[name]
    with FileLock(own_folder(preset) / "renewal.lock"):
        return _renew(preset, cast("Renewal", preset.renewal), list(command)) or None


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
