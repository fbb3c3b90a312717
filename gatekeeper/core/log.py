"""The JSONL log. Many processes append to it; each entry is one write."""

from __future__ import annotations

import os
import sys

from gatekeeper.core.clock import now
from gatekeeper.core.lean import to_json
from gatekeeper.core.redact import MASK, is_secret_name, redact, secrets
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import GateError

MAX_BYTES = 5_000_000
OLD_FILES = 3
_LONGEST_VALUE = 16_000


class Log:
    def __init__(self, path: str) -> None:
        self.path = path

    def info(self, event: str, **fields: object) -> None:
        self._write("info", event, fields)

    def warning(self, event: str, **fields: object) -> None:
        self._write("warning", event, fields)

    def error(self, event: str, **fields: object) -> None:
        self._write("error", event, fields)

    def failure(self, event: str, error: BaseException, **fields: object) -> None:
        """Log an exception: its code if it was expected, its traceback if it or its cause was not."""
        if isinstance(error, GateError):
            fields.update(error.as_json())
        else:
            fields.update(code="unexpected", message=f"{type(error).__name__}: {error}")
        if not isinstance(error, GateError) or error.__cause__:
            import traceback

            fields["traceback"] = "".join(traceback.format_exception(error))
        self._write("error", event, fields)

    def files(self) -> list[str]:
        """The log's files that exist, oldest first."""
        names = [f"{self.path}.{age}" for age in range(OLD_FILES, 0, -1)] + [self.path]
        return [name for name in names if os.path.exists(name)]

    def _write(self, level: str, event: str, fields: dict[str, object]) -> None:
        entry = {"time": now(), "level": level, "event": event, "pid": os.getpid(), **fields}
        line = (to_json(_clean(entry, secrets())) + "\n").encode()
        try:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            with open(self.path, "ab", buffering=0) as file:
                file.write(line)
                if file.tell() > MAX_BYTES:
                    self._rotate()
        except OSError as error:
            # A full disk must not hide the failure that was being logged.
            sys.stderr.write(f"gatekeeper: cannot write the log {self.path}: {error.strerror}\n")

    def _rotate(self) -> None:
        with open(self.path + ".lock", "wb") as lock:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.path.exists(self.path) or os.path.getsize(self.path) <= MAX_BYTES:
                return  # another process rotated first
            for age in range(OLD_FILES - 1, 0, -1):
                if os.path.exists(f"{self.path}.{age}"):
                    os.replace(f"{self.path}.{age}", f"{self.path}.{age + 1}")
            os.replace(self.path, f"{self.path}.1")


def _clean(value: object, hidden: set[str]) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, dict):
        return {
            key: MASK if isinstance(item, str) and is_secret_name(str(key)) else _clean(item, hidden)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_clean(item, hidden) for item in value]
    text = redact(storable(str(value)), hidden)
    if len(text) > _LONGEST_VALUE:
        half = _LONGEST_VALUE // 2
        return f"{text[:half]} [{len(text) - _LONGEST_VALUE} characters cut] {text[-half:]}"
    return text
