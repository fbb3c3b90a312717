"""The directories that checks run in. Each serves one caller at a time and keeps its set-up between checks."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gatekeeper.core.config import Config
from gatekeeper.core.text import one_line
from gatekeeper.repo.source import source_checkout
from gatekeeper.review.checks import seal
from gatekeeper.review.checks.subject import Subject, checks_folder
from gatekeeper.review.setup import copy_file, files_to_copy
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.registry import Registry
from gatekeeper.sandbox.space import Space
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, write_plain
from gatekeeper.store.gate import Gate

Note = Callable[[str], None]
_DOWNLOADS = (".npm", ".cache/pip", ".cache/uv", ".cache/yarn")
# What an install script such as npm's `prepare`, or an editable install, compiles from the project's source.
_BUILT = re.compile(
    r"(?!(?:.*/)?(?:node_modules/|site-packages/|vendor/|\.))"
    r"(?:.*\.(?:so|pyd|dylib|node|wasm|[cm]?js|class|jar)|(?:.*/)?(?:dist|build|lib)/.*\.py)\Z"
)


class CheckDirectory:
    def __init__(
        self, gate: Gate, config: Config, folder: Path, subject: Subject, ticket: int | None
    ) -> None:
        self._gate = gate
        self._config = config
        self._folder = folder
        self._subject = subject
        self._ticket = ticket
        self.tree, self._home, self._indexes = (folder / name for name in ("tree", "home", "indexes"))
        # Environments name their own path, and one made without a sandbox has used the real home.
        self._key = f"{subject.key} {demand(config.sandbox).confined} {folder}".encode(errors="replace")
        self._key_if_built = b"%s %s" % (self._key, subject.tree.encode())

    @property
    def is_warm(self) -> bool:
        return read_plain(self._folder, "key") in (self._key, self._key_if_built)

    def make_ready(self, note: Note, set_up: Callable[[Confinement], None]) -> None:
        """Afterwards the directory holds exactly the subject's files, set-up's output and copied files."""
        seals = self._seals()
        lost = self._restore(seals)
        if lost or not self.is_warm:
            if lost and self.is_warm:
                note(f"An earlier check changed {one_line(lost)}, so set-up runs again.")
            self._empty(seals["home"])
            if self._config.runner.setup:
                self._fill(lambda _: None)
                set_up(self.confinement(network=True))
            self._restore(self._seal())
        self._fill(note)

    def confinement(self, *, network: bool) -> Confinement:
        checkout = source_checkout(self._gate)
        space = Space(
            work=self.tree,
            home=self._home,
            purpose="check",
            ticket=self._ticket,
            read=tuple({layer.source / "objects" for layer in self._subject.layers}),
            hide=(checkout,) if checkout else (),
            network=network,
            env={"CI": "true", "GATEKEEPER_ACTOR": "agent:check"},  # it runs code that nobody has approved
        )
        return Confinement(space, self._config.sandbox, self._gate.layout)

    def _restore(self, seals: dict[str, seal.Seal]) -> str | None:
        for folder in (self.tree, self._home, self._indexes):
            if folder.is_symlink():
                folder.unlink()
            folder.mkdir(parents=True, exist_ok=True)
        lost = seal.restore(self.tree, self._subject.files, seals["tree"])
        return seal.restore(self._home, (), seals["home"]) or lost

    def _empty(self, home: seal.Seal) -> None:
        """Only intact downloads outlast a change of set-up."""
        for path in (self._folder / "key", self.tree, self._indexes):
            remove_tree(path)
        kept = {
            path: stamp for path, stamp in home.items() if path == ".cache" or path.startswith(_DOWNLOADS)
        }
        self._restore({"tree": {}, "home": kept})

    def _fill(self, note: Note) -> None:
        for layer in self._subject.layers:
            layer.check_out(self.tree, self._indexes)
            layer.refuse_lfs_pointers(self.tree, self._indexes)
            layer.lend_history(self.tree, self._indexes)
        for place, source in files_to_copy(self._gate, note).items():
            if not seal.folders_of([f"{place}/"]) & self._subject.files:
                copy_file(source, self.tree, place)

    def _seal(self) -> dict[str, seal.Seal]:
        files, copied = self._subject.files, files_to_copy(self._gate, lambda _: None)
        sources = {"", *seal.folders_of(files)}

        def is_output(path: str) -> bool:
            parent, _, name = path.rpartition("/")
            # Python trusts a compiled file whose source has the same size and second.
            return not (parent in sources and name in (".git", "__pycache__")) and path not in copied

        seals = {
            "tree": seal.make_seal(self.tree, files, is_output),
            "home": seal.make_seal(self._home, (), lambda _: True),
        }
        write_plain(self._folder, "seals.json", json.dumps(seals).encode())
        is_built = not self._config.runner.setup_inputs and any(map(_BUILT.match, seals["tree"]))
        write_plain(self._folder, "key", self._key_if_built if is_built else self._key)
        return seals

    def _seals(self) -> dict[str, seal.Seal]:
        try:
            seals: dict[str, seal.Seal] = json.loads((self._folder / "seals.json").read_bytes())
        except (FileNotFoundError, ValueError):  # new, or cut short by a power loss: set up again
            (self._folder / "key").unlink(missing_ok=True)
            return {"tree": {}, "home": {}}
        return seals


@contextmanager
def claim_directory(
    gate: Gate, config: Config, subject: Subject, ticket: int | None, while_waiting: Callable[[], None]
) -> Iterator[CheckDirectory]:
    """One of `runner.parallel` directories, a warm one if any is free."""
    folders = [checks_folder(gate) / str(number + 1) for number in range(config.runner.parallel)]
    Path(gate.layout.locks).mkdir(exist_ok=True)
    while True:
        directories = {folder: CheckDirectory(gate, config, folder, subject, ticket) for folder in folders}
        for folder in sorted(folders, key=lambda each: not directories[each].is_warm):
            lock = FileLock(Path(gate.layout.locks, f"check-directory-{folder.name}.lock"))
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                Registry(gate.layout).sweep()  # a killed owner's unconfined check may still be writing here
                yield directories[folder]
            finally:
                lock.release()
            return
        while_waiting()
        time.sleep(0.1)
