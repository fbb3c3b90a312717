"""Git against another machine, with the user's settings and credentials, and never waiting for ever."""

from __future__ import annotations

import re
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import IO

import psutil

from gatekeeper.core.git import failure_cause
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.core.redact import redact
from gatekeeper.core.text import from_git, to_git
from gatekeeper.core.user_git import user_git_environment

FIRST_WORD_SECONDS = 120.0  # long enough to type a password
SILENCE_SECONDS = 600.0  # a server's hooks may think for long
_LAST_WORDS_SECONDS = 2.0
_METER = re.compile(r"(?:remote: )?([A-Z][a-z]+ (?:objects|deltas|connectivity): +\d.*?)\s*")
_CHATTER = re.compile(r"(?:remote: )?(?:Delta compression|Total \d|Cloning into| \* )")


@dataclass(frozen=True)
class Reply:
    status: int
    output: str
    errors: str  # without the meter; may hold credentials


def talk(
    args: list[str],
    progress: Progress = SILENT,
    env: dict[str, str] | None = None,
    *,
    seconds: float | None = None,
    on_terminal: bool = True,
) -> Reply:
    """Give a transfer `--progress`: its meter goes to `progress`, and shows that the other side is alive.

    `seconds` is how long it may be silent. `on_terminal` lets it ask for a password there.
    """
    process = subprocess.Popen(
        [b"git", *map(to_git, args)],
        env=user_git_environment(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=not on_terminal,
    )
    output, errors = bytearray(), bytearray()
    news: SimpleQueue[bytes | None] = SimpleQueue()
    readers = [
        threading.Thread(target=_read, args=(pipe, into, news), daemon=True)
        for pipe, into in ((process.stdout, output), (process.stderr, errors))
    ]
    for thread in (*readers, threading.Thread(target=_await_exit, args=(process, news), daemon=True)):
        thread.start()
    patience = seconds or FIRST_WORD_SECONDS
    try:
        while (chunk := news.get(timeout=patience)) is not None:
            patience = seconds or SILENCE_SECONDS
            if meters := [meter[1] for line in _lines(chunk) if (meter := _METER.fullmatch(line))]:
                progress.doing(meters[-1])
    except Empty:
        return Reply(1, "", f"{_said(errors)}\nNo answer for {patience:.0f} seconds.".lstrip())
    finally:
        _end(process)
    readers[0].join()
    readers[1].join(_LAST_WORDS_SECONDS)  # a shared ssh connection may keep this pipe open after git has gone
    return Reply(process.returncode, from_git(bytes(output)), _said(errors))


def _said(errors: bytearray) -> str:
    lines = _lines(bytes(errors))
    return "\n".join(line for line in lines if not _METER.fullmatch(line) and not _CHATTER.match(line))


def _read(pipe: IO[bytes], into: bytearray, news: SimpleQueue[bytes | None]) -> None:
    with pipe:
        while chunk := pipe.read(1 << 16):
            into += chunk
            news.put(chunk)


def _await_exit(process: subprocess.Popen[bytes], news: SimpleQueue[bytes | None]) -> None:
    process.wait()
    news.put(None)


def _lines(text: bytes) -> list[str]:
    return [from_git(line).rstrip() for line in text.splitlines() if line.strip()]


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its ssh or HTTP helper. Asked, not killed, so that git removes its lock files."""
    if process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            git = psutil.Process(process.pid)
            for each in (git, *git.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    each.terminate()
    process.wait()


def transfer(args: list[str], progress: Progress, env: dict[str, str] | None = None) -> str | None:
    """Run a clone or push, passing on git's meter. Returns what git said if it failed."""
    reply = talk(args, progress, env)
    return failure_cause(redact(reply.errors)) if reply.status else None
