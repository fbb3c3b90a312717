"""Keeps the secrets that were flagged in a revision out of what is said about it."""

from __future__ import annotations

import re

from gatekeeper.core.redact import MASK
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, list_flags

_KEY_LINES = re.compile(r"[A-Za-z0-9+/=]{40,}+")
_SHORTEST = 6


def mask_secrets(gate: Gate, revision: Revision, text: str) -> str:
    """Flags hold no values, so the flagged files are scanned again. Mask before cutting a text short."""
    paths = {flag["path"] for flag in list_flags(gate, revision) if flag["code"] == "secret" and flag["line"]}
    values = {value for path in paths if path and text for value in _values(gate, revision, path)}
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def _values(gate: Gate, revision: Revision, path: str) -> set[str]:
    from gatekeeper.flags.contents import decode
    from gatekeeper.flags.secret_rules import SecretRules
    from gatekeeper.repo.lfs import file_content

    if (data := file_content(gate.git, revision.sha, path)) is None:  # only an earlier commit has the file
        return set()
    content, values = decode(data), set()
    for match in SecretRules(gate.layout.state, gate.log).find(content, path):
        values.update(match.value.split())
        if match.rule == "private-key":  # output quotes it line by line, whatever joins the lines in the file
            values.update(_KEY_LINES.findall(content.replace("\\n", "\n")))
    return {value for value in values if len(value) >= _SHORTEST}
