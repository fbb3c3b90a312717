"""The disk under a gate: whether it can be trusted, and what a loss of power has left on it."""

from __future__ import annotations

import os
from pathlib import Path

import psutil

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout, fix_command, git_command
from gatekeeper.install.files import read_file
from gatekeeper.policy.names import count, shell_word, some
from gatekeeper.policy.problem import Advice, Command, Problem

DAMAGE = ("empty-object", "missing-object", "empty-ref")
_NETWORK = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "9p", "virtiofs", "vboxsf"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "sshfs", "rclone", "s3fs", "gcsfuse"),
}
_OBJECT_FILES = "[0-9a-f]" * 2 + "/" + "[0-9a-f]" * 38


def network_warnings(layout: Layout) -> list[Problem]:
    repo = Path(layout.repo)
    above = [mount for mount in psutil.disk_partitions(all=True) if repo.is_relative_to(mount.mountpoint)]
    mount = max(reversed(above), key=lambda mount: len(mount.mountpoint), default=None)  # the last one covers
    if repo.drive.startswith("\\\\") or (mount and "remote" in mount.opts.split(",")):
        kind = "a Windows share"
    elif mount and mount.fstype.removeprefix("fuse.") in _NETWORK:
        kind = mount.fstype
    else:
        return []
    message = f"The gate is on a network file system ({kind}), where its database's locks and syncs can fail."
    step = Advice("Move it to a local disk, then run:", Command("install NEW_PATH"))
    return [Problem("network-file-system", message, step)]


def damage(layout: Layout, checkout: str | None) -> list[Problem]:
    problems = [_empty_ref(layout, path) for path in _empty(Path(layout.repo, "refs"), "**/*")]
    if empty := _empty_objects(layout):
        message = (
            f"The gate has {count(len(empty), 'empty object file')}, as after a loss of power: "
            f"{some([_name(path)[:12] for path in empty])}. No push can replace such a file."
        )
        return [Problem("empty-object", message, fix_command(layout)), *problems]
    return problems or _missing_objects(layout, checkout)


def set_aside_empty_objects(layout: Layout) -> None:
    for path in _empty_objects(layout):
        _set_aside(layout).mkdir(parents=True, exist_ok=True)
        os.replace(path, _set_aside(layout) / _name(path))


def _missing_objects(layout: Layout, checkout: str | None) -> list[Problem]:
    """Walking the whole history is slow, so only a gate that has lost objects is searched."""
    git = Git(layout.repo)
    lost = "".join(f"{path.name}\n" for path in _set_aside(layout).glob("*")).encode()
    if not lost or b" missing" not in git.run("cat-file", "--batch-check", data=lost):
        return []
    status, _, said = git.attempt("rev-list", "--objects", "--all", "--quiet")
    if not status:
        return []
    message = (
        f"The gate lacks an object that its history needs ({said.strip()}). "
        "Copy it in from any clone or backup that has it."
    )
    pack = f"git -C {shell_word(checkout or 'CLONE')} pack-objects --all --reflog --stdout </dev/null"
    return [Problem("missing-object", message, f"{pack} | {git_command(layout.repo, 'unpack-objects')}")]


def _empty_ref(layout: Layout, path: Path) -> Problem:
    ref, file = path.relative_to(layout.repo).as_posix(), shell_word(str(path))
    moves = (read_file(os.path.join(layout.repo, "logs", ref)) or b"").splitlines()
    last = next((move[41:81].decode() for move in reversed(moves) if move[41:81].isalnum()), None)
    message = f"{ref} is an empty file, as after a loss of power."
    if last:
        return Problem("empty-ref", f"{message} Its reflog ends at {last[:12]}.", f"echo {last} > {file}")
    return Problem("empty-ref", message, f"Write its commit's full name into {file}, or delete that file.")


def _empty_objects(layout: Layout) -> list[Path]:
    return _empty(Path(layout.repo, "objects"), _OBJECT_FILES)


def _empty(folder: Path, pattern: str) -> list[Path]:
    def is_empty(path: Path) -> bool:
        try:
            return path.is_file() and path.suffix != ".lock" and not path.stat().st_size
        except FileNotFoundError:  # git has just packed it
            return False

    return sorted(filter(is_empty, folder.glob(pattern)))


def _name(path: Path) -> str:
    return path.parent.name + path.name


def _set_aside(layout: Layout) -> Path:
    return Path(layout.state, "set-aside", "empty-objects")
