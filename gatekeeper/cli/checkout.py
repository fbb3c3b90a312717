"""Conveniences for the checkout that a command is run from. Only refs for the gate's tickets are written."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gatekeeper.cli import output
from gatekeeper.cli.locate import checkout_git, remote_for
from gatekeeper.core.user_git import attempt_user_git
from gatekeeper.policy.names import HEADS, shell_word, ticket_name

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
    ref = f"refs/gatekeeper/fetched/{name}"
    status, _, errors = attempt_user_git(
        "fetch", *quiet, "--no-prune", "--", remote, f"+{revision.ref}:{ref}"
    )
    if not status:  # the gate has no such branch, and only a symbolic ref outlasts `git fetch --prune`
        status, _, errors = attempt_user_git("symbolic-ref", f"refs/remotes/{name}", ref)
    if status:
        cause = errors.strip()
        gate.log.warning("fetch-failed", ref=revision.ref, message=cause)
        output.warn(f"The revision is in the gate, but could not be fetched into this checkout: {cause}")
        return None
    return name


def pull_command(gate: Gate, branch: str) -> str:
    """How to bring this checkout's copy of the branch in step. A plain pull fails once the two have parted."""
    name = remote_for(gate.layout.repo)
    remote, local = shell_word(name or gate.layout.repo), shell_word(branch)
    line = checkout_git("rev-list", "--first-parent", "-200", HEADS + branch, "--") if name else ""
    commits, tip = line.split(), gate.tip(branch)
    if not commits:
        return f"git pull {remote} {local}"
    current = checkout_git("symbolic-ref", "--quiet", "HEAD")
    git, switch = "git", ""
    if current not in ("", HEADS + branch):
        if worktree := checkout_git("for-each-ref", "--format=%(worktreepath)", HEADS + branch):
            git = f"git -C {shell_word(worktree)}"
        else:
            switch = f"git switch {local} && "
    if gate.git.commit_of(commits[0]) and gate.git.is_ancestor(commits[0], tip):
        return f"{switch}{git} pull {remote} {local}"
    landed = next((commit for commit in commits if _has_landed(gate, commit, branch)), None)
    if landed and not gate.git.is_ancestor(landed, tip):  # as a squash, so its own commits can go
        return f"{git} fetch {remote} {local} && {git} rebase --onto FETCH_HEAD {landed[:12]} {local}"
    return f"{switch}{git} pull --no-rebase {remote} {local}"


def _has_landed(gate: Gate, commit: str, branch: str) -> bool:
    """Whether all that this commit brings has landed. Its ticket may have landed with less than it holds."""
    from gatekeeper.core.history import History
    from gatekeeper.review.carry import replays_to
    from gatekeeper.store.landings import landing_of
    from gatekeeper.store.revisions import revisions_of_commit

    for revision in revisions_of_commit(gate, commit):
        landing = landing_of(gate, revision.ticket)
        if landing and landing.branch == branch and (base := gate.git.merge_base(commit, landing.new)):
            history = History(gate.git, gate.db.conn)
            if replays_to(history, base, commit, landing.new, landing.new):
                return True
    return False
