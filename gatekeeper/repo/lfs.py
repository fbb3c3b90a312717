"""Git LFS pointers in a repository, and the store of the content that they name."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from gatekeeper.core.durability import sync
from gatekeeper.core.git import Git
from gatekeeper.core.lfs import content_path, has_content
from gatekeeper.core.text import from_git
from gatekeeper.policy.problem import GateError
from gatekeeper.repo.binary import LARGEST_TEXT
from gatekeeper.repo.filters import LFS, filtered_paths

OID = re.compile(r"[0-9a-f]{64}")
POINTER_SIZES = range(110, 1025)
# One with `ext-` lines does not count: they name programs that the gate never runs, and can hold any text.
_POINTER = re.compile(
    rb"version (?:https://git-lfs\.github\.com/spec/v1|https://hawser\.github\.com/spec/v1|http://git-media\.io/v/2)"
    rb"\r?\noid sha256:([0-9a-f]{64})\r?\nsize ([1-9][0-9]{0,17})\s*"
)
INSTALL_LFS = "Install git-lfs (https://git-lfs.com), then try again."


class Pointer(NamedTuple):
    oid: str  # the SHA-256 of the content
    size: int

    def text(self) -> bytes:
        return (
            f"version https://git-lfs.github.com/spec/v1\noid sha256:{self.oid}\nsize {self.size}\n".encode()
        )


def lfs_program() -> str | None:
    found = shutil.which("git-lfs")
    return found and os.path.realpath(found)


def read_pointer(blob: bytes) -> Pointer | None:
    found = _POINTER.fullmatch(blob) if len(blob) in POINTER_SIZES else None
    return Pointer(found[1].decode(), int(found[2])) if found else None


def pointers_among(git: Git, objects: Iterable[str]) -> dict[str, Pointer]:
    """By the names of those objects that are pointers."""
    headers = map(str.split, from_git(_batch(git, "--batch-check", set(objects))).splitlines())
    small = {
        name: int(rest[1]) for name, *rest in headers if rest[0] == "blob" and int(rest[1]) in POINTER_SIZES
    }
    contents, start, pointers = _batch(git, "--batch=", small), 0, {}
    for name, size in small.items():  # each comes as an empty header line, its content and a newline
        if pointer := read_pointer(contents[start + 1 : start + 1 + size]):
            pointers[name] = pointer
        start += size + 2
    return pointers


def pointers_at(git: Git, commit: str) -> dict[str, Pointer]:
    """By path."""
    entries = (entry.partition("\t") for entry in git.text("ls-tree", "-r", "-z", commit).split("\0"))
    files = {path: about.split()[2] for about, _, path in entries if about.startswith("100")}
    pointers = pointers_among(git, files.values())
    return {path: pointers[blob] for path, blob in files.items() if blob in pointers}


def file_content(git: Git, commit: str, path: str) -> bytes | None:
    """What a reviewer saw of the file. None if there is none. Content too large to show stays a pointer."""
    status, blob, _ = git.attempt("cat-file", "blob", f"{commit}:{path}")
    store = ContentStore(git.git_dir)
    if (pointer := store.resolve(blob)) and pointer.size <= LARGEST_TEXT:
        return store.path(pointer.oid).read_bytes()
    return None if status else blob


def has_rule(git: Git, *commits: str) -> bool:
    """Whether any of them may hand a path to Git LFS."""
    return bool(
        commits and git.ask("grep", "-l", f"filter={LFS}", *commits, "--", ":(glob)**/.gitattributes")
    )


def tracked_at(git: Git, commit: str) -> dict[str, Pointer]:
    """The pointers that a checkout replaces. At a path without `filter=lfs` one is only text."""
    if not has_rule(git, commit):
        return {}
    pointers = pointers_at(git, commit)
    filters = filtered_paths(git, commit, pointers)
    return {path: pointer for path, pointer in pointers.items() if filters.get(path) == LFS}


def pointers_in_history(
    git: Git, tips: Iterable[str], known: Iterable[str] = (), *options: str
) -> set[Pointer]:
    """In every commit that `tips` have and `known` lack."""
    question = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in known)]).encode()
    blobs = ("--objects", "--no-object-names", "--filter=object:type=blob", "--ignore-missing")
    return set(
        pointers_among(git, git.text("rev-list", *blobs, *options, "--stdin", data=question).split()).values()
    )


def _batch(git: Git, option: str, objects: Iterable[str]) -> bytes:
    question = "".join(f"{name}\n" for name in objects).encode()
    return git.run("cat-file", option, data=question) if question else b""


class ContentStore:
    """A repository's `lfs` folder. Never give it to git-lfs, which deletes content if a pointer misstates its size."""

    def __init__(self, git_dir: str | Path, storage: str = "lfs") -> None:
        self.folder = Path(git_dir, storage)

    @property
    def is_used(self) -> bool:
        return (self.folder / "objects").is_dir()

    def path(self, oid: str) -> Path:
        return Path(content_path(str(self.folder), oid))

    def has(self, pointer: Pointer) -> bool:
        return has_content(str(self.folder), *pointer)

    def is_intact(self, pointer: Pointer) -> bool:
        return self.has(pointer) and _digest(self.path(pointer.oid)) == pointer.oid

    def everything(self) -> list[Pointer]:
        files = (path for path in self.folder.glob("objects/*/*/*") if OID.fullmatch(path.name))
        return [Pointer(path.name, path.stat().st_size) for path in files]

    def resolve(self, blob: bytes) -> Pointer | None:
        """The blob as a pointer, if it is one and its content is here."""
        pointer = read_pointer(blob)
        return pointer if pointer and self.has(pointer) else None

    @contextmanager
    def receiving(self, oid: str) -> Iterator[IO[bytes]]:
        """What is written appears whole, synced and true to its digest, or not at all."""
        with self.scratch() as folder:
            draft, place = folder / oid, self.path(oid)
            with open(draft, "wb") as file:
                yield file
            if _digest(draft) != oid:
                reason = f"The Git LFS content that was given as {oid[:12]} has another digest."
                raise GateError(
                    "lfs-corrupt", reason, "In the repository that it came from, run: git lfs fsck"
                )
            sync(str(draft))
            place.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(place)
        for parent in place.parents[:5]:
            sync(str(parent))

    def add(self, pointer: Pointer, source: IO[bytes]) -> bool:
        """False if `source` is not that content."""
        if os.fstat(source.fileno()).st_size != pointer.size:
            return False
        try:
            with self.receiving(pointer.oid) as file:
                shutil.copyfileobj(source, file)
        except GateError:
            return False
        return True

    def copy_from(self, other: ContentStore, pointer: Pointer) -> bool:
        if not other.has(pointer):
            return False
        with open(other.path(pointer.oid), "rb") as source:
            return self.add(pointer, source)

    def verify(self, pointer: Pointer) -> bool:
        """Whether the content is here and intact. What is damaged moves aside, so that it can be sent again.

        A push by path checks nothing, syncs nothing, and leaves a hard link to the pusher's own file.
        """
        path = self.path(pointer.oid)
        try:
            found = path.stat()
        except FileNotFoundError:
            return False
        held = Pointer(pointer.oid, found.st_size)
        if self.copy_from(self, held) if found.st_nlink > 1 else self.is_intact(held):
            os.utime(path)  # `gc` spares what was wanted lately
            sync(str(path))
            return held == pointer
        (self.folder / "bad").mkdir(exist_ok=True)
        path.replace(self.folder / "bad" / pointer.oid)
        return False

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the store's own file system."""
        (self.folder / "tmp").mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder / "tmp") as folder:
            yield Path(folder)

    @contextmanager
    def lending(self, pointers: Iterable[Pointer]) -> Iterator[Path]:
        """A folder for a throwaway repository, whose own store holds this content."""
        with self.scratch() as folder:
            for pointer in filter(self.has, set(pointers)):
                link = ContentStore(folder).path(pointer.oid)
                link.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(self.path(pointer.oid), link)
                except OSError:  # a file system without hard links
                    shutil.copyfile(self.path(pointer.oid), link)
            yield folder


def start_empty_repository(folder: Path, config: str) -> None:
    """Where git-lfs runs. It has no files and no HEAD, so git-lfs finds no .lfsconfig and installs no hook of use."""
    for name in ("objects", "refs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "HEAD").write_bytes(b"ref: refs/heads/none\n")
    (folder / "config").write_bytes(
        os.fsencode(f"[core]\nrepositoryformatversion = 0\nbare = true\n{config}")
    )


def _digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
