"""The directories that checks run in. Each serves one caller at a time and keeps its set-up between checks."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gatekeeper.checks import seal
from gatekeeper.checks.inputs import CheckInput, checks_folder
from gatekeeper.clones.history import history_folder
from gatekeeper.clones.setup import copy_file
from gatekeeper.clones.setup_inputs import load_reads, save_reads, setup_key
from gatekeeper.core.config import Config
from gatekeeper.core.text import one_line
from gatekeeper.repo.source import source_checkout
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.reads import Reads, folders_of, watching
from gatekeeper.sandbox.registry import Registry
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, write_plain
from gatekeeper.store.gate import Gate

Note = Callable[[str], None]
_DOWNLOADS = (".npm", ".cache/pip", ".cache/uv", ".cache/yarn")


class CheckDirectory:
    def __init__(
        self, gate: Gate, config: Config, folder: Path, check_input: CheckInput, ticket: int | None
    ) -> None:
        self._gate = gate
        self._config = config
        self._folder = folder
        self._subject = check_input
        self._ticket = ticket
        self.tree, self._home, self._indexes = (folder / name for name in ("tree", "home", "indexes"))

    @property
    def is_warm(self) -> bool:
        key = read_plain(self._folder, "key")
        return key is not None and key == self._key(self._reads())

    def make_ready(self, note: Note, set_up: Callable[[Confinement], None]) -> None:
        """Afterwards the directory holds exactly the subject's files, set-up's output and copied files."""
        for warning in self._subject.warnings:
            note(warning)
        seals = self._seals()
        lost, is_warm = self._restore(seals), self.is_warm
        if lost and is_warm:
            note(f"An earlier check changed {one_line(lost)}, so set-up runs again.")
        if lost or not is_warm:
            self._empty(seals["home"])
            self._restore(self._seal(self._set_up(note, set_up)))
        self._fill(leave=self._reads().changed)

    def confinement(self, *, network: bool, env: Mapping[str, str] | None = None) -> Confinement:
        checkout = source_checkout(self._gate)
        spec = SandboxSpec(
            work=self.tree,
            home=self._home,
            purpose="check",
            ticket=self._ticket,
            read=(
                history_folder(self._gate.layout),
                *{each.source / "objects" for each in self._subject.layers},
            ),
            hide=(checkout,) if checkout else (),
            network=network,
            # It runs code that nobody has approved.
            env={"CI": "true", **(env or {}), "GATEKEEPER_ACTOR": "agent:check"},
        )
        return Confinement(spec, self._config.sandbox, self._gate.layout)

    def _restore(self, seals: dict[str, seal.Seal]) -> str | None:
        for folder in (self.tree, self._home, self._indexes):
            if folder.is_symlink() or not folder.is_dir():
                remove_tree(folder)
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

    def _set_up(self, note: Note, set_up: Callable[[Confinement], None]) -> Reads:
        runner = self._config.runner
        if not runner.setup:
            return Reads()
        self._fill(leave=())
        confinement = self.confinement(network=True)
        with watching(self.tree, {*self._subject.files, *self._subject.copied}) as reads:
            set_up(confinement)
        if reads.gap and not runner.setup_inputs:
            note(
                f"Set-up runs for every tree, because {reads.gap}. runner.setup_inputs can say what it needs."
            )
        return reads

    def _fill(self, leave: Collection[str]) -> None:
        for layer in self._subject.layers:
            layer.check_out(self.tree, self._indexes)
            layer.refuse_lfs_pointers(self.tree, self._indexes)
            layer.lend_history(self.tree, self._indexes)
        for place, source in self._subject.copied.items():
            if place not in leave:
                copy_file(source, self.tree, place)

    def _seal(self, reads: Reads) -> dict[str, seal.Seal]:
        files = self._subject.files
        sources = {"", *folders_of(files)}
        copies = self._subject.copied.keys() - reads.changed  # one that set-up rewrote is its output

        def is_output(path: str) -> bool:
            parent, _, name = path.rpartition("/")
            # Python trusts a compiled file whose source has the same size and second.
            return not (parent in sources and name in (".git", "__pycache__")) and path not in copies

        seals = {
            "tree": seal.make_seal(self.tree, files, is_output),
            "home": seal.make_seal(self._home, (), lambda _: True),
        }
        write_plain(self._folder, "seals.json", json.dumps(seals).encode())
        save_reads(self._folder / "reads.json", reads)
        write_plain(self._folder, "key", self._key(reads))
        return seals

    def _key(self, reads: Reads) -> bytes:
        config, check_input = self._config, self._subject
        # Environments name their own path, and one made without a sandbox has used the real home.
        place = (str(self._folder), demand(config.sandbox).confined, config.sandbox)
        return f"{setup_key(config.runner, check_input.inputs, reads)} {check_input.structure} {place!a}".encode()

    def _reads(self) -> Reads:
        return load_reads(self._folder / "reads.json")

    def _seals(self) -> dict[str, seal.Seal]:
        try:
            seals: dict[str, seal.Seal] = json.loads((self._folder / "seals.json").read_bytes())
        except (FileNotFoundError, ValueError):  # new, or cut short by a power loss: set up again
            (self._folder / "key").unlink(missing_ok=True)
            return {"tree": {}, "home": {}}
        return seals


def forget_setups(gate: Gate) -> None:
    """In every directory, or the next check might go to one whose set-up has just been found stale."""
    for key in checks_folder(gate).glob("*/key"):
        key.unlink(missing_ok=True)


@contextmanager
def claim_directory(
    gate: Gate,
    config: Config,
    check_input: CheckInput,
    ticket: int | None,
    while_waiting: Callable[[], None],
    *,
    for_probe: bool = False,
) -> Iterator[CheckDirectory]:
    """One of as many directories as checks may run at once, a warm one if any is free.

    Probes have others, so that no check or landing ever waits for one.
    """
    most = max(config.runner.parallel, config.parallel_landings)
    numbers = range(most, most + config.runner.parallel) if for_probe else range(most)
    folders = [checks_folder(gate) / str(number + 1) for number in numbers]
    Path(gate.layout.locks).mkdir(exist_ok=True)
    while True:
        directories = {
            folder: CheckDirectory(gate, config, folder, check_input, ticket) for folder in folders
        }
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
