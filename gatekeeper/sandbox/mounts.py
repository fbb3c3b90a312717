"""The file system that a confined program sees, as arguments for bubblewrap."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gatekeeper.sandbox.managers import make_room
from gatekeeper.sandbox.spec import SandboxSpec

ISOLATION = ("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL")
SYSTEM = tuple(
    Path("/", name)
    for name in ("usr", "etc", "opt", "sys", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix", "gnu")
)
SCRATCH = tuple(map(Path, ("/tmp", "/var/tmp", "/run", "/dev/shm")))
RESOLVER = Path("/etc/resolv.conf")
_MASK_BYTES = 1 << 20  # a mask holds only mount points
_LONGEST_CHAIN = 20
# A sandbox started by root owns these, so their modes do not protect them.
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private")


class Mount(NamedTuple):
    option: str
    target: Path
    source: Path | None = None


def system_mounts() -> list[Mount]:
    mounts = [Mount("--dev", Path("/dev")), Mount("--proc", Path("/proc"))]
    mounts += [Mount("--tmpfs", path) for path in SCRATCH]
    for path in SYSTEM:
        if path.is_symlink():
            mounts.append(Mount("--symlink", path, path.readlink()))
        elif path.exists():
            mounts.append(Mount("--ro-bind", path, path))
    return mounts


def plan(
    spec: SandboxSpec, user_home: Path, read: Iterable[Path], write: Iterable[Path], hide: Iterable[Path]
) -> list[Mount]:
    """Every mount, parents first. `read`, `write` and `hide` add to the space's own."""
    shared = [path for path in make_room(spec, user_home, read) if not is_within(path, SYSTEM)]
    binds = [Mount("--bind", user_home, spec.home)]
    binds += [Mount("--ro-bind", path, path) for path in _outermost(shared, user_home)]
    binds += _binds("--bind", write) + _binds("--ro-bind", spec.read) + _binds("--bind", spec.write)
    binds += _binds("--bind", [spec.home])
    binds += [Mount("--ro-bind" if spec.read_only_work else "--bind", spec.work_at or spec.work, spec.work)]
    mounts = system_mounts() + binds
    mounts += _resolver(mounts)
    secrets = [*map(Path, _SYSTEM_SECRETS), *Path("/etc/ssh").glob("*_key")]
    return sorted(
        mounts + _masks(mounts, [*hide, *spec.hide, *secrets]), key=lambda mount: len(mount.target.parts)
    )


def arguments(mounts: Iterable[Mount], scratch_bytes: int | None = None) -> list[str]:
    """With `scratch_bytes`, no file system in memory is left without a size."""
    words = []
    for option, target, source in mounts:
        if option == "--tmpfs" and scratch_bytes:
            words += ["--size", str(scratch_bytes if target in SCRATCH else _MASK_BYTES)]
        words += [option, str(target)] if source is None else [option, str(source), str(target)]
    return [*words, "--remount-ro", "/dev", "--remount-ro", "/"]


def shows(mounts: list[Mount], path: Path) -> bool:
    """Whether what is at `path` outside is there inside too. `mounts` is a plan."""
    covering = [mount for mount in mounts if is_within(path, [mount.target])]
    if not covering:
        return False
    option, target, source = covering[-1]
    if option in ("--dev", "--proc") or (option == "--tmpfs" and path == target):
        return True
    if option != "--symlink" and source != target:
        return False
    # A link below a mount point is followed inside, where it may lead nowhere.
    real = path.resolve()
    return (
        real == path or (option != "--symlink" and is_within(real, [target.resolve()])) or shows(mounts, real)
    )


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def _resolver(mounts: list[Mount]) -> list[Mount]:
    """The name servers' file, at the first place where its links lead out of the sandbox.

    Its real path is not enough: the way there may pass a link that is not inside, as /var/run is.
    """
    shown = [target for option, target, source in mounts if source == target or option == "--symlink"]
    place = RESOLVER
    for _ in range(_LONGEST_CHAIN):
        if not is_within(place, shown):
            return [Mount("--ro-bind", place, place.resolve())] if os.path.isfile(place) else []
        link = next(
            (
                each
                for each in (*reversed(place.parents), place)
                if is_within(each, shown) and each.is_symlink()
            ),
            None,
        )
        if link is None:
            break
        place = Path(os.path.normpath(link.parent / link.readlink() / place.relative_to(link)))
    return []


def _binds(option: str, paths: Iterable[Path]) -> list[Mount]:
    return [Mount(option, path, path) for path in paths if os.path.exists(path)]


def _outermost(paths: Iterable[Path], user_home: Path) -> list[Path]:
    """The existing paths that no other one covers. What lies above the home does not cover what is in it."""
    kept: list[Path] = []
    for path in sorted(set(paths)):
        covering = [
            other for other in kept if other not in user_home.parents or user_home not in path.parents
        ]
        if os.path.exists(path) and not is_within(path, covering):
            kept.append(path)
    return kept


def _masks(mounts: list[Mount], hidden: list[Path]) -> list[Mount]:
    """Cover each hidden path wherever a folder above it would show it."""
    real = [path.resolve() for path in hidden if os.path.exists(path)]
    masks = []
    for option, target, source in mounts:
        if source is None or option == "--symlink":
            continue
        shown = source.resolve()
        for path in real:
            if path != shown and is_within(path, [shown]):
                place = target / path.relative_to(shown)
                is_folder = path.is_dir()
                masks.append(
                    Mount("--tmpfs", place) if is_folder else Mount("--ro-bind", place, Path(os.devnull))
                )
    taken = {mount.target for mount in mounts}
    return [mask for mask in dict.fromkeys(masks) if mask.target not in taken]
