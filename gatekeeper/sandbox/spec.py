"""The plain description that a confinement is built from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gatekeeper.sandbox.overlays import Overlay

PLUMBING = "git"  # the purpose of git commands that the gate runs for itself


@dataclass(frozen=True, kw_only=True)
class SandboxSpec:
    """What one kind of work may touch. Every path keeps its own name inside the sandbox."""

    work: Path
    home: Path  # also mounted over the user's real home; where there is no sandbox, HOME stays the user's
    purpose: str = "agent"  # for the log and the process registry
    ticket: int | None = None
    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hide: tuple[Path, ...] = ()  # out of reach even when they lie under a folder that is visible
    command: tuple[str, ...] = ()  # the program, and files named in full among its arguments, become readable
    read_only_work: bool = False
    work_at: Path | None = None  # another name for `work` inside, since compilers store paths in their caches
    overlays: tuple[Overlay, ...] = ()
    network: bool = True
    env: Mapping[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()  # inherited variables to let in; patterns such as "OPENAI_*" work
    path: tuple[Path, ...] = ()  # put first on PATH, inside the sandbox only
    git_config: str = ""  # added to the sandbox's ~/.gitconfig

    @property
    def bare(self) -> bool:
        """The gate's own git gets no toolchains, user settings or project programs."""
        return self.purpose == PLUMBING
