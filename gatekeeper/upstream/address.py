"""Which addresses can be an upstream. Its commits come in with no review, so nobody may commit in it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

from gatekeeper.core.database import get_meta
from gatekeeper.core.git import Git
from gatekeeper.core.redact import redact
from gatekeeper.install.formats import is_git_dir
from gatekeeper.install.target import linked_worktrees
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.remote_git import talk
from gatekeeper.repo.source import SOURCE_URL
from gatekeeper.store.gate import Gate

_ADDRESS = re.compile(r"[a-zA-Z][\w+.-]*://.+|[^/:\s-][^/\s]*:.+")
_FILE_URL = re.compile(r"file://[^/]*(/.*)", re.DOTALL)  # git ignores the host
_SET = "config set upstream.url"


def usable_address(gate: Gate, url: str) -> str:
    address = os.path.expanduser(url.strip())
    if not address:
        raise GateError("no-upstream", "This gate has no upstream yet.", _suggestion(gate))
    if not _is_address(address):
        reason = (
            f"upstream.url is {redact(address)!r}. It must be a URL or an absolute path, not a remote's name."
        )
        raise GateError("bad-upstream", reason, _suggestion(gate))
    refuse_unreviewed_source(gate, url)
    return address


def refuse_unreviewed_source(gate: Gate, url: str) -> None:
    address = os.path.expanduser(url.strip())
    if _is_address(address) and (fault := _fault(gate, address)):
        raise GateError("bad-upstream", f"upstream.url leads to {fault}", _suggestion(gate))


def _is_address(address: str) -> bool:
    return os.path.isabs(address) or _ADDRESS.fullmatch(address) is not None


def _suggestion(gate: Gate) -> str:
    known = get_meta(gate.db.conn, SOURCE_URL)
    return Command(_SET, known if known and not _fault(gate, known) else "URL")


def _fault(gate: Gate, address: str) -> str | None:
    for place in _local_places(gate, address):
        if place.is_relative_to(gate.layout.repo):
            return "this gate itself."
        if place.is_relative_to(Path(gate.layout.clones).resolve()):
            return "one of this gate's clones, whose commits nobody has reviewed."
        if _has_work_tree(place):
            return (
                f"{place}, which is a checkout. Any commit made there would land with no review. "
                "Name the repository that your team shares, or a bare one."
            )
    return None


def _local_places(gate: Gate, address: str) -> list[Path]:
    """Where on this machine git would look, once the user's `insteadOf` rules have had their say."""
    reply = talk(["--git-dir", gate.layout.repo, "ls-remote", "--get-url", "--", address])
    if reply.status:
        reason = f"git cannot tell where upstream.url leads: {redact(reply.errors)}"
        raise GateError("upstream-unreachable", reason, "git config --list")
    path = reply.output.removesuffix("\n")
    if file_url := _FILE_URL.fullmatch(path):
        path = unquote(file_url[1], errors="surrogateescape")
    elif not os.path.isabs(path) and _ADDRESS.fullmatch(path):
        return []
    named, with_ending = (
        Path(os.path.realpath(os.path.expanduser(path.rstrip("/")) + ending)) for ending in ("", ".git")
    )
    return [named] if is_git_dir(str(named)) else [named, with_ending]


def _has_work_tree(place: Path) -> bool:
    if os.path.lexists(place / ".git") or os.path.isfile(place / "commondir"):
        return True
    if os.path.isfile(place):  # a bundle, or the file that stands for .git in a worktree
        with open(place, "rb") as file:
            return file.read(8) == b"gitdir: "
    return is_git_dir(str(place)) and (
        Git(str(place)).ask("config", "--bool", "core.bare") != "true" or bool(linked_worktrees(str(place)))
    )
