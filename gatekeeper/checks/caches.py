"""Lending a check the folders of `checks.NAME.cache` as a landed tree left them. What it writes there is lost."""

from __future__ import annotations

import json
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gatekeeper.checks import seal
from gatekeeper.clones.shelves import Contents, Edition, clear_way, contents_of, copy_missing, is_own_folder
from gatekeeper.core.config import Config
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import one_line, to_git
from gatekeeper.sandbox.environment import search_path
from gatekeeper.sandbox.mounts import is_within
from gatekeeper.sandbox.overlays import Overlay, can_overlay
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.reads import folders_of
from gatekeeper.sandbox.toolchains import toolchain_paths
from gatekeeper.sandbox.untrusted import move_out, remove_tree, write_plain
from gatekeeper.store.gate import Gate


def part_name(folder: str) -> str:
    return sha256(to_git(folder))[:16]


class Lender:
    """For one check directory. It keeps its copies, and so has to copy only what the last check changed."""

    def __init__(self, gate: Gate, config: Config, tree: Path, home: Path, folder: Path) -> None:
        self._gate = gate
        self._config = config
        self._tree, self._home, self._folder = tree, home, folder
        self._protection = demand(config.sandbox)
        self._filled: set[str] = (
            set()
        )  # while warming: the copies that its checks write to, one after another

    def usable(
        self, names: Collection[str], files: Collection[str], note: Callable[[str], None]
    ) -> list[str]:
        """A cache must hide none of the tree. Without a sandbox, the home is the user's own."""
        chosen = []
        for name in names:
            root, path = self._place(name)
            if root == self._home and not self._protection.confined:
                continue
            ways = folders_of([f"{path}/"])
            is_tracked = root == self._tree and any(
                each in ways or each.startswith(f"{path}/") for each in files
            )
            if is_tracked:
                note(f"The cache {one_line(name)} is not used, because the project has files there.")
            elif any(_is_no_folder(root / way) for way in sorted(ways)):
                note(f"The cache {one_line(name)} is not used, because set-up left a file or a link there.")
            else:
                chosen.append(name)
        return chosen

    @contextmanager
    def lending(self, names: Collection[str], edition: Edition) -> Iterator[tuple[Overlay, ...]]:
        with ExitStack() as undo:
            overlays = []
            for name in names:
                (root, path), beneath = self._place(name), edition.part(part_name(name))
                if not (beneath.is_dir() and any(beneath.iterdir())):
                    continue
                if self._may_overlay(name):
                    overlays.append(Overlay(root / path, (beneath, root / path), self._own(name) / "changes"))
                    overlays[-1].prepare()
                    undo.callback(remove_tree, overlays[-1].changes)
                else:
                    self._refresh_copy(name, edition)
                    undo.enter_context(self._in_place(name))
            yield tuple(overlays)

    @contextmanager
    def warming(self, names: Collection[str], edition: Edition | None) -> Iterator[tuple[Overlay, ...]]:
        with ExitStack() as undo:
            for name in names:
                if name not in self._filled:
                    self._refresh_copy(name, edition)
                    self._filled.add(name)
                undo.enter_context(self._in_place(name))
            yield ()

    def harvest(self) -> dict[str, Contents]:
        """What warming left, without set-up's output: another tree's set-up may not make the same."""
        parts = {}
        for name in self._filled:
            root, path = self._place(name)
            by_setup = contents_of(root / path) if is_own_folder(root, path) else {}
            left = contents_of(self._copy(name))
            made = left.keys() - by_setup.keys()
            made |= folders_of(made)
            parts[part_name(name)] = {each: found for each, found in left.items() if each in made}
        return parts

    def _may_overlay(self, name: str) -> bool:
        if not self._protection.confined:
            return False
        if name.startswith("~/"):  # an overlay would cover what the sandbox shows in it, such as ~/.cargo/bin
            sandbox = self._config.sandbox
            named = [Path(each).expanduser() for each in (*sandbox.read, *sandbox.write)]
            shown = [*toolchain_paths(search_path(), Path.home()), *named]
            if any(is_within(path, [Path.home() / name[2:]]) for path in shown):
                return False
        self._folder.mkdir(exist_ok=True)
        return can_overlay(self._protection.program, self._folder)

    def _refresh_copy(self, name: str, edition: Edition | None) -> None:
        """Afterwards it is the edition's folder, with set-up's output on top."""
        (root, path), copy, record = self._place(name), self._copy(name), self._own(name) / "copied.json"
        contents = contents_of(*([edition.part(part_name(name))] if edition else []), root / path)
        # Editions share files by links, which moves their ctime. Set-up could fake all but that.
        origins = {
            each: seal.stamp_of(found)
            if folder == root / path or stat.S_ISDIR(found.st_mode)
            else f"{found.st_ino} {found.st_mtime_ns} {found.st_size}"
            for each, (folder, found) in contents.items()
        }
        try:
            copied = json.loads(record.read_bytes())
        except (FileNotFoundError, ValueError):  # new, or cut short by a power loss
            copied = {}
        if not is_own_folder(copy.parent, copy.name):
            clear_way(copy.parent, copy.name).mkdir()
        current = {each: stamp for each, (origin, stamp) in copied.items() if origin == origins.get(each)}
        seal.restore(copy, (), current)
        copy_missing(contents, copy)
        stamps = seal.make_seal(copy, (), lambda _: True)
        copied = {each: (origins[each], stamp) for each, stamp in stamps.items()}
        write_plain(record.parent, record.name, json.dumps(copied).encode())

    @contextmanager
    def _in_place(self, name: str) -> Iterator[None]:
        (root, path), copy, aside = self._place(name), self._copy(name), self._own(name) / "set-up"
        remove_tree(aside)
        if (root / path).exists():
            move_out(root, path, aside)
        if not is_own_folder(copy.parent, copy.name):  # an earlier check of the same warming removed it
            clear_way(copy.parent, copy.name).mkdir()
        copy.rename(clear_way(root, path))
        try:
            yield
        finally:
            try:
                if is_own_folder(root, path):
                    move_out(root, path, copy)
                if aside.exists():
                    aside.rename(clear_way(root, path))
            except OSError as error:  # the check's mess costs the next one a new copy, or a new set-up
                self._gate.log.failure("cache.not-taken-back", error, cache=name)

    def _place(self, name: str) -> tuple[Path, str]:
        return (self._home, name[2:]) if name.startswith("~/") else (self._tree, name)

    def _own(self, name: str) -> Path:
        return self._folder / part_name(name)

    def _copy(self, name: str) -> Path:
        return self._own(name) / "copy"


def _is_no_folder(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and not path.is_dir())
