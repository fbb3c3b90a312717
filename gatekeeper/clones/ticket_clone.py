"""What the gate keeps beside a ticket's clone: the agent's home, and notes that the agent cannot change."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypedDict

from gatekeeper.clones.settings import Settings, configure, ignore_patterns, ticket_settings
from gatekeeper.clones.shielded import ShieldedGit, shielded
from gatekeeper.clones.snapshots import Work, survey
from gatekeeper.core.database import get_meta
from gatekeeper.core.layout import Layout, fix_command
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.identity import identity, identity_settings
from gatekeeper.repo.source import GATE_PATH
from gatekeeper.sandbox.untrusted import write_plain
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


class Before(TypedDict):
    """A clone as it was before a move."""

    files: str  # a commit in the clone, with everything that was not committed too
    head: str | None
    merging: list[str]
    reflog_length: int
    followed: int
    started_from: str | None


@dataclass
class Notes:
    followed: int = 0  # the newest revision that the clone has taken into account
    exposed: bool = False  # an agent, a shell or a set-up has been let into the clone
    setup_key: str = ""
    setup_made: list[str] = field(default_factory=list)  # if one of these is gone, set-up runs again
    setup_output: list[str] = field(default_factory=list)
    copied: dict[str, str] = field(default_factory=dict)  # each path, with the state of its source
    submodules: dict[str, Settings] = field(default_factory=dict)  # each one's path, with its settings
    conflict_tree: str = ""  # the files of a conflict as an update left them, which are nobody's work
    before_move: Before | None = None  # set for as long as the clone is half moved


class TicketClone:
    def __init__(self, gate: Gate, ticket: Ticket, progress: Progress = SILENT) -> None:
        self.gate = gate
        self.ticket = ticket
        self.progress = progress
        clones = Path(gate.layout.clones).resolve()
        self.path = clones / Path(gate.layout.clone(ticket.id)).name
        self.folder = clones / ".tickets" / ticket.name
        self.homes = self.folder / "homes"
        self.stand_in = self.folder / "stand-in"
        self.kept = clones / ".kept" / ticket.name  # ignored files that were taken out of the clone

    def lock(self) -> AbstractContextManager[None]:
        return self.gate.lock(f"desk-{self.ticket.name}")

    def warn(self, message: str) -> None:
        self.gate.log.warning("clone.notice", ticket=self.ticket.name, message=message)
        self.progress.warn(message)

    @property
    def notes(self) -> Notes:
        try:
            return Notes(**json.loads((self.folder / "notes.json").read_bytes()))
        except FileNotFoundError:
            return Notes()
        except (ValueError, TypeError) as error:
            self.gate.log.warning("clone.notes-damaged", ticket=self.ticket.name, cause=str(error))
            return Notes(exposed=True)

    def note(self, **changes: object) -> None:
        write_plain(self.folder, "notes.json", json.dumps({**asdict(self.notes), **changes}).encode())

    @property
    def kept_out(self) -> set[str]:
        notes = self.notes
        return {*notes.setup_output, *notes.copied}

    @cached_property
    def user(self) -> dict[str, str]:
        """Whose name the commits made here carry, as git's variables."""
        return identity(self.gate)

    def configure(self) -> None:
        """Give the clone and its submodules our settings, and nothing that runs a program."""
        submodules = self.notes.submodules
        own = ticket_settings(self.gate.layout.repo, self.ticket.name, self.ticket.branch)
        removed = configure(self.path, own | identity_settings(self.user) | submodules.get("", {}))
        for path, settings in submodules.items():
            if path and (self.path / path).resolve() == self.path / path:
                removed += configure(self.path / path, settings)
        if removed:
            self.gate.log.warning("clone.disarmed", ticket=self.ticket.name, removed=removed)

    def require_clone(self) -> None:
        if not self.path.exists():
            self.refuse_if_left_behind()
            name = self.ticket.name
            raise GateError("no-clone", f"{name} has no clone here.", Command("shell", name))

    def refuse_if_left_behind(self) -> None:
        """A new clone would take the name of the one that stayed where the gate used to be."""
        old = get_meta(self.gate.db.conn, GATE_PATH)
        if old and not os.path.exists(old) and os.path.isdir(clone := Layout(old).clone(self.ticket.id)):
            reason = f"The gate was moved, and {self.ticket.name}'s clone is still at {clone}."
            raise GateError("gate-moved", reason, fix_command(self.gate.layout))

    @contextmanager
    def git(self) -> Iterator[ShieldedGit]:
        self.require_clone()
        ignore = ignore_patterns(sorted(self.kept_out))
        with shielded(self.path, self.gate.config.sandbox, self.gate.layout, ignore) as git:
            yield git

    def survey(self, git: ShieldedGit, without: Iterable[str] = ()) -> Work:
        return survey(git, {*self.kept_out, *without})
