"""What is at the place where the gate is to be. Nothing here changes it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.install.foreign import refuse_foreign_proc_receive
from gatekeeper.install.formats import is_git_dir, require_supported
from gatekeeper.install.settings import is_true, read_settings
from gatekeeper.install.source import Source, local_repository
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.installs import read_meta

# Keys in `meta`.
SEEDING_FROM = "seeding_from"  # set while a seed from this folder is under way
SEEDED_AT = "seeded_at"  # from here on, no install may move or bless a branch
INSTALLED_AT = "installed_at"


@dataclass(frozen=True)
class Target:
    # new; bare; nested: a folder that holds only .git; checkout: a repository that working files depend on
    kind: str
    repository: Source | None = None
    seeding_from: str | None = None
    seeded: bool = False
    installed: bool = False
    lost_database: bool = False


def inspect_target(layout: Layout) -> Target:
    repo = layout.repo
    if is_git_dir(repo) and os.path.isdir(layout.state) and (gate := _seeded_gate(layout)):
        return gate
    if os.path.basename(repo) == ".git":
        raise _unusable(repo, "is where git keeps a checkout's own data")
    twin = Layout(repo.removesuffix(".git") if repo.endswith(".git") else f"{repo}.git")
    if os.path.isfile(twin.hook_env):
        raise _unusable(repo, f"would share {layout.clones} with the gate {twin.repo}")
    if is_git_dir(repo) and os.path.lexists(os.path.join(repo, ".git")):
        raise _unusable(repo, "is a bare repository with a second one in .git, which takes its pushes")
    if is_git_dir(repo):
        repository = Source(repo, repo, repo)
    elif os.path.lexists(os.path.join(repo, ".git")) and (checkout := local_repository(repo)):
        repository = checkout
    else:
        return _new(layout)
    if repository.label != repo:
        raise _unusable(repo, "has a .git that is not a repository")
    require_supported(repository.git_dir, repo)
    refuse_foreign_proc_receive(repository.git_dir)
    return Target(_kind(repo, repository), repository, read_meta(layout).get(SEEDING_FROM))


def linked_worktrees(git_dir: str) -> list[str]:
    listing = Git(git_dir).text("worktree", "list", "--porcelain", "-z").split("\0")
    paths = [line.removeprefix("worktree ") for line in listing if line.startswith("worktree ")]
    return [path for path in paths[1:] if os.path.isdir(path)]


def require_permission_to_convert(layout: Layout, repository: Source) -> None:
    files = repository.checkout and os.listdir(layout.repo) != [".git"]
    if files or not repository.checkout or linked_worktrees(repository.git_dir):
        in_place = f"To guard the checkout where it is: cd {shell_word(layout.repo)} && gatekeeper install"
        raise GateError(
            "needs-convert",
            f"{layout.repo} has {'working files' if files else 'a work tree'}, and a gate must have none. "
            "With --convert, what is there now moves to a folder beside it, and the gate takes its place.",
            in_place if files else Command("install", layout.repo, "--convert"),
        )


def _kind(repo: str, repository: Source) -> str:
    if linked_worktrees(repository.git_dir):  # they can move branches without a push
        return "checkout"
    if repository.git_dir == repo:
        in_use = os.path.exists(os.path.join(repo, "index"))
        return "checkout" if in_use and not is_true(read_settings(repository.git), "core.bare") else "bare"
    alone = os.listdir(repo) == [".git"] and repository.git_dir == os.path.join(repo, ".git")
    return "nested" if alone else "checkout"


def _seeded_gate(layout: Layout) -> Target | None:
    meta = read_meta(layout)
    repository = Source(layout.repo, layout.repo, layout.repo)
    if SEEDED_AT in meta:
        return Target("bare", repository, seeded=True, installed=INSTALLED_AT in meta)
    if os.path.exists(layout.hook_env):  # written only after the seed was recorded
        return Target("bare", repository, seeded=True, installed=True, lost_database=True)
    return None


def _new(layout: Layout) -> Target:
    if not os.path.lexists(layout.repo):
        parent = next(folder for folder in Path(layout.repo).parents if os.path.lexists(folder))
        if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
            raise _unusable(layout.repo, f"is under {parent}, where you cannot make a folder")
        return Target("new")
    if not os.path.isdir(layout.repo):
        raise _unusable(layout.repo, "is a file")
    begun = os.path.isdir(layout.locks)  # the first thing that an install makes
    if not begun and any(
        files or path not in (layout.repo, layout.state) for path, _, files in os.walk(layout.repo)
    ):
        raise _unusable(layout.repo, "holds files, and is not a git repository")
    return Target("new")


def _unusable(repo: str, fault: str) -> GateError:
    step = "Name a new or empty folder, or a bare repository. History comes from --from SOURCE."
    return GateError("bad-repo", f"{repo} {fault}, so it cannot become a gate.", step)
