"""The directories that checks run in. Each serves one caller at a time and keeps its set-up between checks."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout

from gatekeeper.checks import dating, seal
from gatekeeper.checks.caches import Lender, part_name
from gatekeeper.checks.inputs import CheckInput, checks_folder
from gatekeeper.clones.downloads import copy_downloads, download_folders, publish_downloads
from gatekeeper.clones.history import history_folder
from gatekeeper.clones.setup import copy_file, read_listing
from gatekeeper.clones.setup_inputs import load_reads, save_reads, setup_key
from gatekeeper.clones.shelves import Edition, Shelf
from gatekeeper.clones.snapshots import is_under
from gatekeeper.core.config import Config
from gatekeeper.core.text import one_line
from gatekeeper.repo.source import source_checkout
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.overlays import Overlay
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.reads import Reads, folders_of, watching
from gatekeeper.sandbox.registry import Registry
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, write_plain
from gatekeeper.store.gate import Gate
from gatekeeper.store.warming import ask_for_warming, cache_settings

Note = Callable[[str], None]
WARM = "warm"  # the directory in which only landed trees run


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
        self._confined = demand(config.sandbox).confined
        self._shown_at = folder.with_name("tree") if self._confined and cache_settings(config) else None
        self._lender = Lender(gate, config, self.tree, self._home, folder / "caches")
        self._warming: dating.Times | None = None  # while it warms: the files' times before the first check

    @property
    def is_warm(self) -> bool:
        key = read_plain(self._folder, "key")
        return key is not None and key == self._key(self._reads())

    @property
    def shelf(self) -> Shelf:
        """Build output names the tree's path, so it is of use, and safe, only at that path."""
        return Shelf(self._gate, part_name(f"{self._subject.branch} {self._shown_at or self.tree}"))

    @contextmanager
    def ready_for(
        self, name: str, note: Note, set_up: Callable[[Confinement], None]
    ) -> Iterator[Confinement]:
        """The sandbox for a check: exactly the subject's files, set-up's output, copied files and its caches."""
        check, is_warming = self._config.checks[name], self._warming is not None
        with self.shelf.reading() if check.cache else nullcontext() as edition:
            if edition and edition.about["settings"] != cache_settings(self._config):
                edition = None
            if link := edition and dating.changed_link(self._subject.inputs, edition.about["times"]):
                note(f"cache: not used, because the link {one_line(link)} is new or has changed")
                edition = None
            self._make_ready(note, set_up, edition)
            names = self._lender.usable(check.cache, self._subject.inputs, note)
            lent: AbstractContextManager[tuple[Overlay, ...]] = nullcontext(())
            if is_warming:
                self._warming = self._warming or dating.read_times(self.tree, self._states())
                lent = self._lender.warming(names, edition)
            elif edition and names:
                note(f"cache: {one_line(', '.join(names))}, from {edition.about['commit'][:12]}")
                lent = self._lender.lending(names, edition)
            elif names and not link:
                note(f"cache: none yet. {ask_for_warming(self._gate, self._subject.branch)}")
            with lent as overlays:
                yield self.confinement(network=check.network, env=check.env, overlays=overlays)

    @contextmanager
    def warming(self) -> Iterator[None]:
        """What the checks in this block leave in their caches becomes an edition. The subject must have landed."""
        self._warming = {}
        yield
        about = {
            "commit": self._subject.layers[0].commit,
            "settings": cache_settings(self._config),
            "setup": self._setup_key(self._reads()),
            "times": self._warming,
            "made": time.time_ns(),
        }
        self.shelf.publish(self._lender.harvest(), about)

    def forget_setup(self) -> None:
        (self._folder / "key").unlink(missing_ok=True)

    def _make_ready(self, note: Note, set_up: Callable[[Confinement], None], edition: Edition | None) -> None:
        for warning in self._subject.warnings:
            note(warning)
        lost, is_warm = self._restore(seals := self._seals()), self.is_warm
        dating.remove_edited(self.tree, self._subject.files, self._folder / "dated.json")
        if lost and is_warm:
            note(f"An earlier check changed {one_line(lost)}, so set-up runs again.")
        if lost or not is_warm or (edition and seals["tree"] and self._predates(edition)):
            self._empty()
            self._restore(self._seal(self._set_up(note, set_up), edition))
        self._fill(leave=self._reads().changed, edition=edition)

    def _predates(self, edition: Edition) -> bool:
        """Whether set-up may have generated a source that differs from the cache's, and is older than the cache."""
        is_alike = self._setup_key(self._reads()) == edition.about["setup"]
        return not is_alike and read_plain(self._folder, "set-up-after") != edition.folder.name.encode()

    def confinement(
        self, *, network: bool, env: Mapping[str, str] | None = None, overlays: tuple[Overlay, ...] = ()
    ) -> Confinement:
        checkout = source_checkout(self._gate)
        spec = SandboxSpec(
            work=self.tree,
            work_at=self._shown_at,
            home=self._home,
            overlays=overlays,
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

    def _empty(self) -> None:
        """Only downloads of landed trees outlast a change of set-up, and only if nothing has touched them."""
        for path in (self._folder / "key", self.tree, self._indexes):
            remove_tree(path)
        try:
            trusted = json.loads((self._folder / "downloads.json").read_bytes())
        except (FileNotFoundError, ValueError):  # none yet, or cut short by a power loss
            trusted = {}
        self._restore({"tree": {}, "home": trusted})

    def _trust_downloads(self) -> None:
        folders = download_folders(self._config)
        ways = folders_of(folders)
        trusted = seal.make_seal(self._home, (), lambda path: path in ways or is_under(path, folders))
        write_plain(self._folder, "downloads.json", json.dumps(trusted).encode())

    def _sets_up_as_landed(self, reads: Reads) -> bool:
        """Whether the branch's tip has all that set-up saw, and so would have left the same."""
        gate, subject = self._gate, self._subject
        landed = read_listing(gate.git.run("ls-tree", "-r", "-z", gate.tip(subject.branch)))
        own = subject.layers[0].listing
        landed |= {path: about for path, about in subject.inputs.items() if path not in own}
        return setup_key(self._config.runner, landed, reads) == self._setup_key(reads)

    def _set_up(self, note: Note, set_up: Callable[[Confinement], None]) -> Reads:
        runner = self._config.runner
        if not runner.setup:
            return Reads()
        self._fill(leave=())
        if self._shown_at and copy_downloads(self._gate, self._home):
            self._trust_downloads()
        confinement = self.confinement(network=True)
        with watching(self.tree, {*self._subject.files, *self._subject.copied}) as reads:
            set_up(confinement)
        if self._confined and self._sets_up_as_landed(reads):
            self._trust_downloads()
        if self._confined and self._warming is not None:
            publish_downloads(self._gate, self._config, self._home)
        if reads.gap and not runner.setup_inputs:
            note(
                f"Set-up runs for every tree, because {reads.gap}. runner.setup_inputs can say what it needs."
            )
        return reads

    def _fill(self, leave: Collection[str], edition: Edition | None = None) -> None:
        for layer in self._subject.layers:
            layer.check_out(self.tree, self._indexes)
            layer.refuse_lfs_pointers(self.tree, self._indexes)
            layer.lend_history(self.tree, self._indexes)
        for place, source in self._subject.copied.items():
            if place not in leave:
                copy_file(source, self.tree, place)
        if edition:
            if dating.set_times(self.tree, self._states(), edition.about["times"], edition.about["made"]):
                for layer in self._subject.layers:
                    layer.accept_times(self.tree, self._indexes)
            dating.note_stamps(self.tree, self._subject.files, self._folder / "dated.json")

    def _states(self) -> dict[str, str]:
        return dating.states_of(self._subject, leave=self._reads().changed)

    def _seal(self, reads: Reads, edition: Edition | None) -> dict[str, seal.Seal]:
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
        write_plain(self._folder, "set-up-after", edition.folder.name.encode() if edition else b"")
        write_plain(self._folder, "key", self._key(reads))
        return seals

    def _key(self, reads: Reads) -> bytes:
        # Environments name their own path, and one made without a sandbox has used the real home.
        place = (str(self._shown_at or self._folder), self._confined, self._config.sandbox)
        return f"{self._setup_key(reads)} {self._subject.structure} {place!a}".encode()

    def _setup_key(self, reads: Reads) -> str:
        return setup_key(self._config.runner, self._subject.inputs, reads)

    def _reads(self) -> Reads:
        return load_reads(self._folder / "reads.json")

    def _seals(self) -> dict[str, seal.Seal]:
        try:
            seals: dict[str, seal.Seal] = json.loads((self._folder / "seals.json").read_bytes())
        except (FileNotFoundError, ValueError):  # new, or cut short by a power loss: set up again
            self.forget_setup()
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
    named: str = "",
) -> Iterator[CheckDirectory]:
    """One of as many directories as checks may run at once, a warm one if any is free.

    Probes have others, so that no check or landing ever waits for one.
    """
    most = max(config.runner.parallel, config.parallel_landings)
    numbers = range(most, most + config.runner.parallel) if for_probe else range(most)
    folders = [checks_folder(gate) / name for name in ([named] if named else [str(n + 1) for n in numbers])]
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
