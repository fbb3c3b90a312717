"""One finding."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass

from gatekeeper.core.text import one_line, storable


@dataclass(frozen=True)
class Flag:
    code: str
    path: str | None
    line: int | None
    reason: str
    fingerprint: str


def make_flag(code: str, path: str | None, line: int | None, reason: str, *identity: object) -> Flag:
    """`identity` tells this finding from others in the file. It must survive a rebase and a rewording."""
    digest = hashlib.sha256(json.dumps([code, path, *identity]).encode()).hexdigest()[:32]
    return Flag(code, None if path is None else storable(path), line, one_line(reason), digest)
