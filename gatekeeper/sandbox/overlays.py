"""Folders that a confined program may change, while what lies beneath them stays as it is."""

from __future__ import annotations

import functools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.sandbox.untrusted import remove_tree

_PROBE_SECONDS = 60


@dataclass(frozen=True)
class Overlay:
    place: Path  # in the sandbox's work or home
    layers: tuple[Path, ...]  # the lowest first. No running program may be able to put a link in their place
    changes: Path  # takes all writes

    def prepare(self) -> None:
        remove_tree(self.changes)
        for folder in (self.place, self.changes / "files", self.changes / "work"):
            folder.mkdir(parents=True, exist_ok=True)

    def arguments(self, shown_at: dict[Path, Path]) -> list[str]:
        """For bubblewrap, after the other mounts. `shown_at` gives the names that folders have inside."""
        top = next(folder for folder in shown_at if self.place.is_relative_to(folder))
        target = shown_at[top] / self.place.relative_to(top)
        layers = [word for layer in self.layers for word in ("--overlay-src", layer)]
        return list(map(str, (*layers, "--overlay", self.changes / "files", self.changes / "work", target)))


@functools.cache
def can_overlay(bubblewrap: str, folder: Path) -> bool:
    """It takes bubblewrap 0.11 that is not setuid, Linux 5.11, and a file system at `folder` that allows it."""
    trial = Path(tempfile.mkdtemp(dir=folder, prefix=".overlay-"))
    try:
        overlay = Overlay(trial / "place", (trial / "beneath",), trial / "changes")
        overlay.prepare()
        (trial / "beneath" / "old").mkdir(parents=True)
        # Some file systems can be mounted so, and then cannot replace a folder.
        script = ("/bin/sh", "-c", 'rmdir "$0" && mkdir "$0"', str(overlay.place / "old"))
        # In a PID namespace, nobody waits for the unmounting, which writes out all that the disk has pending.
        sandbox = (bubblewrap, "--unshare-pid", "--ro-bind", "/", "/")
        argv = [*sandbox, *overlay.arguments({trial: trial}), *script]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
        return done.returncode == 0
    except subprocess.TimeoutExpired:  # a copy does as well
        return False
    finally:
        remove_tree(trial)
