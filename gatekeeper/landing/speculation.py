"""Waiting for a turn to land, and meanwhile checking the ticket on top of those ahead of it.

Nothing here decides anything. Results are stored by tree, so when those ahead land as forecast, the ticket's
turn finds its checks done. When they do not, the results are about a tree that never was, and belong to no ticket.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from gatekeeper.checks.run import run_checks
from gatekeeper.core.evidence import active_run, load_evidence
from gatekeeper.core.history import History
from gatekeeper.core.progress import Progress
from gatekeeper.policy.evidence import MERGE, SQUASH
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.policy.verdict import judge
from gatekeeper.review.checking import checks_to_run
from gatekeeper.review.readiness import Readiness
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job
from gatekeeper.store.landing_line import (
    BLOCKED,
    CHECKING,
    LEFT,
    PASSED,
    Entry,
    Forecast,
    landing_lines,
    set_forecast,
    void_stopped_attempts,
)
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, get_ticket

POLL_SECONDS = 0.03


class LinePaused(Exception):
    """The queue holds back a landing ahead of this one, which need not wait for it in a process."""


class Turn:
    """One running `merge` job's place in its branch's line."""

    def __init__(
        self, gate: Gate, job: Job, ticket: Ticket, progress: Progress, interrupted: Callable[[], bool]
    ) -> None:
        self._gate, self._job, self._ticket, self._progress = gate, job, ticket, progress
        self._interrupted = interrupted
        self.is_automatic = bool(job.arguments.get("when_ready"))
        self._history = History(gate.git, gate.db.conn)
        self._ahead: list[Entry] = []
        self._in_line = True
        self._forecast = Forecast(BLOCKED)
        self._base = ""  # the commit beneath the forecast
        self._names: list[str] = []  # the checks that the forecast still needs
        self._tried: set[str] = set()  # trees
        self._rows_seen: object = None
        self._facts_seen: object = None

    def wait(self) -> None:
        """Until no landing is ahead of this one."""
        while True:
            self.confirm()
            self._look(forecast_if_first=False)
            if not self._ahead:
                return
            if any(entry.paused for entry in self._ahead):
                raise LinePaused
            if self._names and self._forecast.onto == self._expected()[1]:
                self._check()
            else:
                time.sleep(POLL_SECONDS)

    def watch(self) -> bool:
        """For the check in its own turn, which only Ctrl-C stops. Once it cannot land, nobody waits for that."""
        self._look()
        if self._in_line and not self._ahead and self._forecast.state == BLOCKED and self._forecast.onto:
            self.leave()
        return self._interrupted()

    def confirm(self) -> None:
        """That this landing is still wanted."""
        now = jobs.get_job(self._gate, self._job.id)
        if self._interrupted() or (now.state, now.lease) != (jobs.RUNNING, self._job.lease):
            reason = f"{self._ticket.name} was taken out of the merge queue."
            raise GateError("landing-withdrawn", reason, Command("merge", self._ticket.name))

    def leave(self) -> None:
        self._in_line, self._ahead = False, []
        set_forecast(self._gate, self._job.id, self._job.lease, Forecast(LEFT))

    def _check(self) -> None:
        ticket, begun, names = self._ticket, self._forecast, self._names

        def is_useless() -> bool:
            # A tree on the tip is the ticket's own candidate, so its result is worth having anyway.
            return self.watch() or (self._forecast.tree != begun.tree and self._tip_tree() != begun.onto)

        beneath = ticket.branch if begun.on_top_of is None else ticket_name(begun.on_top_of)
        self._progress.doing(f"{ticket.name}: checking on top of {beneath}")
        run_checks(self._gate, None, begun.sha, names, should_stop=is_useless, branch=ticket.branch)
        void_stopped_attempts(self._gate, begun.sha)
        self._progress.doing(f"{ticket.name}: waiting for its turn on {ticket.branch}")
        if self._forecast.tree == begun.tree:
            self._tried.add(begun.tree)
        self._rows_seen = self._facts_seen = None

    def _look(self, forecast_if_first: bool = True) -> None:
        """Cheap unless something has changed."""
        gate, branch = self._gate, self._ticket.branch
        if not self._in_line:
            return
        written = gate.db.execute("PRAGMA data_version").fetchone(), gate.db.conn.total_changes
        rows = written, gate.git.read_ref(f"refs/heads/{branch}"), gate.config, forecast_if_first
        if rows == self._rows_seen:
            return
        self._rows_seen = rows
        line = landing_lines(gate).get(branch, [])
        place = next((index for index, entry in enumerate(line) if entry.job == self._job.id), None)
        if place is None:
            self._in_line, self._ahead, self._forecast = False, [], Forecast(LEFT)
            return
        # A person's own command works also while the queue is paused.
        self._ahead = [entry for entry in line[:place] if not (entry.paused and self._job.owner)]
        is_near = len(self._ahead) < gate.config.parallel_landings
        if (self._ahead or forecast_if_first) and is_near and gate.config.rules().required_checks:
            self._revise()
        else:
            self._names = []

    def _tip_tree(self) -> str:
        return self._history.tree_of(self._gate.tip(self._ticket.branch))

    def _expected(self) -> tuple[str, str, dict[int, int]]:
        """The commit and tree that those ahead will leave, and their revisions. Empty while they disagree."""
        commit = self._gate.tip(self._ticket.branch)  # read after the line: one that has left it is in this
        tree, landing = self._history.tree_of(commit), dict[int, int]()
        for entry in self._ahead:
            forecast = entry.forecast
            if forecast and not landing and forecast.tree == tree:
                continue  # it has just landed
            if forecast is None or forecast.onto != tree:
                return "", "", {}
            if forecast.state != BLOCKED and forecast.revision:
                commit, tree, landing[entry.ticket] = forecast.sha, forecast.tree, forecast.revision
        return commit, tree, landing

    def _revise(self) -> None:
        gate, number = self._gate, self._ticket.id
        commit, tree, landing = self._expected()
        if not commit:
            return
        is_open = get_ticket(gate, number).state == "open"
        decisions = gate.db.execute("SELECT max(id) FROM ledger").fetchone()
        facts = tree, landing, is_open, decisions, active_run(gate.db.conn, number)
        if facts == self._facts_seen:
            return
        self._facts_seen = facts
        if tree != self._forecast.onto:  # otherwise git's answers about the earlier commit still hold
            self._base = commit
        forecast = Forecast(BLOCKED, tree, next(reversed(landing), None))
        self._names = []
        try:
            forecast = self._foresee(forecast, landing) if is_open else forecast
        except GateError as error:  # its own turn reports this, and those behind go on without it
            gate.log.failure("merge-not-foreseen", error, ticket=self._ticket.name)
        if forecast != self._forecast:
            self._forecast = forecast
            set_forecast(gate, self._job.id, self._job.lease, forecast)

    def _foresee(self, blocked: Forecast, landing: dict[int, int]) -> Forecast:
        """The verdict that hooks would give if one push landed those ahead and then this ticket."""
        gate, rules = self._gate, self._gate.config.rules()
        if rules.follows_upstream or (revision := newest_revision(gate, self._ticket.id)) is None:
            return blocked
        evidence = load_evidence(
            self._history, rules, revision.id, tip=self._base, how=SQUASH, landed_in_push=landing
        )
        readiness, tree = Readiness(judge(evidence, rules), (), revision, evidence), evidence.candidate.tree
        if not readiness.codes <= {"check-missing", "check-failed"}:
            return blocked
        # In its own turn, a check that could not run earlier is tried once more.
        self._names = [] if tree in self._tried and self._ahead else checks_to_run(gate, readiness)
        sha = self._forecast.sha
        if (tree, blocked.onto) != (self._forecast.tree, self._forecast.onto):
            self._history.merge(revision.base, revision.sha, self._base)  # a remembered tree may be gone
            parents = [self._base, revision.sha] if gate.config.merge.strategy == MERGE else [self._base]
            sha = gate.git.commit_tree(tree, list(dict.fromkeys(parents)), f"{self._ticket.title}\n")
        state = CHECKING if self._names else BLOCKED if readiness.blockers else PASSED
        return replace(blocked, state=state, revision=revision.id, tree=tree, sha=sha)
