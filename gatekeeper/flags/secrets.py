"""`secret`: credentials that a revision brings into history, in files, file names and messages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial

from gatekeeper.flags.changes import Change, Version
from gatekeeper.flags.changeset import Changeset, Step
from gatekeeper.flags.contents import MOST_BYTES_A_FILE, LineNumbers, decode
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.secret_rules import SCAN_SECONDS, Match, SecretRules, worth_scanning

_ARCHIVES = {
    b"PK\x03\x04": "zip",
    b"\x1f\x8b\x08": "gz",
    b"BZh": "bz2",
    b"\xfd7zXZ\0": "xz",
    # These cannot be unpacked. They are listed so that they are reported as not scanned.
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "rar",
    b"\x28\xb5\x2f\xfd": "zst",
}


class Unscannable(Exception):
    """Says why, in words that follow "Not scanned for secrets:"."""


def secrets(
    changeset: Changeset, rules: SecretRules, title: str, credits: Sequence[str]
) -> Iterator[Finding]:
    yield from _in_text(
        title, None, "The ticket's title, which becomes the commit's subject, holds", None, rules
    )
    for step in changeset.steps:
        known = cache(partial(_known_secrets, step, rules))
        for change in step.changes:
            try:
                for line, match in _in_change(change, rules):
                    if match.value not in known():
                        yield _finding(change.path, line, "Holds", match, step.commit)
            except Unscannable as cause:
                if all(change.new.id != old.id for old in step.replaced):
                    yield _unscanned(change.path, cause, change.new.id, step.commit)
            if not change.old.exists:
                yield from _in_text(change.path, change.path, "The file's name holds", step.commit, rules)
    for commit, message in changeset.messages():
        yield from _in_text(message, None, "A commit message holds", commit, rules)
    names = "\n".join([*changeset.authors(), *credits])
    yield from _in_text(names, None, "The name of an author, agent or model holds", None, rules)


def _finding(path: str | None, line: int | None, subject: str, match: Match, commit: str | None) -> Finding:
    reason = f"{subject} what looks like a credential: {match.rule}."
    return Finding("secret", path, line, reason, match.value, commit, secret=match.value)


def _unscanned(path: str | None, cause: Unscannable, identity: str, commit: str | None) -> Finding:
    return Finding("secret", path, None, f"Not scanned for secrets: {cause}.", ["unread", identity], commit)


def _in_text(
    text: str, path: str | None, subject: str, commit: str | None, rules: SecretRules
) -> Iterator[Finding]:
    try:
        for line, match in _scan(text, "", rules) if worth_scanning(text) else ():
            yield _finding(path, line if commit and not path else None, subject, match, commit)
    except Unscannable as cause:
        yield _unscanned(path, cause, text, commit)


def _in_change(change: Change, rules: SecretRules) -> Iterator[tuple[int | None, Match]]:
    new = change.new
    if not new.is_blob or new.id == change.old.id:
        return
    if new.is_unread:
        raise Unscannable("the file, or the revision as a whole, is too large")
    if not _is_plain(new) or worth_scanning("\n".join(change.added)):
        yield from _in_version(new, rules)


def _known_secrets(step: Step, rules: SecretRules) -> set[str]:
    """What was there before is no new leak, even when its line is edited or its file moves."""
    known = set()
    for version in step.replaced:
        try:
            if not version.is_unread:
                known |= {match.value for _, match in _in_version(version, rules)}
        except Unscannable:
            continue  # it then excuses nothing
    return known


def _is_plain(version: Version) -> bool:
    data = version.contents.data(version.id)
    return b"\0" not in data and not data.startswith(tuple(_ARCHIVES))


def _in_version(version: Version, rules: SecretRules) -> Iterator[tuple[int | None, Match]]:
    for line, match in _scan(version.text, version.path, rules):
        yield line if version.is_text else None, match
    if not _is_plain(version):
        for text in _other_readings(version.contents.data(version.id)):
            yield from ((None, match) for _, match in _scan(text, version.path, rules))


def _other_readings(data: bytes) -> Iterator[str]:
    yield data.decode("latin-1")  # with its NULs, which in a binary file are what ends a value
    for signature, ending in _ARCHIVES.items():
        if data.startswith(signature):
            for member in _unpack(data, ending):
                yield decode(member)
                if b"\0" in member:
                    yield member.decode("latin-1")


def _unpack(data: bytes, ending: str) -> list[bytes]:
    from kingfisher_sdk import ScanInput, expand_archives

    archive = ScanInput(path=f"archive.{ending}", data=data)
    try:
        members = expand_archives([archive], depth=3, max_bytes=MOST_BYTES_A_FILE, timeout=SCAN_SECONDS)
        unpacked = [member.data or b"" for member in members]
    except (RuntimeError, TimeoutError) as error:
        raise Unscannable("the archive is damaged, encrypted or too large to unpack") from error
    if any(member.startswith(tuple(_ARCHIVES)) for member in unpacked):
        raise Unscannable("the archive, or one inside it, could not be unpacked")
    return unpacked


def _scan(text: str, path: str, rules: SecretRules) -> list[tuple[int, Match]]:
    if len(text) > MOST_BYTES_A_FILE:
        raise Unscannable("it is too large")
    try:
        matches = rules.find(text, path)
    except TimeoutError as error:
        raise Unscannable(f"the scan took over {SCAN_SECONDS} s") from error
    lines = LineNumbers(text)
    return [(lines.at(match.offset), match) for match in matches]
