"""Signing a commit with the user's own git settings. With nobody at a terminal, no passphrase is asked for."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
from pathlib import Path

from gatekeeper.core.durability import GIT_SYNC
from gatekeeper.core.git import failure_cause
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line, to_git
from gatekeeper.core.user_git import user_git
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, GateError, Shell
from gatekeeper.repo.identity import with_user_settings
from gatekeeper.repo.remote_git import talk
from gatekeeper.repo.source import source_checkout
from gatekeeper.store.gate import Gate

ATTENDED_SECONDS = 120.0  # to type a passphrase
UNATTENDED_SECONDS = 20.0  # an agent or a hardware key may still wait for a person


class Signer:
    def __init__(self, checkout: Path | str | None, repo: str) -> None:
        self._place, self._repo = with_user_settings(checkout, repo), repo
        self.format = self.setting("gpg.format") or "openpgp"

    def setting(self, *question: str) -> str | None:
        return user_git(*self._place, "config", *question)

    def sign(
        self, tree: str, parents: list[str], message: str, env: dict[str, str], *, attended: bool
    ) -> str:
        """Git runs in the checkout, where `includeIf` and relative paths hold, and writes into the gate."""
        env = {**env, "GIT_OBJECT_DIRECTORY": os.path.join(self._repo, "objects")}
        settings = ["i18n.commitEncoding=UTF-8", *(f"{key}={value}" for key, value in GIT_SYNC.items())]
        # Not in the system's temporary folder, from which programs may be barred.
        with tempfile.TemporaryDirectory(dir=env["GIT_OBJECT_DIRECTORY"], prefix="tmp_sign_") as folder:
            Path(folder, "message").write_bytes(to_git(message))
            if not attended:
                settings += self._without_pinentry(Path(folder, "gpg"))
                env["SSH_ASKPASS_REQUIRE"] = "never"
            reply = talk(
                [
                    *self._place,
                    *(word for setting in settings for word in ("-c", setting)),
                    *("commit-tree", "-S", "-F", os.path.join(folder, "message"), tree),
                    *(word for parent in parents for word in ("-p", parent)),
                ],
                env=env,
                seconds=ATTENDED_SECONDS if attended else UNATTENDED_SECONDS,
                on_terminal=attended,
            )
        if reply.status:
            alone = "" if attended else ", with nobody to ask for a passphrase"
            reason = f"git could not sign the commit{alone}: {one_line(redact(failure_cause(reply.errors)))}"
            raise GateError("sign-failed", reason, self._cure())
        return reply.output.strip()

    def _without_pinentry(self, script: Path) -> list[str]:
        """gpg-agent asks on any terminal or screen that it knows of, and git passes gpg no options."""
        program = self.setting("gpg.openpgp.program") or self.setting("gpg.program") or "gpg"
        if self.format != "openpgp" or Path(program).stem not in ("gpg", "gpg2"):
            return []
        line = f'exec {shlex.quote(os.path.expanduser(program))} --batch --pinentry-mode error "$@"'
        script.write_bytes(os.fsencode(f"#!/bin/sh\n{line}\n"))
        script.chmod(0o700)
        return [f"gpg.openpgp.program={script}"]

    def _cure(self) -> str:
        key = self.setting("--type=path", "user.signingKey")
        if self.format == "ssh" and not (key or self.setting("gpg.ssh.defaultKeyCommand")):
            return Advice("Name your key in the checkout:", Shell("git config user.signingKey PATH"))
        if self.format == "ssh":
            file = os.path.normpath(os.path.join(self._place[1], (key or "").removesuffix(".pub")))
            unlock = f"ssh-add {shell_word(file)}" if os.path.isfile(file) else "ssh-add"
        else:
            unlock = "echo | gpg --clearsign" + (f" --local-user {shell_word(key)}" if key else "")
        return Advice("See that `git commit -S` works in your checkout. To unlock the key:", Shell(unlock))


def _has_terminal() -> bool:
    """After `merge &` the terminal is someone else's, and a prompt would stop the whole command."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # the input is no terminal of ours
        return False


def signed_commit(
    gate: Gate, tree: str, parents: list[str], message: str, env: dict[str, str], progress: Progress
) -> str:
    signer, attended = Signer(source_checkout(gate), gate.layout.repo), _has_terminal()
    if attended:
        progress.say("Signing the commit.")  # which also takes the spinner off the line of a prompt
    return signer.sign(tree, parents, message, env, attended=attended)
