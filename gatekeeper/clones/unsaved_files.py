"""Files that somebody wrote in a clone and that no snapshot takes, because git ignores them.

They may be secrets, and every clone copies the gate's objects. So they are kept as files, never as commits.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from gatekeeper.clones.furnishing import setup_ended_at
from gatekeeper.clones.ignored import ignored_files
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work, is_under
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.core.text import one_line
from gatekeeper.sandbox.untrusted import move_out, walk, write_plain

_MOST_NAMED = 10
_BY_SETUP = "ignored-by-setup.json"  # not among the notes, which are read too often for so long a list
_LEFT_OUT = "ignored-at-submit.json"


def ignored_work(clone: TicketClone, git: ShieldedGit, work: Work) -> list[str]:
    return ignored_files(git, work, clone.kept_out | _made_by_setup(clone))


def unsaved_files(clone: TicketClone, git: ShieldedGit, work: Work) -> list[str]:
    """All that deleting the clone would lose."""
    return sorted({*ignored_work(clone, git, work), *written_among_setup_output(clone, git)})


def ignored_work_note(clone: TicketClone, git: ShieldedGit, work: Work) -> str | None:
    if not (paths := ignored_work(clone, git, work)):
        return None
    note = f"Git ignores these new files in {clone.ticket.name}'s clone, so no revision has them: {named(paths)}."
    cure = " If the change needs one, correct .gitignore or `git add -f` it there, and submit."
    return note + cure if clone.ticket.state == "open" else note


def written_among_setup_output(clone: TicketClone, git: ShieldedGit) -> list[str]:
    if not (roots := clone.notes.setup_output):
        return []
    ended, changed = setup_ended_at(clone), set()
    for root in roots:
        place = clone.path / root
        if Path(os.path.realpath(place)) != place:
            continue
        if os.path.isfile(place) and place.lstat().st_mtime > ended and "__pycache__" not in place.parts:
            changed.add(root)
        entries = walk(place, lambda path: path.endswith("__pycache__"))
        changed |= {f"{root}/{each.path}" for each in entries if each.is_file and each.stat.st_mtime > ended}
    return sorted(changed - set(git.records("ls-files", "-z"))) if changed else []


@contextmanager
def noting_setup(clone: TicketClone, git: ShieldedGit) -> Iterator[None]:
    """The ignored files that appear during the block are set-up's. If we are killed, they count as work."""
    work = clone.survey(git)
    before = set(ignored_work(clone, git, work))
    try:
        yield
    finally:
        if made := set(ignored_work(clone, git, work)) - before:
            write_plain(clone.folder, _BY_SETUP, json.dumps(sorted(made | _made_by_setup(clone))).encode())


def make_way(clone: TicketClone, git: ShieldedGit, work: Work, commit: str) -> None:
    """Git overwrites an ignored file without a word when a commit brings one of that name."""
    if not (paths := ignored_work(clone, git, work)):
        return
    incoming = set(git.records("ls-tree", "-r", "-z", "--name-only", commit)) - set(work.submodules)
    folders = set(git.records("ls-tree", "-r", "-d", "-z", "--name-only", commit))
    if clashes := [path for path in paths if path in folders or is_under(path, incoming)]:
        folder = set_aside(clone, clashes)
        clone.warn(
            f"Ignored files were in the way of {commit[:12]}, and are now in {folder}: {named(clashes)}."
        )


def set_aside(clone: TicketClone, paths: Sequence[str]) -> Path:
    """Move them to a new folder that no sandbox sees and nothing deletes."""
    clone.kept.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = next(each for number in count(1) if not (each := clone.kept / str(number)).exists())
    clone.gate.log.info("clone.set-aside", ticket=clone.ticket.name, folder=folder, paths=paths[:50])
    for path in paths:
        move_out(clone.path, path, folder / path)
    return folder


def named(paths: Sequence[str]) -> str:
    """Some from each top folder, so that one crowded folder does not hide the rest."""
    seen: dict[str, int] = {}
    ranks = {}
    for path in paths:
        top = path.partition("/")[0]
        ranks[path] = seen[top] = seen.get(top, 0) + 1
    shown = sorted(sorted(paths, key=ranks.__getitem__)[:_MOST_NAMED])
    more = f" and {len(paths) - len(shown):,} more" if len(paths) > len(shown) else ""
    return one_line(", ".join(shown)) + more


def _made_by_setup(clone: TicketClone) -> set[str]:
    try:
        return set(json.loads((clone.folder / _BY_SETUP).read_bytes()))
    except FileNotFoundError:
        return set()
    except ValueError as error:
        clone.gate.log.warning("clone.notes-damaged", ticket=clone.ticket.name, cause=str(error))
        return set()


def note_left_out(clone: TicketClone, git: ShieldedGit, work: Work, commit: str) -> None:
    paths = sorted({*ignored_work(clone, git, work), *left_out_of(clone, work.tree)})
    write_plain(clone.folder, _LEFT_OUT, json.dumps({commit: paths}).encode())


def note_left_on_worker(clone: TicketClone, tree: str, paths: list[str]) -> None:
    """They count for the commit that is next made of this tree."""
    write_plain(clone.folder, _LEFT_OUT, json.dumps({tree: paths}).encode())


def left_out_of(clone: TicketClone, commit: str) -> list[str]:
    """The ignored files that the clone held when it made this commit for review. Needs no lock."""
    try:
        return list(json.loads((clone.folder / _LEFT_OUT).read_bytes()).get(commit, []))
    except FileNotFoundError:
        return []
