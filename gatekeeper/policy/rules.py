"""The part of gate.toml that decides a push."""

from __future__ import annotations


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
    ) -> None:
        self.protected = protected
        self.approvals = approvals
        self.self_approval = self_approval
        self.required_checks = required_checks  # name -> digest of its definition
        self.max_refs = max_refs
        self.max_commits = max_commits
        self.follows_upstream = follows_upstream  # upstream.mode = "pr"
        self.blocked_signals = blocked_signals
