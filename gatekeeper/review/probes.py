"""A revision's probes: asking for them once its check has passed, and carrying them out as a job."""

from __future__ import annotations

from gatekeeper.core.history import History
from gatekeeper.core.progress import Progress
from gatekeeper.repo.candidates import candidate_commit
from gatekeeper.review.carry import same_change
from gatekeeper.review.readiness import assess
from gatekeeper.store import jobs
from gatekeeper.store.checks import COULD_NOT_RUN, verdict_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.probes import KINDS, is_queued, list_probes, save_probe
from gatekeeper.store.revisions import Revision, get_revision
from gatekeeper.store.tickets import Ticket, get_ticket


def queue_probes(gate: Gate, ticket: Ticket) -> None:
    """For each check that wants them, has passed, and has not been probed on this revision."""
    config = gate.config
    if not (names := [name for name, check in config.checks.items() if check.probe]):
        return
    readiness = assess(gate, ticket)
    revision, evidence = readiness.revision, readiness.evidence
    if revision is None or evidence is None or not evidence.candidate.clean or not _is_wanted(gate, revision):
        return
    _carry_probes(gate, revision)
    for name in set(names) - evidence.skipped_checks:
        result = verdict_on(gate, evidence.candidate.tree, name, config.check_definition(name))
        if result and result.passed and _to_do(gate, revision, name):
            commit = candidate_commit(gate, ticket, revision)
            if gate.git.tree_of(commit) != result.tree:  # the branch has just moved
                commit = result.sha
            with gate.transaction():
                if not is_queued(gate, revision, name):
                    arguments = {"revision": revision.number, "name": name, "commit": commit}
                    jobs.add_job(gate, ticket.id, jobs.PROBE, arguments)


def run_probes(gate: Gate, job: jobs.Job, ticket: Ticket, progress: Progress) -> None:
    """It gives up as soon as the ticket lands, is closed or has a newer revision."""
    from gatekeeper.checks.probing import Prober
    from gatekeeper.checks.run import Stopped

    revision, name = get_revision(gate, ticket.id, job.arguments["revision"]), job.arguments["name"]
    if name not in gate.config.checks or not gate.config.checks[name].probe or not _is_wanted(gate, revision):
        return
    prober = Prober(gate, ticket, job.arguments["commit"], name, lambda: not _is_wanted(gate, revision))
    for kind in _to_do(gate, revision, name):
        progress.doing(f"Probing check {name} with the {kind.replace('-', ' ')}.")
        try:
            probe = prober.probe(kind)
        except Stopped:
            return gate.log.info("probe.stopped", ticket=ticket.name, check=name)
        with gate.transaction():
            jobs.update_job(gate, job)
            save_probe(gate, revision, probe)
        gate.log.info("probe.finished", ticket=ticket.name, check=name, kind=kind, outcome=probe.outcome)


def _carry_probes(gate: Gate, revision: Revision) -> None:
    """From the revision before, if that makes the very same change."""
    if revision.number == 1 or list_probes(gate, revision):
        return
    before = get_revision(gate, revision.ticket, revision.number - 1)
    probes = list_probes(gate, before)
    if probes and same_change(History(gate.git, gate.db.conn), before, revision.base, revision.sha):
        with gate.transaction():
            for probe in probes:
                save_probe(gate, revision, probe)


def _is_wanted(gate: Gate, revision: Revision) -> bool:
    return (
        get_ticket(gate, revision.ticket).state == "open" and get_revision(gate, revision.ticket) == revision
    )


def _to_do(gate: Gate, revision: Revision, name: str) -> list[str]:
    definition = gate.config.check_definition(name)
    done = {
        probe.kind
        for probe in list_probes(gate, revision)
        if (probe.name, probe.definition) == (name, definition) and probe.outcome != COULD_NOT_RUN
    }
    return [kind for kind in KINDS if kind not in done]
