"""Turning any exception into an error with a cause and a next step, at an error boundary."""

from __future__ import annotations

import os

from gatekeeper.core.database import DatabaseError, explain
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import Command, GateError

_NO_SPACE = (28, 122, 27)  # ENOSPC, EDQUOT, EFBIG


def explain_failure(error: BaseException, log_path: str, database_path: str) -> GateError:
    if isinstance(error, GateError):
        return error
    if isinstance(error, DatabaseError):
        return explain(error, database_path)
    if isinstance(error, OSError) and error.strerror:
        cause = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        if error.errno in _NO_SPACE:
            return GateError("disk-full", f"{cause}{error.strerror}.", "Free space, then try again.")
        reason = f"{cause}{error.strerror}. Details are in {log_path}."
        return GateError("system-error", reason, Command("doctor"))
    reason = f"Unexpected {type(error).__name__}: {error}. This is a bug; its traceback is in {log_path}."
    return GateError("unexpected", reason, Command("doctor"))


def fallback_log() -> Log:
    """For failures that happen before there is a gate to log them in."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Log(os.path.join(state, "gatekeeper", "gatekeeper.jsonl"))
