"""Bringing the clones beside a gate in step with it. One that holds any work is only reported."""

from __future__ import annotations

import os
from pathlib import Path

from gatekeeper.clones import lfs
from gatekeeper.clones.settings import read_settings
from gatekeeper.clones.shielded import ShieldedGit, shielded
from gatekeeper.clones.snapshots import side_commits, survey
from gatekeeper.clones.workspace import has_unsubmitted_work, reset_clone
from gatekeeper.core.text import to_git
from gatekeeper.policy.names import HEADS, shell_word
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.review.submit import require_idle
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, list_tickets


def bring_clones_in_step(gate: Gate, branch: str) -> list[Problem]:
    folder = Path(gate.layout.clones)
    if not folder.is_dir() or not gate.git.read_ref(HEADS + branch):
        return []
    tickets = {ticket.name: ticket for ticket in list_tickets(gate)}
    notes = []
    for clone in sorted(folder.iterdir()):
        if clone.name.startswith(".") or not os.path.lexists(clone / ".git"):
            continue
        try:
            if clone.name in tickets:
                notes += _ticket_clone(gate, tickets[clone.name])
            else:
                with shielded(clone, gate.config.sandbox, gate.layout) as git:
                    notes += _earlier_clone(gate, git, branch)
        except GateError as error:  # one damaged clone is no reason to fail an install
            notes.append(error)
    return notes


def _ticket_clone(gate: Gate, ticket: Ticket) -> list[Problem]:
    if ticket.state != "open" or ticket.started_from == (tip := gate.tip(ticket.branch)):
        return []
    require_idle(gate, ticket)
    if newest_revision(gate, ticket.id) or has_unsubmitted_work(gate, ticket):
        message = f"{ticket.name} is behind {ticket.branch} and holds work, so its clone was left as it is."
        return [Problem("clone-has-work", message, Command("ticket update", ticket.name))]
    reset_clone(gate, ticket, tip)
    return [Problem("clone-updated", f"{ticket.name} held no work, and is now in step with {ticket.branch}.")]


def _earlier_clone(gate: Gate, git: ShieldedGit, default: str) -> list[Problem]:
    """A clone that belongs to no ticket, such as one made before the repository was seeded."""
    origin = dict(read_settings(to_git(git.read("config")))).get("remote.origin.url", "")
    if os.path.realpath(git.work / origin.removeprefix("file://")).removesuffix("/.git") != gate.layout.repo:
        return [Problem("clone-left", f"{git.work} was left as it is: its origin is not this gate.")]
    head = git.read("HEAD").strip().removeprefix("ref: ")
    branch = head.removeprefix(HEADS) if head.startswith(HEADS) and gate.git.read_ref(head) else default
    tip, work = gate.tip(branch), survey(git)
    if work.head == tip:
        return []
    commits = filter(None, (work.head, *side_commits(git)))
    if (
        not work.is_clean
        or work.nested
        or work.changed_submodules
        or not all(_has(gate, sha) for sha in commits)
    ):
        message = f"{git.work} holds work that the gate lacks, so it was left as it is."
        return [Problem("clone-has-work", message, f"git -C {shell_word(str(git.work))} status")]
    git.fetch(gate.layout.repo, f"+{HEADS}*:refs/remotes/origin/*")
    lfs.supply(gate.layout.repo, [tip], git.work)
    git.run(
        "checkout", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules", "-B", branch, tip, "--"
    )
    return [Problem("clone-updated", f"{git.work} held no work, and is now at the tip of {branch}.")]


def _has(gate: Gate, commit: str) -> bool:
    return bool(gate.git.commit_of(commit)) and not gate.git.text("rev-list", "-1", commit, "--not", "--all")
