"""Deleting the old snapshots and saved work of finished tickets. Only a person who asks for it starts this."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from gatekeeper.core.text import to_git
from gatekeeper.policy.names import saved_prefix
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import has_unfinished_jobs
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.runs import list_runs
from gatekeeper.store.tickets import Ticket, get_ticket, list_tickets

SNAPSHOTS = ("refs/gatekeeper/runs", "refs/gatekeeper/saved")


@dataclass(frozen=True)
class Snapshot:
    ref: str
    commit: str
    ticket: str
    run: int | None


def old_snapshots(gate: Gate, before: str) -> list[Snapshot]:
    """Made before then, of tickets that have been finished since then. One that is a revision frees nothing."""
    moment = datetime.fromisoformat(before).timestamp()
    listing = gate.git.text(
        "for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix)", *SNAPSHOTS
    )
    rows = (line.split(" ") for line in listing.split("\n") if line)
    old = {ref: commit for ref, commit, made in rows if made and int(made) < moment}
    found = []
    for ticket in sorted(list_tickets(gate), key=lambda ticket: ticket.id):
        if _has_rested(ticket, before):
            runs = {run.ref: run.id for run in list_runs(gate, ticket=ticket.id)}
            revisions = {revision.sha for revision in list_revisions(gate, ticket.id)}
            found += [
                Snapshot(ref, commit, ticket.name, runs.get(ref))
                for ref, commit in old.items()
                if (ref in runs or ref.startswith(saved_prefix(ticket.id))) and commit not in revisions
            ]
    return found


def expire(gate: Gate, snapshots: list[Snapshot], before: str) -> list[Snapshot]:
    """Returns those that went. The row goes first, so that no run ever names a commit that is gone."""
    with gate.transaction():
        due = [each for each in snapshots if _has_rested(get_ticket(gate, each.ticket), before)]
        for each in due:
            gate.db.execute("UPDATE runs SET snapshot = NULL WHERE id = ?", [each.run])
    if due:
        gate.log.info("gc.expired", actor=gate.actor, refs={each.ref: each.commit for each in due})
        deletions = "".join(f"delete {each.ref} {each.commit}\n" for each in due)
        gate.git.run("update-ref", "--stdin", data=to_git(deletions))
    return due


def drop_unused_objects(gate: Gate) -> bool:
    """False while there are jobs, which name commits that no ref does. The hour is for a push that is under way."""
    if has_unfinished_jobs(gate):
        return False
    gate.git.run("gc", "--quiet", "--prune=1.hour.ago")
    return True


def size_of_snapshots(gate: Gate, only: list[Snapshot] | None = None) -> int:
    """What nothing else in the gate needs."""
    refs = [
        line.split(" ")
        for line in gate.git.text("for-each-ref", "--format=%(refname) %(objectname)").split("\n")
        if line
    ]
    chosen = (
        {ref for ref, _ in refs if ref.startswith(SNAPSHOTS)} if only is None else {each.ref for each in only}
    )
    if not chosen:
        return 0
    question = "".join(f"{'' if ref in chosen else '^'}{name}\n" for ref, name in refs)
    return int(gate.git.text("rev-list", "--objects", "--disk-usage", "--stdin", data=question.encode()))


def _has_rested(ticket: Ticket, before: str) -> bool:
    return ticket.state != "open" and ticket.updated_at < before
