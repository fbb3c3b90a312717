"""Where a checkout's gate lives, and the remote that leads to it."""

from __future__ import annotations

import itertools
import os
import sys

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.lean import sha256
from gatekeeper.install.formats import is_git_dir
from gatekeeper.install.source import REMOTE, Source, is_url
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import GateError, Problem

_FETCH = f"+refs/heads/*:refs/remotes/{REMOTE}/*"


def data_directory() -> str:
    chosen = os.environ.get("XDG_DATA_HOME", "")
    if not os.path.isabs(chosen):
        usual = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}
        chosen = os.path.expanduser(usual.get(sys.platform, "~/.local/share"))
    return os.path.join(chosen, "gatekeeper")


def default_gate(source: Source) -> str:
    """The gate that the source's remote names, else a place of its own under the data directory."""
    if url := _remote(source):
        return _existing_gate(source, url)
    # All worktrees of a project share one gate. Projects that share only a folder name do not.
    identity = source.git_dir if os.path.isdir(source.label) else source.label
    name = os.path.basename(identity.rstrip("/").removesuffix("/.git")).removesuffix(".git")
    name = "".join(char if char.isalnum() or char in "._" else "-" for char in name)[:40].strip(".-")
    places = (
        os.path.join(
            data_directory(), "gates", f"{name or 'gate'}-{sha256(os.fsencode(f'{identity}{n}'))[:8]}.git"
        )
        for n in itertools.count()
    )
    return next(place for place in places if not is_git_dir(place) or shares_history(Git(place), source))


def shares_history(gate: Git, source: Source) -> bool:
    """False when the gate guards another project, such as one that used to be in the same folder."""
    roots = gate.text("rev-list", "--max-parents=0", "--branches").split()
    return not roots or any(source.git.commit_of(root) for root in roots)


def add_remote(source: Source, layout: Layout) -> Problem | None:
    """A remote that leads somewhere else is left alone."""
    url = _remote(source)
    if url and url != layout.repo and (is_url(url) or os.path.exists(url)):
        reason = f"The remote {REMOTE} of {source.label} leads to {url}, and was left so."
        step = f"git -C {shell_word(source.label)} remote set-url {REMOTE} {shell_word(layout.repo)}"
        return Problem("remote-taken", reason, step)
    for key, value in ((f"remote.{REMOTE}.fetch", _FETCH), (f"remote.{REMOTE}.url", layout.repo)):
        if not source.git.ask("config", key) or (value == layout.repo and url != layout.repo):
            Git(source.git_dir).run("config", "--replace-all", key, value)
    return None


def _remote(source: Source) -> str | None:
    url = source.git.ask("config", f"remote.{REMOTE}.url") if source.checkout else None
    if url is None or (is_url(url) and not url.startswith("file://")):
        return url
    return os.path.realpath(os.path.join(source.label, os.path.expanduser(url.removeprefix("file://"))))


def _existing_gate(source: Source, url: str) -> str:
    if os.path.isdir(Layout(url).state) and is_git_dir(url):
        return url
    if not is_url(url) and not os.path.exists(url):
        raise GateError(
            "gate-missing",
            f"The remote {REMOTE} leads to {url}, which is gone.",
            "If the gate was moved, run: gatekeeper install NEW_PATH. To start again, first run: "
            f"git remote remove {REMOTE}",
        )
    reason = f"{source.label} already has a remote named {REMOTE}, and {url} is not a gate on this machine."
    step = f"Give it another name, then install again: git remote rename {REMOTE} {REMOTE}-old"
    raise GateError("remote-taken", reason, step)
