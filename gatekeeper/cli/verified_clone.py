"""The repository that `verify` looks at: where its receipts come from, and which key it trusts."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING

from gatekeeper.cli import output
from gatekeeper.cli.locate import (
    checkout_git,
    checkout_remotes,
    current_folder,
    gate_of_clone,
    is_gate,
    remote_for,
)
from gatekeeper.cli.options import gate_path, invocation, open_gate
from gatekeeper.core.git import Git
from gatekeeper.core.user_git import attempt_user_git
from gatekeeper.policy.names import HEADS, RECEIPTS, shell_word
from gatekeeper.policy.problem import Advice, GateError, Shell

if TYPE_CHECKING:
    from securesystemslib.signer import Key

    from gatekeeper.store.gate import Gate

_PIN = "gatekeeper.key"  # in git's settings, which no fetch can change
_REMOTES = "refs/remotes/"


def repository_here() -> Clone:
    here = current_folder()
    if any(is_gate(each) or gate_of_clone(each) for each in (here, *here.parents)):
        return TheGate()  # git is never run in an agent's clone
    status, git_dir, errors = attempt_user_git("rev-parse", "--absolute-git-dir")
    if status and invocation().gate_option:
        return TheGate()
    if status:
        reason = f"`verify` reads the clone that it is run in, and git finds none here: {errors.strip()}"
        raise GateError("no-repository", reason, "Change to a clone of the project, then run this again.")
    return Clone(Git(git_dir))


class Clone:
    def __init__(self, git: Git) -> None:
        self.git = git
        self.whose = ""  # said before a branch's name
        self.is_fresh = False  # its receipts are known to be the gate's newest

    def remembered_key(self) -> str | None:
        return checkout_git("config", "--get", _PIN).strip().lower() or None

    def gates_key(self) -> Key | None:
        """If its gate is on this machine."""
        from gatekeeper.landing.receipts.signing import public_key

        if not self._gate or (self.git.commit_of(RECEIPTS) and not self._gate.git.read_ref(RECEIPTS)):
            return None  # in the second case these receipts are another gate's
        return public_key(self._gate)

    def remember(self, key: Key) -> bool:
        status, _, errors = attempt_user_git("config", "--local", "--replace-all", _PIN, key.keyid)
        if status:
            output.warn(f"The key could not be remembered in this clone: {errors.strip()}")
        return not status

    def branch_of(self, ref: str) -> str | None:
        if ref.startswith(_REMOTES):
            return ref.removeprefix(_REMOTES).partition("/")[2]
        return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None

    def refresh(self, ref: str) -> None:
        """Fetches newer receipts, if they come from a gate on this machine. Nothing else is ever contacted."""
        if not self._gate or not (remote := self._remote(ref)) or remote != self._gates_remote:
            return
        quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
        # Never by force: notes that were changed here are for the person to see, and to replace.
        self.is_fresh = not attempt_user_git(
            "fetch", *quiet, "--no-filter", "--", remote, f"{RECEIPTS}:{RECEIPTS}"
        )[0]

    def fetch_command(self, ref: str) -> str:
        refspec = f"+{RECEIPTS}:{RECEIPTS}"
        if not (remote := self._remote(ref)):
            return Advice(
                "This clone has no remote. With the gate's address, run:", Shell(f"git fetch URL {refspec}")
            )
        is_partial = checkout_git("config", "--type=bool", f"remote.{remote}.promisor") == "true"
        return Shell(f"git fetch {'--no-filter ' * is_partial}{shell_word(remote)} {refspec}")

    @cached_property
    def _gates_remote(self) -> str | None:
        try:
            return remote_for(os.path.realpath(gate_path()))
        except GateError:  # most clones have no gate on their machine
            return None

    @cached_property
    def _gate(self) -> Gate | None:
        try:
            return open_gate() if self._gates_remote else None  # which signs what is due
        except (GateError, OSError) as error:  # another user's, perhaps
            output.warn(f"The gate could not be asked for its key and its newest receipts: {error}")
            return None

    def _remote(self, ref: str) -> str | None:
        remotes = checkout_remotes()
        named = ref.removeprefix(_REMOTES).partition("/")[0] if ref.startswith(_REMOTES) else ""
        followed = checkout_git("config", f"branch.{self.branch_of(ref)}.remote")
        return next((name for name in (named, "gate", followed, "origin", *remotes) if name in remotes), None)


class TheGate(Clone):
    def __init__(self) -> None:
        self._gate = gate = open_gate()
        super().__init__(gate.git)
        self.is_fresh, self.whose = True, "The gate's "

    def remembered_key(self) -> None:
        return None

    def remember(self, key: Key) -> bool:
        return False

    def refresh(self, ref: str) -> None:
        """It has the newest."""
