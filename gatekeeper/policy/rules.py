"""The part of gate.toml that decides a push."""

from __future__ import annotations


class PathRule:
    """One `[rules.NAME]`."""

    def __init__(
        self,
        name: str,
        paths: tuple[str, ...],
        owners: tuple[str, ...] = (),
        approvals: int | None = None,
        max_lines: int | None = None,
    ) -> None:
        self.name = name
        self.paths = paths
        self.owners = owners
        self.approvals = approvals  # None leaves the usual number
        self.max_lines = max_lines


class Rules:
    """Plain values only, so that hooks can load a stored copy without parsing TOML."""

    def __init__(
        self,
        *,
        protected: tuple[str, ...],
        approvals: int,
        self_approval: bool,
        required_checks: dict[str, str],
        max_refs: int,
        max_commits: int,
        follows_upstream: bool,
        blocked_signals: tuple[str, ...],
        path_rules: list[PathRule],
        check_paths: dict[str, tuple[str, ...]],
        probed_checks: dict[str, str],
        globs_digest: str,
    ) -> None:
        self.protected = protected
        self.approvals = approvals
        self.self_approval = self_approval
        self.required_checks = required_checks  # name -> digest of its definition
        self.max_refs = max_refs
        self.max_commits = max_commits
        self.follows_upstream = follows_upstream  # upstream.mode = "pr"
        self.blocked_signals = blocked_signals
        self.path_rules = path_rules
        self.check_paths = check_paths  # of the checks that have any, required or not
        self.probed_checks = probed_checks  # name -> digest of its definition
        self.globs_digest = globs_digest  # of the two kinds of paths; empty if there are none
