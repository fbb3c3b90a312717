"""What follows when a branch moves: held fix rounds go on, and conflicts go to their tickets' agents."""

from __future__ import annotations

from gatekeeper.core.config import Config
from gatekeeper.core.history import History
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import GateError
from gatekeeper.repo.candidates import checked_on
from gatekeeper.store import jobs
from gatekeeper.store.checks import get_attempt, verdict_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.held_rounds import HeldRound, held_rounds, release_round
from gatekeeper.store.revisions import Revision, newest_open_revisions, revision_paths, save_replays
from gatekeeper.store.runs import get_run


def follow_branches(gate: Gate) -> None:
    """Adds the jobs. It compares rows with the tips, so it misses no move, and needs no git while there is none."""
    held = held_rounds(gate)
    followed = dict(gate.db.execute("SELECT branch, tip FROM followed_tips").fetchall())
    try:
        config = gate.config
    except GateError:  # the commands that need gate.toml report this, and nothing is marked as followed
        return
    for each in held:
        if _may_go_on(gate, config, each):
            with gate.transaction():
                if release_round(gate, each.revision):
                    _queue_rounds(gate, each.ticket, "check")
    if not config.runner.resolve_conflicts:
        if followed:
            with gate.transaction():
                gate.db.execute("DELETE FROM followed_tips")
        return
    for branch in config.protected:
        try:
            if (tip := gate.git.read_ref(HEADS + branch)) and tip != followed.get(branch):
                _follow(gate, branch, followed.get(branch), tip)
        except GateError as error:  # it is tried again, and `status` shows the conflicts meanwhile
            gate.log.failure("branch-not-followed", error, branch=branch)


def _may_go_on(gate: Gate, config: Config, held: HeldRound) -> bool:
    failure = get_attempt(gate, held.attempt)
    if config.rules().required_checks.get(failure.name) != failure.definition:
        return True
    newest = verdict_on(gate, failure.tree, failure.name, failure.definition) or failure
    return newest.passed or gate.git.read_ref(HEADS + held.branch) != held.tip


def _follow(gate: Gate, branch: str, old: str | None, tip: str) -> None:
    gate.settle()
    history = History(gate.git, gate.db.conn)
    changed = _names(set(history.changed_paths(old, tip))) if old else None

    def conflicts(revision: Revision) -> bool:
        if changed is not None and changed.isdisjoint(_names(revision_paths(gate, revision))):
            return False
        if checked_on(gate, revision, tip) != tip:  # it stands on tickets that have not landed
            return False
        return not history.replay(revision.base, revision.sha, tip).clean

    found = [each for each in newest_open_revisions(gate, branch) if each.run and conflicts(each)]
    save_replays(gate, history)
    with gate.transaction():
        now = gate.db.execute("SELECT tip FROM followed_tips WHERE branch = ?", [branch]).fetchone()
        if (now and now[0]) == old:  # else another process was quicker
            gate.db.execute("INSERT OR REPLACE INTO followed_tips VALUES (?, ?)", [branch, tip])
            for revision in reversed(found):
                _queue_rounds(gate, revision.ticket, "conflict")


def _names(paths: set[bytes]) -> set[bytes]:
    """With their folders: a file also conflicts with a folder of its name, and with its folder's rename."""
    return {path.rsplit(b"/", cut)[0] for path in paths for cut in range(path.count(b"/") + 1)}


def _queue_rounds(gate: Gate, ticket: int, reason: str) -> None:
    """In the name of whoever asked for the work, so that landing something makes nobody its co-author."""
    (run,) = gate.db.execute(
        "SELECT max(id) FROM runs WHERE ticket = ? AND role = 'work'", [ticket]
    ).fetchone()
    arguments = {"rounds": reason, "after_runs": True}
    jobs.add_job_once(gate, ticket, jobs.CHECK, arguments, actor=get_run(gate, run).actor)
