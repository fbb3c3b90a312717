"""Finds credentials in text, offline: Kingfisher's rule set, and a few shapes that it leaves out.

Kingfisher's validation, which calls providers, is never used. Nor are its ignore comments and ignored paths.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from gatekeeper.core.log import Log
from gatekeeper.flags.scanner import load_scanner, must_work

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

SCAN_SECONDS = 20

# Loading the rules takes half a second, which is spared for text with nothing like a credential in it.
_WORTH_SCANNING = re.compile(
    r"[A-Za-z0-9]{16}|[\w+/=.~-]{30}|(?<![\w+/-])(?=[\w+/-]{10})[A-Za-z_+/-]*+\d"
    r"|:[^\s:/@]{1,256}+@|(?i:passw|secret|curl\s|private key)",
    re.ASCII,
)
# Some rules apply to one type of file. They get its ending, never a name that the rule set would ignore.
_ENDINGS = (".php", ".tf", ".hcl", ".yaml", ".yml", "nuget.config", ".git-credentials", "_history")

_AWS_KEY_ID = re.compile(r"A(?<!\wA)[KS]IA[A-Z0-9]{16}\b")
_KEY_START = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n){1,40}([A-Za-z0-9+/]{32,}+)")
_ASSIGNED = re.compile(  # for text in lower case, which is several times quicker than ignoring case
    r"(?:(?:api|access|secret|private|signing|encryption|auth)[_-]?key|secret|token|passw(?:or)?d)"
    r"[\"']?\]?(?:: ?str)?[ \t]{0,20}(?::=|=>|[:=])[ \t]{0,20}[\"'`]?"
    r"([\w+/=.!@#%^&*~-]{14,500}+)(?![^\s\"'`,;])",
    re.ASCII,
)
_INTRODUCED = re.compile(  # a header's value, a model provider's key, and Django's, which has brackets in it
    r"(?:Bearer |(?<![\w-])sk-)([\w+/=.~-]{24,2000}+)|SECRET_KEY ?= ?[\"']([^\s\"'{}]{32,200}+)[\"']",
    re.ASCII,
)
_PLACEHOLDER = re.compile(r"(?i)example|sample|dummy|fake|placeholder|changeme|your|xxxx|12345|abcde")


class Match(NamedTuple):
    rule: str
    value: str
    offset: int


def worth_scanning(text: str) -> bool:
    return _WORTH_SCANNING.search(text) is not None


class SecretRules:
    _loaded: ClassVar[Scanner | None] = None  # one for the whole process

    def __init__(self, state_folder: str, log: Log) -> None:
        self._state_folder = state_folder
        self._log = log

    def find(self, text: str, path: str) -> list[Match]:
        """In order of position. Raises TimeoutError rather than give a partial answer."""
        # One byte a character keeps offsets true; without NUL the scanner guesses at no encoding.
        plain = text.replace("\0", " ").encode("ascii", "replace")
        found = sorted(self._by_rule_set(plain, path), key=lambda match: match.offset)
        covered = bytearray(len(plain))
        for match in found:
            covered[match.offset : match.offset + len(match.value)] = b"\1" * len(match.value)
        for match in _by_shape(plain.decode()):
            if covered.find(1, match.offset, match.offset + len(match.value)) < 0:
                covered[match.offset] = 1
                found.append(match)
        return sorted(found, key=lambda match: match.offset)

    def _by_rule_set(self, data: bytes, path: str) -> Iterator[Match]:
        scanner = self._scanner()
        from kingfisher_sdk import ScanInput

        ending = next((ending for ending in _ENDINGS if path.lower().endswith(ending)), "")
        source = ScanInput(path=f"source/{ending}", data=data)
        with must_work(self._log):
            findings = list(scanner.scan_input(source, timeout=SCAN_SECONDS))
        for finding in findings:
            if finding.visible and finding.confidence != "low":
                rule = re.sub(r"^betterleaks\.|^veles\.secrets/|\.\d+$", "", finding.rule_id)
                start, end = finding.location["start_offset"], finding.location["end_offset"]
                value = data[start:end].decode()
                if rule != "generic-credential-uri" or _could_be_password(value):
                    yield Match(rule, value, start)

    def _scanner(self) -> Scanner:
        if SecretRules._loaded is None:
            with must_work(self._log):
                SecretRules._loaded = load_scanner(self._state_folder, self._log)
        return SecretRules._loaded


def _by_shape(text: str) -> Iterator[Match]:
    for match in _AWS_KEY_ID.finditer(text):
        if len(set(match[0])) > 6 and "EXAMPLE" not in match[0]:
            yield Match("aws-access-token", match[0], match.start())
    for match in _KEY_START.finditer(text):
        yield Match("private-key", match[1], match.start(1))
    for match in _ASSIGNED.finditer(text.lower()):
        if _looks_random(value := text[match.start(1) : match.end(1)]):
            yield Match("random-value-with-secret-name", value, match.start(1))
    for match in _INTRODUCED.finditer(text):
        if _looks_random(value := match[1] or match[2], switching=0.2):
            yield Match("random-value-with-secret-name", value, match.start(match.lastindex or 0))


def _could_be_password(value: str) -> bool:
    """The tests and manuals of anything that handles URLs are full of made-up ones."""
    plain = re.sub(r"%[0-9A-Fa-f]{2}|[\W_]", "", value)
    return len(plain) >= 6 and not re.fullmatch(r"(?i)(?:foo|bar|baz|my|pass|word|secret|test|user)++", plain)


def _looks_random(value: str, switching: float = 0.3) -> bool:
    """Words and names stay long in one class of character; generated values keep switching."""
    classes = [(char.isdigit(), char.isupper()) for char in value if char.isalnum()]
    switches = sum(one != other for one, other in pairwise(classes))
    return (
        switches >= switching * len(value)
        and len(set(value)) >= 10
        and sum(map(str.isdigit, value)) >= 2
        and not re.search(r"[a-z]{4}[_.][a-z]{4}", value)
        and not _PLACEHOLDER.search(value)
    )
