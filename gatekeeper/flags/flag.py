"""What detectors find, and how findings become the flags that are stored and shown."""

from __future__ import annotations

import hmac
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from gatekeeper.core.redact import MASK
from gatekeeper.core.text import one_line, storable

MOST_PER_FILE = 20


@dataclass(frozen=True)
class Flag:
    code: str
    path: str | None
    line: int | None
    reason: str
    fingerprint: str


@dataclass(frozen=True, repr=False)  # no repr: the identity may be a secret
class Finding:
    code: str
    path: str | None
    line: int | None
    reason: str
    identity: object  # JSON that tells it from others in the file, and survives a rebase
    commit: str | None = None  # set when it was found in one commit, not in the change as a whole
    secret: str | None = None  # must appear in no flag


def seal(findings: Iterable[Finding], key: bytes) -> list[Flag]:
    """Drop repeats (the first wins), fold floods into one flag, and mask secrets."""
    by_file: dict[tuple[str, str | None], dict[str, Finding]] = defaultdict(dict)
    secrets = set()
    for finding in findings:
        fingerprint = _digest(key, [finding.code, finding.path, finding.identity])
        by_file[finding.code, finding.path].setdefault(fingerprint, finding)
        if finding.secret:
            secrets.add(finding.secret)
    flags = []
    for (code, path), found in by_file.items():
        listed = list(found.items())
        if len(rest := listed[MOST_PER_FILE:]) > 1:
            fingerprint = _digest(key, sorted(fingerprint for fingerprint, _ in rest))
            summary = Finding(code, path, rest[0][1].line, f"And {len(rest):,} more like these.", None)
            listed[MOST_PER_FILE:] = [(fingerprint, summary)]
        flags += [_flag(finding, fingerprint, secrets) for fingerprint, finding in listed]
    return flags


def _digest(key: bytes, value: object) -> str:
    return hmac.digest(key, json.dumps(value).encode(), "sha256").hex()[:32]


def _flag(finding: Finding, fingerprint: str, secrets: set[str]) -> Flag:
    path = None if finding.path is None else storable(_masked(finding.path, secrets))
    where = f" (in commit {finding.commit[:10]})" if finding.commit else ""
    reason = finding.reason.removesuffix(".") + where + "."
    return Flag(finding.code, path, finding.line, one_line(_masked(reason, secrets)), fingerprint)


def _masked(text: str, secrets: set[str]) -> str:
    for secret in sorted((secret for secret in secrets if secret in text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text
