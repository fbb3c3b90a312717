"""A ticket's flags and signals under today's settings: found for a new revision, and found again for one that waits."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gatekeeper.core.config_cache import load_rules
from gatekeeper.core.flag_inputs import OFF, flag_inputs, outdated_flags
from gatekeeper.core.history import History
from gatekeeper.core.text import one_line
from gatekeeper.flags.find import find_flags
from gatekeeper.flags.flag import Flag
from gatekeeper.policy.names import ADDED_SIGNALS, FLAGS
from gatekeeper.repo.rebasing import marked_paths
from gatekeeper.store import revisions
from gatekeeper.store.footings import landed_as_stood_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.reports import reports_behind
from gatekeeper.store.revisions import Revision
from gatekeeper.store.run_facts import last_failure, names_used
from gatekeeper.store.sent_comments import is_only_a_repair
from gatekeeper.store.tickets import Ticket, get_ticket

_INHERITED = {"run-failed", "unfinished", *ADDED_SIGNALS}


@dataclass(frozen=True)
class Scan:
    found: list[Flag]  # signals too
    inputs: dict[str, str]  # by the code of each detector that this scan speaks for

    @property
    def flags(self) -> list[Flag]:
        return [flag for flag in self.found if flag.code in FLAGS]

    def store(self, gate: Gate, revision: Revision) -> None:
        revisions.replace_flags(gate, revision, self.inputs, map(dataclasses.asdict, self.found))


def scan_new_ticket(gate: Gate, branch: str, title: str, base: str, commit: str) -> Scan:
    inputs = _inputs(gate, branch, title, ())
    tip = gate.tip(branch)
    found = find_flags(
        gate, base=base, commit=commit, tip=tip, branch=branch, previous_base=None, scope=(), title=title
    )
    return Scan(found, inputs)


def scan_revision(
    gate: Gate, ticket: Ticket, base: str, commit: str, run: int | None, rebases: Revision | None
) -> Scan:
    inputs = _inputs(gate, ticket.branch, ticket.title, ticket.paths)
    if rebases is None:
        found = _find(gate, ticket, base, commit, run, {*_switched_on(inputs), "ignored-work"})
        known = {flag.fingerprint for flag in found}
        earlier = _still_true(gate, ticket, base, commit, run)
        return Scan(found + [flag for flag in earlier if flag.fingerprint not in known], inputs)
    # A rebase is as unfinished as the work that it moves.
    refresh_flags(gate, rebases)
    kept = [Flag(**flag) for flag in revisions.list_findings(gate, rebases, _INHERITED)]
    return Scan(_find(gate, ticket, base, commit, run, _switched_on(inputs) - _INHERITED) + kept, inputs)


def _still_true(gate: Gate, ticket: Ticket, base: str, commit: str, run: int | None) -> list[Flag]:
    """The last revision's signals that no commit shows. An amend or a resolved conflict would otherwise shed them."""
    if (last := revisions.newest_revision(gate, ticket.id)) is None:
        return []
    codes = ["unfinished"] if run is None or is_only_a_repair(gate, run) else []
    if revisions.list_findings(gate, last, ADDED_SIGNALS):
        moved = History(gate.git, gate.db.conn).replay(last.base, last.sha, base)
        if moved.clean and moved.tree == gate.git.tree_of(commit):
            codes += ADDED_SIGNALS
    return [Flag(**flag) for flag in revisions.list_findings(gate, last, codes)]


def refresh_flags(gate: Gate, revision: Revision) -> None:
    """Runs again the detectors whose inputs have changed, which is usually none."""
    load_rules(gate.layout, gate.db.conn, gate.git)
    # The inputs are read first: if they change during the scan, its result is out of date and not mislabelled.
    if inputs := outdated_flags(gate.db.conn, revision.id):
        ticket = get_ticket(gate, revision.ticket)
        flags = _find(gate, ticket, revision.base, revision.sha, revision.run, _switched_on(inputs))
        with gate.transaction():
            Scan(flags, inputs).store(gate, revision)
        gate.log.info("flags-refreshed", ticket=ticket.name, revision=revision.number, codes=list(inputs))


def _inputs(gate: Gate, branch: str, title: str, paths: Sequence[str]) -> dict[str, str]:
    load_rules(gate.layout, gate.db.conn, gate.git)
    return flag_inputs(gate.db.conn, branch=branch, title=title, paths=json.dumps(list(paths)))


def _switched_on(inputs: dict[str, str]) -> set[str]:
    return {code for code, given in inputs.items() if given != OFF}


def _find(
    gate: Gate, ticket: Ticket, base: str, commit: str, run: int | None, codes: Collection[str]
) -> list[Flag]:
    from gatekeeper.clones.ticket_clone import TicketClone
    from gatekeeper.clones.unsaved_files import left_out_of
    from gatekeeper.flags.unfinished import ignored_work, unfinished

    known = list(unfinished(reports_behind(gate, run))) if "unfinished" in codes else []
    if "ignored-work" in codes:
        known += ignored_work(left_out_of(TicketClone(gate, ticket), commit))
    flags = find_flags(
        gate,
        base=base,
        commit=commit,
        tip=gate.tip(ticket.branch),
        branch=ticket.branch,
        previous_base=_first_base(gate, ticket, base),
        scope=ticket.paths,
        title=ticket.title,
        credits=names_used(gate, ticket.id),
        seen=landed_as_stood_on(gate, ticket.id),
        known=known,
        codes=codes,
    )
    return flags + _run_flag(gate, ticket, run, commit) if "run-failed" in codes else flags


def _first_base(gate: Gate, ticket: Ticket, base: str) -> str | None:
    """Where the work began. A later base would let an amend hide that an earlier revision undid something."""
    if ticket.started_from:
        return ticket.started_from
    earlier = revisions.list_revisions(gate, ticket.id)
    return earlier[0].base if earlier and earlier[0].base != base else None


def _run_flag(gate: Gate, ticket: Ticket, run: int | None, commit: str) -> list[Flag]:
    failure = last_failure(gate, ticket.id, succeeding=run)
    if failure is None:
        return []
    as_it_left_it = (
        run and failure.snapshot and gate.git.tree_of(failure.snapshot) == gate.git.tree_of(commit)
    )
    if failure.answered and not as_it_left_it:
        return []
    reason = f"Run R-{failure.run} ended as '{failure.outcome}', so this work may be unfinished."
    return [Flag(code="run-failed", path=None, line=None, reason=reason, fingerprint=f"R-{failure.run}")]


def markers_left(gate: Gate, revision: Revision) -> list[str]:
    """The files in which the revision itself, not just one of its commits, still has a flagged marker."""
    paths = {
        flag["path"] for flag in revisions.list_flags(gate, revision) if flag["code"] == "conflict-markers"
    }
    return [one_line(path) for path in marked_paths(gate, revision.sha, sorted(filter(None, paths)))]
