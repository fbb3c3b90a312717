"""Making room for a bare repository. Each step is a rename, and the next run finishes what was begun."""

from __future__ import annotations

import os

from gatekeeper.core.git import Git
from gatekeeper.core.git_locks import clear_stale_locks
from gatekeeper.core.layout import Layout
from gatekeeper.core.user_git import user_git
from gatekeeper.install.files import read_file, unused_name, write_file
from gatekeeper.install.foreign import pin_hook_paths
from gatekeeper.install.formats import extension, is_git_dir
from gatekeeper.install.source import Source, local_repository
from gatekeeper.policy.problem import GateError

_HOISTING = ".git.converting"


def initialise(layout: Layout, git: Git) -> None:
    """A bare repository that takes nothing from the user's templates, default formats or hooks."""
    config = os.path.join(layout.repo, "config")
    if not os.path.exists(config):
        write_file(config, b"[core]\n\thooksPath = hooks\n")
    elif extension(layout.repo, "refStorage") == "reftable":
        git.run("refs", "migrate", "--ref-format=files")  # the hooks read refs as files
    git.run("init", "--quiet", "--bare", "--template=", "--initial-branch=main")


def hoist(layout: Layout) -> None:
    """Turn a folder that holds only .git into that same repository, bare."""
    pin_hook_paths(os.path.join(layout.repo, ".git"))
    os.rename(os.path.join(layout.repo, ".git"), os.path.join(layout.repo, _HOISTING))
    finish_hoist(layout)


def finish_hoist(layout: Layout) -> bool:
    """False if none was under way."""
    inner = os.path.join(layout.repo, _HOISTING)
    if not os.path.isdir(inner):
        return False
    for name in os.listdir(inner):
        os.rename(os.path.join(inner, name), os.path.join(layout.repo, name))
    config = os.path.join(layout.repo, "config")
    clear_stale_locks(layout.repo)
    user_git("config", "--file", config, "core.bare", "true")
    os.rmdir(inner)
    return True


def move_aside(layout: Layout) -> None:
    """Rename a checkout whole, so that its files, index, stashes, hooks and settings all stay as they are."""
    place = unused_name(layout.repo.removesuffix(".git") + ".checkout")
    write_file(_journal(layout), os.fsencode(place))
    try:
        os.rename(layout.repo, place)
    except OSError as error:
        end_conversion(layout)
        reason = f"Cannot move {layout.repo} to {place}: {error.strerror}. Nothing was changed."
        step = "Put the gate somewhere else: run `gatekeeper install` in the checkout, with no path."
        raise GateError("convert-failed", reason, step) from error


def moved_checkout(layout: Layout) -> Source | None:
    """The checkout that an unfinished conversion has moved aside, reconnected to its worktrees."""
    place = os.fsdecode(read_file(_journal(layout)) or b"")
    if not os.path.isdir(place):
        return None
    pointer = read_file(os.path.join(place, ".git"))
    named = os.fsdecode(pointer.removeprefix(b"gitdir: ").rstrip(b"\r\n")) if pointer else ".git"
    head_dir = place if is_git_dir(place) else os.path.realpath(os.path.join(place, named))
    config = os.path.join(head_dir, "config")
    if head_dir != place and user_git("config", "--file", config, "core.worktree"):
        user_git("config", "--file", config, "core.worktree", place)
    user_git(*(("--git-dir", place) if head_dir == place else ("-C", place)), "worktree", "repair")
    return local_repository(place)


def end_conversion(layout: Layout) -> None:
    if os.path.exists(_journal(layout)):
        os.remove(_journal(layout))


def _journal(layout: Layout) -> str:
    return f"{layout.repo}.converting"
