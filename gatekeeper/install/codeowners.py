"""A CODEOWNERS file looks like a rule, but the gate never obeys one: a change under review could edit it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from gatekeeper.core.config import Config
from gatekeeper.core.git import Git
from gatekeeper.core.globs import at_any_depth, exactly_and_nearly, matcher
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Command, Problem

# GitHub's places, then GitLab's and Gitea's.
_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS")


def unenforced_owners(git: Git, config: Config) -> Iterator[Problem]:
    """One warning for each protected branch whose CODEOWNERS gives away a file that no rule gives an owner."""
    if config.upstream.mode == "pr":  # everything lands upstream, which reads the file
        return
    for branch in config.protected:
        tip = git.read_ref(HEADS + branch)
        files = from_git(git.run("ls-tree", "-r", "-z", "--name-only", tip)).split("\0")[:-1] if tip else []
        if not (place := next((place for place in _PLACES if place in files), None)):
            continue
        entries = _entries(git.run("show", f"{tip}:{place}").decode("utf-8-sig", "replace"))
        if not (entry := _first_unenforced(entries, files, config)):
            continue
        glob, owners = entry
        message = (
            f"{place} on {branch} is not enforced: it gives {glob} to {', '.join(owners)}, and the gate obeys "
            "only the rules in gate.toml. Name the owners there as their reviews show them."
        )
        table = f"{{paths = [{json.dumps(glob)}], owners = {json.dumps(owners)}}}"
        stem = re.sub(r"\W+", "-", glob).strip("-")[:50] or "everything"
        name = stem if stem not in config.rules_ else f"{stem}-{len(config.rules_) + 1}"
        step = Command("config set", f"rules.{name}", table)
        yield Problem("codeowners-ignored", one_line(message), step)


def _entries(text: str) -> list[tuple[str, list[str]]]:
    """Each line's glob, in our dialect, and its owners. A GitLab section lends its owners to lines without any."""
    entries, of_section = [], list[str]()
    for line in text.splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if section := re.match(r"\^?\[[^\]]*\](?:\[\d+\])?(\s.*|$)", line):
            of_section = section[1].split()
        elif line:
            pattern, *owners = re.split(r"(?<!\\)\s+", line)
            glob = "**" if pattern == "*" else at_any_depth(pattern.replace("\\ ", " ")).lstrip("/") or "**"
            entries.append((glob, [owner.removeprefix("@") for owner in owners or of_section]))
    return entries


def _first_unenforced(
    entries: list[tuple[str, list[str]]], files: list[str], config: Config
) -> tuple[str, list[str]] | None:
    owned = [rule.paths for rule in config.rules_.values() if rule.owners]
    if not owned:
        return next((entry for entry in entries if entry[1]), None)
    left = set(files).difference(*(found for paths in owned for found in exactly_and_nearly(paths, files)))
    for glob, owners in reversed(entries):  # the last line that matches a file decides
        given = set(filter(matcher([glob]), left))
        if given and owners:
            return glob, owners
        left -= given
    return None
