"""The one copy of the branches' and tags' history, from which every clone borrows.

It is a folder of packs and no repository, so no `git gc` runs in it. It shares no file with the gate, holds no
ticket's saved work, and never loses an object. Sandboxes can only read it.
"""

from __future__ import annotations

import os
from pathlib import Path

from filelock import FileLock

from gatekeeper.core.durability import sync
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.text import from_git, to_git
from gatekeeper.sandbox.home import config_value
from gatekeeper.sandbox.untrusted import read_plain, write_plain

ALTERNATES = "objects/info/alternates"
_BORROWS = "borrows-history"  # in a .git folder. A clone without it has all of its objects itself
_HELD = "held"  # the refs whose history is complete here
_MOST_PACKS = 20


def history_folder(layout: Layout) -> Path:
    return Path(layout.clones).resolve() / ".history"


def update_history(layout: Layout) -> dict[str, str]:
    """Add what is new. Returns the gate's branches and tags, each with its object."""
    folder = history_folder(layout)
    os.makedirs(layout.locks, exist_ok=True)
    with FileLock(Path(layout.locks, "history.lock")):
        listing = Git(layout.repo).run(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags"
        )
        held = (folder / _HELD).read_bytes() if (folder / _HELD).exists() else None
        if listing != held:
            (folder / "pack").mkdir(parents=True, exist_ok=True)
            for leftover in (folder / "pack").glob("tmp_*"):
                leftover.unlink()
            copy_objects(layout, folder, list(_refs(listing).values()), list(_refs(held or b"").values()))
            write_plain(folder, _HELD, listing)
            _join_packs(layout, folder)
    return _refs(listing)


def copy_objects(layout: Layout, objects: Path, wanted: list[str], known: list[str]) -> None:
    """From the gate, as one pack. Unlike a fetch, this does not unpack and hash each object again."""
    revisions = "".join([*(f"{name}\n" for name in wanted), *(f"^{name}\n" for name in known)])
    _pack(layout, objects, "--revs", revisions)


def borrow(layout: Layout, git_dir: Path, *, moving_to: Path | None = None) -> None:
    write_plain(git_dir, _BORROWS, b"")
    write_plain(git_dir, ALTERNATES, _way(layout, moving_to or git_dir))


def borrows_history(layout: Layout, git_dir: Path) -> bool:
    """Whether it borrows from here, and from nowhere else."""
    return read_plain(git_dir, ALTERNATES) == _way(layout, git_dir)


def restore_history(layout: Layout, git_dir: Path) -> None:
    """Put back what someone has deleted: a clone's way to the history, or the history itself."""
    if read_plain(git_dir, _BORROWS) is None:
        return
    if (git_dir / ALTERNATES).parent.is_dir() and not os.path.lexists(git_dir / ALTERNATES):
        borrow(layout, git_dir)
    if not (history_folder(layout) / _HELD).exists():
        update_history(layout)


def _way(layout: Layout, git_dir: Path) -> bytes:
    """Relative, so that the clones still work after their folder is moved."""
    way = os.path.relpath(history_folder(layout), git_dir.resolve() / "objects")
    return os.fsencode(Path(way).as_posix()) + b"\n"


def _refs(listing: bytes) -> dict[str, str]:
    return {line[41:]: line[:40] for line in from_git(listing).split("\n") if line}


def _join_packs(layout: Layout, folder: Path) -> None:
    """Each landing adds one, and git searches them all. The largest stays as it is."""
    packs = [index.with_suffix(".pack") for index in (folder / "pack").glob("*.idx")]
    if len(packs) <= _MOST_PACKS:
        return
    small = sorted(packs, key=lambda pack: pack.stat().st_size)[:-1]
    joined = _pack(layout, folder, "--stdin-packs", "".join(f"{pack.name}\n" for pack in small))
    for pack in small:
        if pack.stem != f"pack-{joined}":
            for ending in (".idx", ".rev", ".pack"):
                pack.with_suffix(ending).unlink(missing_ok=True)


def _pack(layout: Layout, objects: Path, mode: str, lines: str) -> str:
    places = {
        "GIT_OBJECT_DIRECTORY": str(objects),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": config_value(os.path.join(layout.repo, "objects")),
    }
    options = (mode, "--quiet", "--non-empty", "--delta-base-offset", str(objects / "pack" / "pack"))
    name = Git(layout.repo).text("pack-objects", *options, data=to_git(lines), env=places)
    sync(str(objects / "pack"))
    return name
