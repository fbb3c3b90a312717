"""Planning and making the seeding push."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.core.git import Git
from gatekeeper.core.progress import Progress
from gatekeeper.core.text import to_git
from gatekeeper.core.user_git import user_git
from gatekeeper.install.history import choose_branch, has_commits, head_branch, read_refs
from gatekeeper.install.lfs import require_content
from gatekeeper.install.probe import push_command
from gatekeeper.install.source import Source, left_behind
from gatekeeper.policy.names import HEADS, TAGS, parse_id, some
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.policy.refs import look_alike
from gatekeeper.repo.remote_git import transfer

REPLACED = "refs/gatekeeper/replaced/"
# For this one push: old history may fail fsck, and an adopted repository may deny a replacement.
_LENIENT = (
    "receive.fsckObjects=false",
    "receive.maxInputSize=0",
    "receive.denyNonFastForwards=false",
    "receive.autoGc=false",
    "receive.hideRefs=!refs/",
)


@dataclass
class Seed:
    source: Source
    branch: str
    refs: dict[str, str]
    notes: list[Problem]


def plan_seed(source: Source, asked: str | None) -> Seed:
    """Every branch and tag, except those that would mislead whoever clones the gate."""
    git = source.git
    if not has_commits(git):
        raise GateError(
            "empty-source",
            f"{source.label} has no commits yet.",
            Advice("Commit something and install again, or start from nothing:", Command("install --empty")),
        )
    branch, tip = choose_branch(git, source.label, asked)
    require_content(git, source.git_dir, tip, branch, source.label)
    refs = {HEADS + branch: tip} | read_refs(git)
    reserved = [ref for ref in refs if _is_reserved(ref, branch)]
    seed = Seed(source, branch, {ref: refs[ref] for ref in refs if ref not in reserved}, left_behind(source))
    if reserved:
        message = f"Left out {some(reserved)}. Their names are reserved, or look like another."
        seed.notes.append(Problem("refs-left-out", message))
    return seed


def differing_refs(seed: Seed, existing: Git) -> dict[str, str]:
    """The refs already in the gate whose history the seed would displace."""
    source, head = seed.source.git, f"{HEADS}{head_branch(existing)}"
    folders = {folder for ref in seed.refs for folder in _folders(ref)}

    def is_displaced(ref: str, sha: str) -> bool:
        if ref in folders or any(folder in seed.refs for folder in _folders(ref)):
            return True  # git cannot hold both a and a/b
        # The seed's branch becomes the default, so it must continue the old default whatever that is called.
        new = seed.refs.get(ref) or (seed.refs[HEADS + seed.branch] if ref == head else sha)
        return new != sha and (
            ref.startswith(TAGS) or not source.commit_of(sha) or not source.is_ancestor(sha, new)
        )

    return {ref: sha for ref, sha in read_refs(existing).items() if is_displaced(ref, sha)}


def keep_old_tips(git: Git, displaced: dict[str, str], seed: Seed) -> dict[str, str]:
    kept = {ref: f"{REPLACED}{sha[:12]}/{ref.removeprefix('refs/')}" for ref, sha in displaced.items()}
    # Two transactions, in this order: one that is killed half-way must not have deleted before it kept.
    git.run("update-ref", "--stdin", data=to_git("".join(f"update {kept[r]} {displaced[r]}\n" for r in kept)))
    git.run(
        "update-ref", "--stdin", data=to_git("".join(f"delete {r}\n" for r in kept if r not in seed.refs))
    )
    return kept


def push_refs(source: Source, refs: dict[str, str], gate: Git, progress: Progress) -> list[str]:
    """Push those that the gate lacks, and return their names."""
    present = read_refs(gate, "refs/")
    missing = {ref: sha for ref, sha in refs.items() if present.get(ref) != sha}
    if not missing:
        return []
    progress.doing(f"Seeding from {source.label}")
    lenient = [word for setting in _LENIENT for word in ("-c", setting)]
    options = ["--progress", f"--receive-pack={shlex.join(['git', *lenient, 'receive-pack'])}"]
    with _view_of(source, missing) as view:
        objects = {"GIT_OBJECT_DIRECTORY": os.path.join(source.git_dir, "objects")}
        failure = transfer([*push_command(view), *options, gate.git_dir, "+refs/*:refs/*"], progress, objects)
    # The push of an install that was killed can outlive it, and win the race with the same refs.
    if failure and not refs.items() <= read_refs(gate, "refs/").items():
        step = "Correct that, then run the same install again: it carries on from here."
        raise GateError("seed-failed", f"The seeding push from {source.label} failed:\n{failure}", step)
    gate.run("pack-refs")  # the tags, which every later push has to list
    return list(missing)


@contextmanager
def _view_of(source: Source, refs: dict[str, str]) -> Iterator[str]:
    """A git directory with only these refs. Naming each in a refspec would take git quadratic time."""
    with tempfile.TemporaryDirectory(prefix="gatekeeper-seed-") as folder:
        view = Path(folder)
        (view / "refs").mkdir()
        (view / "HEAD").write_text("ref: refs/heads/none\n")
        (view / "packed-refs").write_bytes(to_git("".join(f"{sha} {ref}\n" for ref, sha in refs.items())))
        # A partial clone's settings say where to fetch the objects that it lacks.
        user_git(
            "config", "--file", str(view / "config"), "include.path", os.path.join(source.git_dir, "config")
        )
        yield folder


def _is_reserved(ref: str, branch: str) -> bool:
    name = ref.split("/", 2)[2]
    return ref != HEADS + branch and bool(
        look_alike(name, (branch,), tag=ref.startswith(TAGS)) or parse_id(name, "T", bare=False)
    )


def _folders(ref: str) -> list[str]:
    return [ref[:position] for position, char in enumerate(ref) if char == "/"]
