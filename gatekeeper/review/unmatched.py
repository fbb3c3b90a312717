"""Warnings about globs that match nothing. They are no error: the files may be still to come."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache

from gatekeeper.clones.setup import files_to_copy
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def unmatched_settings(gate: Gate, key: str = "") -> list[str]:
    """For one key or table of gate.toml, or for all of it."""
    config, warnings = gate.config, list[str]()
    branch = config.protected[0]
    files = cache(lambda: _files(gate, branch))
    for name, patterns, anywhere in (
        ("runner.setup_inputs", config.runner.setup_inputs, False),
        ("flags.sensitive_paths", config.flags.sensitive_paths, True),
        *((name, patterns, False) for name, patterns in config.path_globs().items()),
    ):
        if patterns and (not key or f"{name}.".startswith(f"{key}.")):
            warnings += _warnings(name, patterns, branch, files(), anywhere)
    if key in ("", "runner", "runner.copy"):
        try:
            files_to_copy(gate, warnings.append)
        except GateError as error:
            warnings.append(error.message)
    return warnings


def unmatched_paths(gate: Gate, tickets: Sequence[Ticket]) -> list[str]:
    scoped = [ticket for ticket in tickets if ticket.paths]
    files = {branch: _files(gate, branch) for branch in {ticket.branch for ticket in scoped}}
    return [
        warning
        for ticket in scoped
        for warning in _warnings(f"{ticket.name}'s paths", ticket.paths, ticket.branch, files[ticket.branch])
    ]


def _files(gate: Gate, branch: str) -> list[str]:
    tip = gate.git.read_ref(HEADS + branch)
    return from_git(gate.git.run("ls-tree", "-r", "-z", "--name-only", tip)).split("\0")[:-1] if tip else []


def _warnings(
    where: str, patterns: Sequence[str], branch: str, files: Collection[str], anywhere: bool = False
) -> list[str]:
    from gatekeeper.core.globs import unmatched  # slow to import

    try:
        idle = unmatched(patterns, files, anywhere=anywhere)
    except GateError as error:
        return [f"{where}: {error.message}"]
    return [f'{where}: "{one_line(pattern)}" matches no file on {branch}.' for pattern in idle]
