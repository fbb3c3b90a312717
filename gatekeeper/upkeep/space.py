"""What takes the space of a gate and its clones, and how each part can be freed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.checks.inputs import checks_folder
from gatekeeper.clones.history import history_folder
from gatekeeper.clones.shelves import caches_folder
from gatekeeper.clones.sizes import size_of
from gatekeeper.policy.problem import Command
from gatekeeper.repo.lfs import ContentStore
from gatekeeper.store.gate import Gate
from gatekeeper.upkeep.expiry import size_of_snapshots


@dataclass(frozen=True)
class Share:
    kind: str
    path: str
    bytes: int
    largest: str | None = None  # the ticket that holds the most of it
    next: str | None = None


def space_taken(gate: Gate) -> list[Share]:
    """The largest first. Each file is in one share."""
    layout, clones = gate.layout, Path(gate.layout.clones)
    snapshots, state, logs = size_of_snapshots(gate), size_of(Path(layout.state)), size_of(Path(layout.logs))
    repository = sum(size_of(part) for part in Path(layout.repo).iterdir() if part != Path(layout.state))
    content = _whole("lfs-content", ContentStore(layout.repo).folder)
    shares = [
        Share("repository", layout.repo, repository - snapshots - content.bytes),
        content,
        Share("snapshots", layout.repo, snapshots, next=Command("gc --expire 30d")),
        Share("records", layout.state, state - logs),
        Share("logs", layout.logs, logs),
        _whole("shared-history", history_folder(layout)),
        _whole("submodules", clones / ".submodules"),
        _whole("check-directories", checks_folder(gate), Command("gc --caches")),
        _whole("caches", caches_folder(layout), Command("gc --caches")),
        _by_ticket("clones", clones, clones.glob("[!.]*")),
        _by_ticket("agent-data", clones / ".tickets", clones.glob(".tickets/*")),
        _by_ticket("kept-files", clones / ".kept", clones.glob(".kept/*")),
    ]
    return sorted((share for share in shares if share.bytes > 0), key=lambda share: -share.bytes)


def _whole(kind: str, folder: Path, step: str | None = None) -> Share:
    return Share(kind, str(folder), size_of(folder), next=step)


def _by_ticket(kind: str, folder: Path, parts: Iterable[Path]) -> Share:
    sizes = {part.name: size_of(part) for part in parts}
    return Share(kind, str(folder), sum(sizes.values()), max(sizes, key=sizes.__getitem__, default=None))
