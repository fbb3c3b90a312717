"""What a check tests: a commit and its submodules, read from copies of the gate's objects."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.clones import lfs
from gatekeeper.clones.history import restore_history
from gatekeeper.clones.repository import TAGS, draft_mirror, own_git
from gatekeeper.clones.settings import Settings, render
from gatekeeper.clones.setup import files_to_copy, read_listing, state_of
from gatekeeper.clones.setup_inputs import idle_inputs
from gatekeeper.clones.snapshots import GITLINK
from gatekeeper.clones.submodules import registrations, submodules_of
from gatekeeper.core.config import Config
from gatekeeper.core.git import Git
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.lfs import INSTALL_LFS, ContentStore, lfs_program
from gatekeeper.sandbox.reads import folders_of
from gatekeeper.sandbox.untrusted import read_plain, write_plain
from gatekeeper.store.gate import Gate

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@dataclass(frozen=True)
class Layer:
    """One repository's share of the directory."""

    path: str  # empty for the project itself
    source: Path
    commit: str
    settings: Settings
    listing: dict[str, str]
    owner: Path  # the repository that has its Git LFS content

    def check_out(self, tree: Path, indexes: Path) -> None:
        """The index stays outside the tree, where no check can change what git believes about the files."""
        work, env = tree / self.path, self._environment(tree, indexes)
        work.mkdir(parents=True, exist_ok=True)
        Path(env["GIT_INDEX_FILE"] + ".lock").unlink(missing_ok=True)  # left by a process that was killed
        with lfs.checking_out(self.owner, self.commit) as filters:
            own_git(
                work, "-c", "checkout.workers=0", "read-tree", "--reset", "-u", self.commit, env=env | filters
            )

    def accept_times(self, tree: Path, indexes: Path) -> None:
        """After files were given other times, or the next `check_out` would write them all again."""
        refresh = ("update-index", "-q", "--ignore-submodules", "--refresh")
        with lfs.checking_out(self.owner, self.commit) as filters:
            own_git(tree / self.path, *refresh, env=self._environment(tree, indexes) | filters)

    def lend_history(self, tree: Path, indexes: Path) -> None:
        """A throwaway .git, so that `git describe`, `git diff main` and the like work in a check."""
        refs = Git(str(self.source)).text(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags"
        )
        lines = [line + "\n" for line in refs.split("\n") if line]
        lines += [
            line.replace(" refs/heads/", " refs/remotes/origin/") for line in lines if " refs/heads/" in line
        ]
        settings = self.settings | (lfs.clone_settings() if ContentStore(self.owner).is_used else {})
        files = {
            "HEAD": f"{self.commit}\n".encode(),
            "config": render({"core.repositoryformatversion": "0", "core.bare": "false", **settings}),
            "index": self._index(indexes).read_bytes(),
            "packed-refs": to_git("".join(lines)),
            "objects/info/alternates": os.fsencode(self.source / "objects") + b"\n",
        }
        for name, data in files.items():
            write_plain(tree / self.path, f".git/{name}", data)
        for name in ("refs", "hooks"):
            (tree / self.path / ".git" / name).mkdir(exist_ok=True)

    def refuse_lfs_pointers(self, tree: Path, indexes: Path) -> None:
        if not any(path.endswith(".gitattributes") for path in self.listing):
            return
        work = tree / self.path
        marked = own_git(work, "ls-files", "-z", ":(attr:filter=lfs)", env=self._environment(tree, indexes))
        paths = from_git(marked).split("\0")[:-1]
        pointers = [path for path in paths if read_plain(work, path, len(_LFS_POINTER)) == _LFS_POINTER]
        for path in pointers:
            (work / path).unlink()  # or git would keep it, even once the content is there
        if pointers:
            cause = "the gate lacks its content" if lfs_program() else "git-lfs is not on PATH"
            raise GateError(
                "lfs-pointer",
                f"{one_line(os.path.join(self.path, pointers[0]))} is a Git LFS pointer, because {cause}. "
                "A result would say nothing about the real file.",
                Command("doctor") if lfs_program() else INSTALL_LFS,
            )

    def _index(self, indexes: Path) -> Path:
        return indexes / sha256(to_git(self.path))[:16]

    def _environment(self, tree: Path, indexes: Path) -> dict[str, str]:
        paths = {
            "GIT_DIR": self.source,
            "GIT_WORK_TREE": tree / self.path,
            "GIT_INDEX_FILE": self._index(indexes),
        }
        return {name: str(path) for name, path in paths.items()}


@dataclass(frozen=True)
class CheckInput:
    layers: list[Layer]
    files: set[str]
    copied: dict[str, Path]  # each place, with its source
    inputs: dict[str, str]  # all that set-up could read, tracked or copied, with its state
    structure: str  # a directory that was filled under another one is emptied first
    warnings: list[str]
    branch: str  # whose caches it may use


def checks_folder(gate: Gate) -> Path:
    return Path(gate.layout.clones).resolve() / ".checks"


def load_subject(gate: Gate, config: Config, commit: str, branch: str) -> CheckInput:
    submodules = submodules_of(gate, commit, gate.tip(branch))
    places = [
        ("", _mirror(gate, commit), commit, Path(gate.layout.repo)),
        *((each.path, each.mirror, each.commit, each.mirror) for each in submodules),
    ]
    layers = [
        Layer(path, source, pinned, registrations(submodules, path), _listing(source, pinned), owner)
        for path, source, pinned, owner in places
    ]
    entries = {
        f"{layer.path}/{path}" if layer.path else path: about
        for layer in layers
        for path, about in layer.listing.items()
    }
    gitlinks = {path for path, about in entries.items() if about.startswith(GITLINK)}
    # Git does not write a file again when only its attributes have changed.
    structure = [
        path + about for path, about in entries.items() if path in gitlinks or path.endswith(".gitattributes")
    ]
    files, warnings = entries.keys() - gitlinks, idle_inputs(config.runner, entries)
    copied = {
        place: source
        for place, source in files_to_copy(gate, warnings.append, config.runner).items()
        if not folders_of([f"{place}/"]) & files
    }
    inputs = entries | {place: f"100644 copy {state_of(source)}" for place, source in copied.items()}
    digest = sha256(to_git("\0".join([*structure, *sorted(copied)])))
    return CheckInput(layers, files, copied, inputs, digest, warnings, branch)


def _listing(source: Path, commit: str) -> dict[str, str]:
    return read_listing(Git(str(source)).run("ls-tree", "-r", "-z", commit))


def _mirror(gate: Gate, commit: str) -> Path:
    """The gate itself stays out of every sandbox."""
    mirror = checks_folder(gate) / "history.git"
    with gate.lock("checks-history"):
        if not mirror.exists():
            draft_mirror(gate.layout, mirror.with_suffix(".new"))
            mirror.with_suffix(".new").rename(mirror)
        restore_history(gate.layout, mirror)
        for stale in (*(mirror / "refs").rglob("*.lock"), *mirror.glob("*.lock")):
            stale.unlink()
        options = ("--quiet", "--prune", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules")
        Git(str(mirror)).run("fetch", *options, gate.layout.repo, commit, "+refs/heads/*:refs/heads/*", TAGS)
    return mirror
