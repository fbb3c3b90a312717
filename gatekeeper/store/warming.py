"""Asking for the job that warms a branch's caches: once for each tip, and again when a check misses them."""

from __future__ import annotations

from gatekeeper.core.config import Config
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.lean import sha256, to_json
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import PLANS, plans_ticket

_ASKED = "warmed "  # in `meta`, with a branch: the tip and settings for which a job was last added


def cache_settings(config: Config) -> str:
    """A digest of all that caches depend on but the tree. Empty if no check has one."""
    cached = [[name, config.check_definition(name)] for name, check in config.checks.items() if check.cache]
    return sha256(to_json(cached).encode())[:16] if cached else ""


def queue_warming(gate: Gate) -> None:
    """Every command and job ends with this, so it starts no git."""
    try:
        config = gate.config
        if not (settings := cache_settings(config)) or config.workers.takes("check"):  # each warms its own
            return
        tips = {branch: gate.git.read_ref(HEADS + branch) for branch in config.protected}
    except GateError:  # the commands that need gate.toml or the branch report this
        return
    in_use = "SELECT 1 FROM tickets WHERE state = 'open' AND branch = ?"
    for branch, tip in tips.items():
        if not tip or get_meta(gate.db.conn, _ASKED + branch) == f"{tip} {settings}":
            continue
        if branch == config.protected[0] or gate.db.execute(in_use, [branch]).fetchone():
            with gate.transaction():
                if not any(job.state == jobs.WAITING for job in _jobs(gate, branch)):
                    _add_job(gate, branch)
                set_meta(gate.db.conn, _ASKED + branch, f"{tip} {settings}")


def ask_for_warming(gate: Gate, branch: str) -> str:
    """For a check that found no cache. Returns why there is none."""
    with gate.transaction():
        last = _last_job(gate, branch)
        if last and last.error:  # it would only fail again, until the branch or the settings change
            return f"{last.error.message} Next: {last.error.next_step}"
        if not (last and last.unfinished):
            set_meta(gate.db.conn, _ASKED + branch, None)
    return f"It is warmed on {branch}, in the background."


def warming_failures(gate: Gate) -> dict[str, Problem]:
    """By branch. Nothing else would tell of one: checks go on, only more slowly."""
    config = gate.config
    last = {branch: _last_job(gate, branch) for branch in config.protected if cache_settings(config)}
    return {branch: job.error for branch, job in last.items() if job and job.error}


def retry_warming(gate: Gate) -> list[str]:
    """Returns the branches on which it had failed."""
    with gate.transaction():
        failed = list(warming_failures(gate))
        for branch in failed:
            _add_job(gate, branch)
    return failed


def _add_job(gate: Gate, branch: str) -> None:
    jobs.add_job(gate, plans_ticket(gate).id, jobs.WARM, {"branch": branch}, actor="gatekeeper")


def _last_job(gate: Gate, branch: str) -> jobs.Job | None:
    query = (
        "SELECT max(id) FROM jobs WHERE ticket = ? AND kind = ? AND json_extract(arguments, '$.branch') = ?"
    )
    (number,) = gate.db.execute(query, [PLANS, jobs.WARM, branch]).fetchone()
    return jobs.get_job(gate, number) if number else None


def _jobs(gate: Gate, branch: str) -> list[jobs.Job]:
    unfinished = jobs.unfinished_jobs(gate, PLANS)
    return [job for job in unfinished if job.kind == jobs.WARM and job.arguments["branch"] == branch]
