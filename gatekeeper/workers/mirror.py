"""A worker's folder. It is laid out as a gate, so that clones, checks and sandboxes work as they do there."""

from __future__ import annotations

import secrets
import tempfile
from base64 import b64decode
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from gatekeeper.clones.handover import Handover
from gatekeeper.clones.repository import start_repository
from gatekeeper.core.clock import now
from gatekeeper.core.config import CONFIG_VERSION, Config
from gatekeeper.core.config_file import config_of_table
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.text import to_git
from gatekeeper.install.history import read_refs
from gatekeeper.policy.problem import GateError
from gatekeeper.repo.lfs import ContentStore, pointers_at, pointers_in_history
from gatekeeper.repo.packs import read_pack, write_pack
from gatekeeper.repo.source import CHECKOUT, SOURCE_URL
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, walk, write_plain
from gatekeeper.store.assignments import Json
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.workers.link import Lease

_FOLDER_NAME, _SERVES = "worker_folder", "serves"  # in `meta`
NO_SETTINGS: Json = {"version": CONFIG_VERSION, "protected": []}


def mirror_path(folder: Path) -> Path:
    return folder / "mirror.git"


def prepare_folder(folder: Path, queue: str) -> str:
    """Returns the random name by which the gate knows this folder again."""
    repo = mirror_path(folder)
    start_repository(repo, "--bare")
    (repo / "gatekeeper").mkdir(exist_ok=True)
    with Gate(repo, "worker", create=True) as gate:
        if get_meta(gate.db.conn, _SERVES) not in (None, queue):
            reason = f"{folder} holds the clones and conversations of another gate."
            raise GateError("worker-running", reason, "Give this worker another --dir.")
        set_meta(gate.db.conn, _SERVES, queue)
        name = get_meta(gate.db.conn, _FOLDER_NAME) or secrets.token_hex(8)
        set_meta(gate.db.conn, _FOLDER_NAME, name)
    return name


class Mirror(Gate):
    """With the settings that one assignment came with. It holds no record: those are the gate's."""

    def __init__(self, folder: Path, settings: Json, slots: int) -> None:
        super().__init__(mirror_path(folder), "worker")
        self.reopened = partial(Mirror, folder, settings, slots)  # for another thread
        self._copies = folder / "copied"
        self._config: Config = config_of_table(settings)
        self._slots = slots

    @property
    def config(self) -> Config:
        runner = self._config.runner
        copy = ("*",) if runner.copy and any(self._copies.glob("*")) else ()  # the gate has chosen them
        return replace(self._config, runner=replace(runner, parallel=self._slots, copy=copy))

    def catch_up(self, lease: Lease) -> None:
        """Gets the assignment's commits, the gate's branches and tags, and the files of runner.copy."""
        task = lease.task
        with self.lock("mirror"):
            own = read_refs(self.git)
            with tempfile.TemporaryFile(dir=self.layout.state, buffering=0) as pack:
                lease.ask("code", json={"known": sorted(set(own.values()))}, into=pack)
                read_pack(self.git, pack)
            gone = "".join(f"delete {ref}\n" for ref in own.keys() - task["refs"].keys())
            moved = "".join(f"update {ref} {to}\n" for ref, to in task["refs"].items() if own.get(ref) != to)
            for changes in filter(None, (gone, moved)):  # apart, since `fix` may have given way to `fix/one`
                self.git.run("update-ref", "--stdin", data=to_git(changes))
            if task["uses_lfs"]:
                self._fetch_content(lease)
            self._place_copies(task["copied"])
            for key, value in ((CHECKOUT, str(self._copies)), (SOURCE_URL, task["home"])):
                if get_meta(self.db.conn, key) != value:
                    set_meta(self.db.conn, key, value)

    def note_ticket(self, about: Json) -> Ticket:
        row = {**about, "body": "", "paths": "[]", "state": "open", "author": self.actor}
        self.db.table("tickets").upsert({**row, "created_at": now(), "updated_at": now()}, pk="id")
        return get_ticket(self, about["id"])

    def send_work(self, lease: Lease, handover: Handover, known: list[str]) -> None:
        known, store = [*known, *lease.task["refs"].values()], ContentStore(self.layout.repo)
        with tempfile.TemporaryFile(dir=self.layout.state, buffering=0) as pack:
            write_pack(self.git, handover.commits, known, pack)
            lease.ask("pack", file=pack)
        for pointer in pointers_in_history(self.git, handover.commits, known) if store.is_used else ():
            if store.has(pointer):  # else a submission is refused, as it would be at the gate
                with open(store.path(pointer.oid), "rb") as content:
                    lease.ask(f"keep-lfs/{pointer.oid}", file=content)
        lease.ask("work", json=asdict(handover))

    def _fetch_content(self, lease: Lease) -> None:
        """Git LFS files, of the branch too. What the gate lacks stays a pointer, as it would there."""
        task, store = lease.task, ContentStore(self.layout.repo)
        (store.folder / "objects").mkdir(parents=True, exist_ok=True)
        tip = self.tip((task.get("check") or task["ticket"])["branch"])
        for pointer in {
            one for commit in {tip, *task["commits"]} for one in pointers_at(self.git, commit).values()
        }:
            try:
                if not store.has(pointer):
                    with store.receiving(pointer.oid) as file:
                        lease.ask(f"lfs/{pointer.oid}", into=file)
            except GateError as error:
                if error.code != "not-found":
                    raise

    def _place_copies(self, copied: Json) -> None:
        """One that has not changed keeps its time, or set-up would run again."""
        self._copies.mkdir(mode=0o700, exist_ok=True)
        for entry in list(walk(self._copies)):
            if entry.is_file and entry.path not in copied:
                remove_tree(self._copies / entry.path)
        for place, (mode, encoded) in copied.items():
            if read_plain(self._copies, place, len(data := b64decode(encoded)) + 1) != data:
                write_plain(self._copies, place, data, mode)
