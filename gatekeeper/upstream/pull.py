"""`upstream pull`: moves each protected branch to what the gate fetched, by a real push through the hooks."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.core.history import History
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.landing.commits import push_to_gate
from gatekeeper.policy.names import HEADS, ZERO, some
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.identity import identity
from gatekeeper.store.gate import Gate
from gatekeeper.store.upstream import list_proposals, recorded_import
from gatekeeper.upstream import joins
from gatekeeper.upstream.landed import mark_landed
from gatekeeper.upstream.remote import Upstream, open_upstream
from gatekeeper.upstream.report import BranchReport, UpstreamReport, exchange_tags, for_each_branch
from gatekeeper.upstream.standing import Standing, commits_ahead, compare, unrelated
from gatekeeper.upstream.tags import pull_tags


def pull(
    gate: Gate, *, rejoin: bool = False, accept_pointers: bool = False, progress: Progress = SILENT
) -> UpstreamReport:
    with open_upstream(gate, progress) as upstream:
        protected = gate.config.protected
        report = for_each_branch(upstream, protected, Puller(upstream, rejoin, accept_pointers).pull_branch)
        if not rejoin and all(branch.outcome == "missing" for branch in report.branches):
            raise missing_branch(upstream, protected[0])
        exchange_tags(upstream, report, pull_tags)
    return report


def missing_branch(upstream: Upstream, branch: str) -> GateError:
    others = sorted(ref.removeprefix(HEADS) for ref in upstream.refs if ref.startswith(HEADS))
    has = f"It has {some(others, 10)}." if others else "It is empty."
    step = "config get upstream.url" if others or upstream.follows else "upstream publish"
    return GateError("upstream-no-branch", f"{upstream.name} has no branch {branch}. {has}", Command(step))


@dataclass
class Puller:
    upstream: Upstream
    rejoin: bool = False
    accept_pointers: bool = False

    @property
    def gate(self) -> Gate:
        return self.upstream.gate

    def pull_branch(self, report: BranchReport) -> None:
        while True:
            standing = compare(self.upstream, report.branch, rejoin=self.rejoin)
            try:
                return self._bring_in(standing, report)
            except GateError as error:
                lost_race = error.code in ("non-fast-forward", "push-failed")
                if not lost_race or self.gate.git.read_ref(HEADS + report.branch) == standing.ours:
                    raise

    def _bring_in(self, standing: Standing, report: BranchReport) -> None:
        upstream, branch, theirs = self.upstream, standing.branch, standing.theirs
        report.commit = theirs
        if theirs is None:
            upstream.note_seen(branch, None)
            return report.conclude("missing", f"Upstream has no branch {branch}.")
        if resends := standing.rewritten and not upstream.follows:
            report.notes.append(
                f"{branch} still holds the commits that upstream dropped, and the next publish sends them back. "
                "If they must stay gone, install a new gate from upstream."
            )
        target = self._target(standing, theirs, report)
        # Noted before the move and advanced after the marking, so a killed pull looks at these commits again.
        since = upstream.last_seen(branch) or standing.fork or theirs
        upstream.note_seen(branch, since)
        if target != standing.ours:
            self._move(standing, target, report)
            gained = commits_ahead(self.gate, theirs, standing.ours)
            report.conclude("imported", f"{branch} is now at {target[:12]}, with {gained} from upstream.")
        elif standing.ours == theirs or (upstream.follows and self._same_files(target, theirs)):
            report.conclude("up-to-date", f"{branch} is up to date.")
        else:
            message = f"{branch} has {commits_ahead(self.gate, target, theirs)} that upstream lacks."
            report.conclude("ahead", message, None if resends else Command("upstream publish"))
        mark_landed(self.gate, since, theirs, report)
        upstream.note_seen(branch, theirs)
        joins.close_if_needless(self.gate, report)

    def _target(self, standing: Standing, theirs: str, report: BranchReport) -> str:
        """Where the branch goes. Raises if it cannot simply take what upstream has."""
        ours, fork, follows = standing.ours, standing.fork, self.upstream.follows
        if ours is None or fork == ours:
            return theirs
        proposed = follows and any(each.sha == ours for each in list_proposals(self.gate, None))
        yields = follows and self.rejoin and (standing.rewritten or proposed)
        if fork == theirs and (not yields or self._same_files(ours, theirs)):
            return ours
        if yields or (follows and fork and self._has_all_of(theirs, ours, fork)):
            # The branch cannot rewind, so it takes upstream's files and keeps its own history beside them.
            message = f"Follow upstream's {standing.branch}\n"
            git = self.gate.git
            return git.commit_tree(git.tree_of(theirs), [ours, theirs], message, identity(self.gate))
        if fork is None:
            raise unrelated(self.upstream, standing.branch)
        if follows:
            reason = f"{standing.branch} holds changes that upstream lacks, so it cannot follow upstream yet."
            if proposed:
                reason += (
                    " If their pull request was changed or declined, `pull --rejoin` takes upstream's files."
                )
            raise GateError("upstream-diverged", reason, Command("upstream publish"))
        raise joins.diverged(self.upstream, ours, theirs, report)

    def _has_all_of(self, theirs: str, ours: str, fork: str) -> bool:
        merged = History(self.gate.git, self.gate.db.conn).merge(fork, ours, theirs)
        return merged.clean and merged.tree == self.gate.git.tree_of(theirs)

    def _same_files(self, one: str, other: str) -> bool:
        return self.gate.git.tree_of(one) == self.gate.git.tree_of(other)

    def _move(self, standing: Standing, target: str, report: BranchReport) -> None:
        gate, branch, old = self.gate, standing.branch, standing.ours or ZERO
        lacking, failure = self.upstream.content.fetch(standing.ours, target)
        if lacking:
            if not self.accept_pointers:
                options = "--rejoin --accept-pointers" if self.rejoin else "--accept-pointers"
                step = Advice(
                    "Put that right and pull again. To import the pointers alone, with which no check can run:",
                    Command(f"upstream pull {options}"),
                )
                raise GateError("lfs", failure, step)
            report.notes.append(failure)
        self.upstream.progress.doing(f"Importing {branch}")
        move = {"url": self.upstream.name, "branch": branch, "old": old, "new": target}
        gate.record("fetched", None, **move, commit=standing.theirs, lfs_pointers=len(lacking))
        with recorded_import(gate, branch, old, target, self.upstream.url):
            push_to_gate(gate, target, branch)
