"""The four hooks in a gate: what state each is in, and the programs that they run."""

from __future__ import annotations

import os
import shlex
import shutil
import sys

from gatekeeper.core.layout import Layout
from gatekeeper.core.lean import sha256
from gatekeeper.core.resources import PACKAGE, shipped
from gatekeeper.install.files import read_file, write_file

HOOKS = ("pre-receive", "update", "proc-receive", "post-receive")


def shipped_hook(name: str) -> bytes:
    return (shipped("hooks") / name).read_bytes()


def hook_state(layout: Layout, name: str) -> str:
    """One of: current, older, missing, empty, edited, not-executable."""
    path = os.path.join(layout.hooks, name)
    content = read_file(path)
    if content is None:
        return "missing"
    if not content.strip():
        return "empty"
    if not is_ours(layout, name, content):
        return "edited"
    if not os.access(path, os.X_OK):
        return "not-executable"
    return "current" if content == shipped_hook(name) else "older"


def is_ours(layout: Layout, name: str, content: bytes) -> bool:
    """Whether this or an earlier release installed exactly this script."""
    return content == shipped_hook(name) or _digest_line(name, content) in _recorded_digests(layout)


def record_digests(layout: Layout) -> None:
    """Earlier digests stay on the list, so that an upgrade cut short leaves no hook looking edited."""
    known = _recorded_digests(layout)
    if new := [line for name in HOOKS if (line := _digest_line(name, shipped_hook(name))) not in known]:
        write_file(_digests_file(layout), b"".join(line + b"\n" for line in known + new))


def running_programs() -> dict[str, str]:
    """What hook-env should say. Resolving the interpreter's link would leave its virtual environment."""
    return {
        "python": os.path.abspath(sys.executable),
        "package_root": str(PACKAGE.parent),
        "git": os.path.abspath(shutil.which("git") or "git"),
    }


def recorded_programs(layout: Layout) -> dict[str, str] | None:
    """What hook-env does say. None if it is missing, or holds anything but the three assignments."""
    text = os.fsdecode(read_file(layout.hook_env) or b"")
    try:
        programs = {name: value for name, _, value in (word.partition("=") for word in shlex.split(text))}
    except ValueError:  # an unclosed quote
        return None
    complete = sorted(programs) == ["git", "package_root", "python"]
    return programs if complete and text == _assignments(programs) else None


def record_programs(layout: Layout) -> None:
    if recorded_programs(layout) != running_programs():
        write_file(layout.hook_env, os.fsencode(_assignments(running_programs())))


def _assignments(programs: dict[str, str]) -> str:
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in programs.items())


def _digests_file(layout: Layout) -> str:
    return os.path.join(layout.state, "hook-digests")


def _recorded_digests(layout: Layout) -> list[bytes]:
    return (read_file(_digests_file(layout)) or b"").splitlines()


def _digest_line(name: str, content: bytes) -> bytes:
    return f"{sha256(content)}  {name}".encode()
