"""Conveniences for the checkout that a command is run from. Only its remote-tracking refs are written."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gatekeeper.cli import output
from gatekeeper.cli.locate import checkout_git, remote_for
from gatekeeper.core.text import from_git
from gatekeeper.policy.names import shell_word, ticket_name

if TYPE_CHECKING:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.revisions import Revision


def fetch_revision(gate: Gate, revision: Revision) -> str | None:
    """Make the revision available here as `gate/T-1`, and return that name. None outside such a checkout."""
    remote = remote_for(gate.layout.repo)
    if remote is None:
        return None
    name = f"{remote}/{ticket_name(revision.ticket)}"
    quiet = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
    fetched = checkout_git("fetch", *quiet, "--", remote, f"+{revision.ref}:refs/remotes/{name}")
    if fetched.returncode:
        cause = from_git(fetched.stderr).strip()
        gate.log.warning("fetch-failed", ref=revision.ref, message=cause)
        output.warn(f"The revision is in the gate, but could not be fetched into this checkout: {cause}")
        return None
    return name


def pull_command(gate: Gate, branch: str) -> str:
    return f"git pull {shell_word(remote_for(gate.layout.repo) or gate.layout.repo)} {shell_word(branch)}"
