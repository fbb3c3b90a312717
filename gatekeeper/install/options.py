"""What an install is asked to do, and what it reports."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from gatekeeper.policy.problem import Problem


class WrongOptions(ValueError):
    """Options that make no sense, whatever the repositories hold."""


@dataclass(frozen=True, kw_only=True)
class InstallOptions:
    repo: str | os.PathLike[str] | None = None  # the gate; by default one for the current checkout
    source: str | os.PathLike[str] | None = None  # a path or URL
    empty: bool = False
    await_seed: bool = False
    branch: str | None = None
    convert: bool = False
    replace_history: bool = False


@dataclass(frozen=True)
class Trial:
    """A check's result on the protected branch."""

    name: str
    status: str
    seconds: float | None
    log: str
    output: str  # the end of the log, unless it passed


@dataclass(kw_only=True)
class InstallReport:
    gate: str
    action: str  # created, adopted, converted or verified
    branch: str
    tip: str | None = None  # None while the gate awaits its seed
    source: str | None = None
    seeded: list[str] = field(default_factory=list)  # the refs that this run pushed
    kept: dict[str, str] = field(default_factory=dict)  # replaced ref -> the ref that keeps its old tip
    checkout: str | None = None  # the checkout whose remote `gate` leads here
    notes: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)  # about the agent and the sandbox
    suggestions: list[str] = field(default_factory=list)  # `gatekeeper config set` lines
    # With --recommended: by key, what it wrote and what the user had set otherwise.
    settings: dict[str, object] = field(default_factory=dict)
    own_settings: dict[str, object] = field(default_factory=dict)
    checks: list[Trial] = field(default_factory=list)
    next_step: str = ""

    def as_json(self) -> dict[str, object]:
        fields = {name: value for name, value in vars(self).items() if name != "next_step"}
        findings = {name: [finding.as_json() for finding in fields[name]] for name in ("notes", "warnings")}
        return {
            **fields,
            **findings,
            "checks": [vars(trial) for trial in self.checks],
            "next": self.next_step,
        }
