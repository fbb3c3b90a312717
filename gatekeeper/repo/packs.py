"""Moving commits between a gate and a worker, as one pack in a file."""

from __future__ import annotations

import re
import struct
import subprocess
from collections.abc import Iterable
from typing import IO

from gatekeeper.core.git import Git, GitError
from gatekeeper.core.text import from_git

OBJECT_NAME = re.compile(r"[0-9a-f]{40}")
_UNPACK_BELOW = 100  # objects; as git does, so that snapshots do not pile up tiny packs


def write_pack(git: Git, wanted: Iterable[str], known: Iterable[str], file: IO[bytes]) -> None:
    """`known` is what the reader has. It may name objects that are not here."""
    asked = "".join(f"{name}\n" for name in known).encode()
    found = git.text("cat-file", "--batch-check=%(objectname)", data=asked).split("\n") if asked else []
    lines = [*wanted, *(f"^{name}" for name in found if OBJECT_NAME.fullmatch(name))]
    options = ("--quiet", "--revs", "--stdout", "--delta-base-offset")
    _run(git, "pack-objects", options, input="".join(f"{line}\n" for line in lines).encode(), stdout=file)
    file.seek(0)


def read_pack(git: Git, file: IO[bytes], *options: str) -> None:
    """`file` must be unbuffered, since git reads it from where we leave it."""
    file.seek(8)
    (count,) = struct.unpack(">I", file.read(4).ljust(4))
    file.seek(0)
    if count:
        reader, mode = ("unpack-objects", "-q") if count < _UNPACK_BELOW else ("index-pack", "--stdin")
        _run(git, reader, (mode, *options), stdin=file, stdout=subprocess.DEVNULL)


def _run(git: Git, command: str, options: tuple[str, ...], **streams: IO[bytes] | bytes | int) -> None:
    argv = [git.program, "--git-dir", git.git_dir, command, *options]
    done = subprocess.run(argv, env=git.env, stderr=subprocess.PIPE, **streams)  # type: ignore[call-overload]
    if done.returncode:
        raise GitError(command, done.returncode, from_git(done.stderr))
