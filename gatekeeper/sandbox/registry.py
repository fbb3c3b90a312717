"""A record of every process that the gate starts, so that none outlives its purpose.

One small file per process tree: it is readable from any thread and needs no database.
"""

from __future__ import annotations

import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.core.log import Log
from gatekeeper.policy.names import ticket_name
from gatekeeper.sandbox.trees import Identity, end_tree


@dataclass(kw_only=True)
class Entry:
    ticket: int | None
    purpose: str
    owner: str = field(default_factory=process_token)
    marker: str = field(default_factory=lambda: secrets.token_hex(12))
    processes: list[Identity] = field(default_factory=list)

    @property
    def about(self) -> dict[str, object]:
        """Fields for the log."""
        return {"ticket": ticket_name(self.ticket) if self.ticket else None, "purpose": self.purpose}


class Registry:
    def __init__(self, layout: Layout) -> None:
        self.folder = Path(layout.state, "processes")
        self.log = Log(layout.log)

    def save(self, entry: Entry) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"{entry.marker}.new"
        draft.write_text(json.dumps(asdict(entry)), encoding="utf-8")
        os.replace(draft, self._file(entry))

    def forget(self, entry: Entry) -> None:
        self._file(entry).unlink(missing_ok=True)

    def entries(self) -> list[Entry]:
        return [entry for file in sorted(self.folder.glob("*.json")) if (entry := self._read(file))]

    def sweep(self) -> int:
        """End what dead owners left behind. Returns how many processes that was."""
        return sum(self.end(entry) for entry in self.entries() if not is_alive(entry.owner))

    def release(self, ticket: int, purpose: str | None = None) -> int:
        """End a ticket's processes, whoever owns them. Returns how many that was."""
        mine = [entry for entry in self.entries() if entry.ticket == ticket]
        return sum(self.end(entry) for entry in mine if purpose in (None, entry.purpose))

    def end(self, entry: Entry, grace: float = 0) -> int:
        """An entry with survivors is kept, so that the next sweep tries again."""
        ended, survivors = end_tree(entry.marker, entry.processes, grace)
        if ended:
            self.log.info("process.released", **entry.about, pids=ended)
        if survivors:
            self.log.error("process.survived", **entry.about, pids=survivors)
        else:
            self.forget(entry)
        return len(ended)

    def _file(self, entry: Entry) -> Path:
        return self.folder / f"{entry.marker}.json"

    def _read(self, file: Path) -> Entry | None:
        try:
            fields = json.loads(file.read_bytes())
            return Entry(**{**fields, "processes": [Identity(*known) for known in fields["processes"]]})
        except FileNotFoundError:  # its owner has just finished
            return None
        except (ValueError, TypeError, KeyError) as error:
            # Cut short by a power loss. The file's name is still enough to find the processes.
            self.log.warning("process.record-damaged", file=str(file), cause=str(error))
            return Entry(ticket=None, purpose="unknown", owner="0-lost", marker=file.stem)
