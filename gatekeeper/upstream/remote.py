"""Talking to the configured upstream, with the user's own git settings and credentials."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from gatekeeper.core.git import failure_cause
from gatekeeper.core.git_locks import clear_stale_locks
from gatekeeper.core.lean import sha256
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact, remember_secret
from gatekeeper.core.text import to_git
from gatekeeper.install.health import require_healthy
from gatekeeper.policy.names import HEADS, RECEIPTS, TAGS, shell_word
from gatekeeper.policy.problem import GateError, Shell
from gatekeeper.repo.remote_git import Reply, talk
from gatekeeper.store.gate import Gate
from gatekeeper.upstream.address import usable_address
from gatekeeper.upstream.lfs import UpstreamContent

_WEB_LOGIN = re.compile(r"(?<=://)(?:[^/\s]*:[^/\s]*)@|(?:(?<=http://)|(?<=https://))[^/\s]*@")
# Fetched objects pass through no quarantine, so they are checked here. Old history often has these faults.
_HARMLESS = (
    "badDate badEmail badName badTimezone badTagName missingEmail missingNameBeforeEmail missingSpaceBeforeDate "
    "missingSpaceBeforeEmail missingTaggerEntry zeroPaddedDate zeroPaddedFilemode"
)
_FETCH_SETTINGS = ["fetch.fsckObjects=true", *(f"fetch.fsck.{fault}=ignore" for fault in _HARMLESS.split())]
_FETCH = "fetch --progress --no-tags --no-prune --no-write-fetch-head --no-recurse-submodules --no-auto-gc"
_PUSH = "push --progress --porcelain --no-follow-tags --recurse-submodules=no"


class Upstream:
    def __init__(self, gate: Gate, progress: Progress) -> None:
        self.gate = gate
        self.progress = progress
        self.url = gate.config.upstream.url
        self.follows = gate.config.upstream.mode == "pr"
        self.remarks = ""  # what the server said to the last push
        self._address = usable_address(gate, self.url)
        self.name = _WEB_LOGIN.sub("", self._address)  # fit to show and to record
        self.content = UpstreamContent(gate, self._address, progress)
        login = _WEB_LOGIN.search(self._address)
        # A lone word may be a token. It is the account's name if the path has it too, as Bitbucket's do.
        if login and (secret := login[0].removesuffix("@").rpartition(":")[2]) not in self.name:
            remember_secret(secret)
        # By address, so that what one upstream once had is never held against another.
        self.space = f"refs/gatekeeper/upstream/{sha256(to_git(self.name))[:12]}/"

    @cached_property
    def refs(self) -> dict[str, str]:
        """Its branches and tags by full name. An annotated tag's commit is under the name plus `^{}`."""
        reply = self._git("Asking", "ls-remote", "--heads", "--tags", "--", self._address)
        if reply.status:
            raise self._unreachable(reply.errors)
        lines = (line.partition("\t") for line in reply.output.split("\n"))
        return {ref: sha for sha, _, ref in lines if ref}

    def fetch_branch(self, branch: str) -> str | None:
        """Its tip, now in the gate. None if upstream has no such branch."""
        ref = HEADS + branch
        if ref not in self.refs:
            return None
        if self._fetched(ref) != self.refs[ref]:
            self.fetch([ref])
        return self._fetched(ref)

    def fetch_notes(self) -> str | None:
        """The commit of its receipts, now in the gate. None if it has none."""
        reply = self._git("Asking", "ls-remote", "--", self._address, RECEIPTS)
        if reply.status:
            raise self._unreachable(reply.errors)
        listed = {ref: sha for sha, _, ref in (line.partition("\t") for line in reply.output.split("\n"))}
        if RECEIPTS not in listed:
            return None
        if self._fetched(RECEIPTS) != listed[RECEIPTS]:
            self.fetch([RECEIPTS])
        return self._fetched(RECEIPTS)

    def fetch(self, refs: list[str]) -> None:
        """Into a hidden part of the gate: no branch or tag of the gate moves."""
        settings = [word for setting in _FETCH_SETTINGS for word in ("-c", setting)]
        specs = [f"+{ref}:{self.copy_of(ref)}" for ref in refs]
        reply = self._git("Fetching from", *settings, *_FETCH.split(), "--", self._address, *specs)
        said = reply.errors if reply.status else None
        if said is None and (absent := [ref for ref in refs if not self._fetched(ref)]):
            said = f"git did not store {absent[0]}. A shallow repository cannot be an upstream."
        if said is not None:
            reason = f"Could not fetch from {self.name}: {self._clean(said)}"
            raise GateError("upstream-fetch-failed", reason, Shell(f"git ls-remote {shell_word(self.name)}"))

    def copy_of(self, ref: str) -> str:
        return self.space + ref.removeprefix("refs/")

    def push(self, specs: list[str], *, lease: str | None = None) -> str | None:
        """Returns upstream's reason if it refused. `lease` is REF:COMMIT, a commit of our own to replace."""
        self.content.publish(specs, lambda: self.refs)
        options = [f"--force-with-lease={lease}"] if lease else []
        reply = self._git("Pushing to", *_PUSH.split(), *options, "--", self._address, *specs)
        vars(self).pop("refs", None)
        said = [
            line.removeprefix("remote:") for line in reply.errors.split("\n") if line.startswith("remote:")
        ]
        self.remarks = self._clean("\n".join(said)) if "".join(said).strip() else ""
        if not reply.status:
            return None
        verdicts = [line.split("\t")[-1] for line in reply.output.split("\n") if line.startswith("!\t")]
        if not verdicts:
            raise self._unreachable(reply.errors)
        return self._clean("\n".join([*said, *verdicts]))

    def last_seen(self, branch: str) -> str | None:
        """The commit that upstream's branch had when it was last dealt with."""
        return self.gate.git.read_ref(f"{self.space}seen/{branch}")

    def note_seen(self, branch: str, commit: str | None) -> None:
        if commit != self.last_seen(branch):
            ref = f"{self.space}seen/{branch}"
            self.gate.git.run("update-ref", *((ref, commit) if commit else ("-d", ref)))

    def tags(self) -> dict[str, str]:
        return {ref: sha for ref, sha in self.refs.items() if ref.startswith(TAGS) and ref[-3:] != "^{}"}

    def _fetched(self, ref: str) -> str | None:
        return self.gate.git.read_ref(self.copy_of(ref))

    def _git(self, doing: str, *args: str) -> Reply:
        # A lasting line stops the spinner, which would paint over git's question for a password.
        is_near = os.path.isabs(self._address.removeprefix("file://"))
        (self.progress.doing if is_near else self.progress.say)(f"{doing} {self.name}")
        return talk(["--git-dir", self.gate.layout.repo, *args], self.progress)

    def _unreachable(self, errors: str) -> GateError:
        reason = f"Could not reach {self.name}: {self._clean(errors)}"
        return GateError("upstream-unreachable", reason, Shell(f"git ls-remote {shell_word(self.name)}"))

    def _clean(self, said: str) -> str:
        return " ".join(failure_cause(redact(said.replace(self._address, self.name))).split())


@contextmanager
def open_upstream(gate: Gate, progress: Progress) -> Iterator[Upstream]:
    """One conversation with upstream at a time, and only from a gate whose hooks are on."""
    upstream = Upstream(gate, progress)
    require_healthy(gate.layout)
    with gate.lock("upstream"):
        locks = Path(gate.layout.repo, upstream.space).rglob("*.lock")
        clear_stale_locks(gate.layout.repo, list(map(str, locks)))
        gate.settle()
        yield upstream
