"""What a sandbox sees in the gate's place: its branches to fetch, a plain answer to a push, and its command."""

from __future__ import annotations

import os
from pathlib import Path

from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.core.resources import PACKAGE, template
from gatekeeper.sandbox.home import config_value
from gatekeeper.sandbox.untrusted import write_plain

_FETCHED = "refs/remotes/origin/"


def refresh_stand_in(folder: Path, git: ShieldedGit, branch: str) -> None:
    """A repository of refs alone. It borrows the objects that the clone has just fetched."""
    listing = git.text("for-each-ref", "--format=%(objectname) %(refname)", _FETCHED, "refs/tags/")
    lines = [line for line in listing.split("\n") if line and not line.endswith(_FETCHED + "HEAD")]
    refs = "".join(line.replace(_FETCHED, "refs/heads/", 1) + "\n" for line in lines)
    (folder / "origin.git" / "refs").mkdir(parents=True, exist_ok=True)
    write_plain(folder, "origin.git/HEAD", os.fsencode(f"ref: refs/heads/{branch}\n"))
    write_plain(folder, "origin.git/objects/info/alternates", os.fsencode(git.git_dir / "objects") + b"\n")
    write_plain(folder, "origin.git/packed-refs", os.fsencode(refs))
    write_plain(folder, "bin/git-remote-gatekeeper", template("sandbox-push.sh").encode(), 0o755)
    place_command(folder)


def place_command(folder: Path) -> None:
    write_plain(folder, "bin/gatekeeper", template("sandbox-gatekeeper.sh").encode(), 0o755)
    write_plain(folder, "tool_client.py", (PACKAGE / "clones" / "tool_client.py").read_bytes())


def stand_in_config(folder: Path, gate: str) -> str:
    return (
        f"[url {config_value(str(folder / 'origin.git'))}]\ninsteadOf = {config_value(gate)}\n"
        f'[url "gatekeeper::gate"]\npushInsteadOf = {config_value(gate)}\n'
        "[pull]\nrebase = false\n"
    )
