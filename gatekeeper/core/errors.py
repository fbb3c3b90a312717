"""The one error type that reaches users."""

from __future__ import annotations


class GateError(Exception):
    """An expected failure: a stable code, its cause, and what to do next."""

    def __init__(self, code: str, message: str, next_step: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next_step = next_step

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "next": self.next_step}


class GitError(GateError):
    """A git command that we expected to work did not."""

    def __init__(self, command: str, status: int, stderr: str) -> None:
        cause = stderr.strip() or "it printed nothing"
        super().__init__("git-failed", f"git {command} exited with {status}: {cause}", "gatekeeper doctor")
        self.status = status
        self.stderr = stderr
