"""Checks as plain data, for --json, `ticket show` and the workbench."""

from __future__ import annotations

import os
from pathlib import Path

from gatekeeper.checks.results import is_flaky
from gatekeeper.core.footprints import skipped_checks
from gatekeeper.core.history import History
from gatekeeper.core.view import View
from gatekeeper.repo.candidates import checked_on
from gatekeeper.store import checks as store
from gatekeeper.store.checks import Attempt
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landing_of
from gatekeeper.store.probes import KINDS, NOT_APPLICABLE, Probe, is_queued, list_probes, probe_log_path
from gatekeeper.store.reviews import list_waivers
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket

MISSING, SKIPPED = "missing", "skipped"
PENDING, NOT_RUN = "pending", "not-run"  # of a probe that has no outcome


def checks_view(gate: Gate, ticket: Ticket, trees: tuple[str, str] | None = None) -> list[CheckView]:
    """Each configured check on the ticket's candidate, or on what landed. `trees` is that tree and its base."""
    config = gate.config
    if not config.checks:
        return []
    store.settle_attempts(gate)
    trees = trees or _trees(gate, ticket)
    skipped = skipped_checks(History(gate.git, gate.db.conn), config.rules(), trees[1], trees[0])
    return [CheckView(gate, ticket, name, *trees, skipped=name in skipped) for name in config.checks]


class CheckView(View):
    # `check_results` adds these.
    last: str
    log: str | None
    output: str

    def __init__(self, gate: Gate, ticket: Ticket, name: str, tree: str, base: str, *, skipped: bool) -> None:
        config, own = gate.config, store.attempts_of(gate, ticket.id)
        waivers = {each["name"]: each for each in list_waivers(gate, ticket.id) if each["tree"] == tree}
        check, definition = config.checks[name], config.check_definition(name)
        if ticket.state == "merged":  # it landed under the definition of its day
            ran = [each.definition for each in own if (each.name, each.tree) == (name, tree)]
            definition = ran[-1] if ran else definition
        attempts, on_base = (store.attempts_on(gate, each, name, definition) for each in (tree, base))
        # What landed became the branch, and may have failed since as another ticket's base.
        while ticket.state == "merged" and attempts and not (attempts[-1].passed or attempts[-1] in own):
            attempts.pop()
        earlier = [each for each in own if each.name == name and each not in attempts and each not in on_base]
        self.name = name
        self.run = check.run
        self.required = check.required and not skipped
        self.skipped = skipped  # the change touches none of its paths
        self.tree = tree or None
        self.status = attempts[-1].status if attempts else SKIPPED if skipped else MISSING
        self.flaky = is_flaky(attempts)
        self.waiver = waivers.get(name)
        self.base = AttemptView(gate, on_base[-1]) if on_base else None
        self.attempts = [AttemptView(gate, each) for each in attempts]
        self.earlier = [AttemptView(gate, each) for each in earlier]
        self.probes = _probes(gate, ticket, self)


class AttemptView(View):
    def __init__(self, gate: Gate, attempt: Attempt) -> None:
        self.id = attempt.id
        self.name = attempt.name
        self.status = attempt.status
        self.tree = attempt.tree
        self.exit_status = attempt.exit_status
        self.reason = attempt.reason
        self.confined = attempt.confined
        self.worker = attempt.worker
        self.actor = attempt.actor
        self.started_at = attempt.started_at
        self.seconds = attempt.seconds
        self.next = attempt.next_step
        self.log = str(store.log_path(gate, attempt.id))


class ProbeView(View):
    def __init__(self, gate: Gate, probe: Probe) -> None:
        self.kind = probe.kind
        self.outcome = probe.outcome
        self.message = probe.message
        self.id = probe.run
        self.log = str(probe_log_path(gate, probe.run)) if probe.run else None


def _probes(gate: Gate, ticket: Ticket, check: CheckView) -> list[ProbeView]:
    """Both, ended or not, if the check is to be probed."""
    if not gate.config.checks[check.name].probe or (revision := newest_revision(gate, ticket.id)) is None:
        return []
    ended = {probe.kind: probe for probe in list_probes(gate, revision) if probe.name == check.name}
    if check.skipped:
        outcome, state = NOT_APPLICABLE, "were not probed: the check does not apply."
    elif ticket.state != "open":
        outcome, state = NOT_RUN, f"were not probed before the ticket was {ticket.state}."
    elif is_queued(gate, revision, check.name):
        outcome, state = PENDING, "are being probed in the background."
    elif check.status == store.PASSED:
        outcome, state = NOT_RUN, "have not been probed. Running the checks starts that."
    else:
        outcome, state = NOT_RUN, "are probed once the check has passed."
    waiting = {
        kind: Probe(check.name, kind, "", outcome, f"The {kind.replace('-', ' ')} {state}") for kind in KINDS
    }
    return [ProbeView(gate, probe) for probe in (waiting | ended).values()]


def log_tail(gate: Gate, attempt: int, most_bytes: int = 6000) -> str:
    """The end of an attempt's log, where test runners say what failed."""
    return file_tail(store.log_path(gate, attempt), most_bytes)


def file_tail(path: Path, most_bytes: int) -> str:
    try:
        with open(path, "rb") as log:
            log.seek(max(os.fstat(log.fileno()).st_size - most_bytes, 0))
            return log.read(most_bytes).decode("utf-8", "backslashreplace")
    except FileNotFoundError:  # it has not begun to write
        return ""


def _trees(gate: Gate, ticket: Ticket) -> tuple[str, str]:
    """The first is empty when there is no revision, or it conflicts."""
    if landing := landing_of(gate, ticket.id):
        return gate.git.tree_of(landing.new), gate.git.tree_of(landing.old)
    if (revision := newest_revision(gate, ticket.id)) is None:
        return "", ""
    tip = checked_on(gate, revision, gate.tip(ticket.branch))
    candidate = History(gate.git, gate.db.conn).merge(revision.base, revision.sha, tip)
    return candidate.tree if candidate.clean else "", gate.git.tree_of(tip)
