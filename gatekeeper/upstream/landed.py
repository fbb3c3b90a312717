"""Finds the tickets that landed upstream: merged, rebased or squashed. Only content counts as proof."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property, partial

from gatekeeper.core.history import Commit, History
from gatekeeper.policy.problem import Advice, Command
from gatekeeper.review.carry import same_change
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import (
    Revision,
    list_revisions,
    newest_revision,
    revision_commits,
    revision_paths,
)
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.store.upstream import (
    Proposal,
    insert_upstream_landing,
    list_proposals,
    tickets_that_could_land,
)
from gatekeeper.upstream.joins import is_busy
from gatekeeper.upstream.report import BranchReport

_ALL = 2**31 - 1


def mark_landed(gate: Gate, since: str, tip: str, report: BranchReport) -> None:
    """Looks at the commits that upstream's `tip` has and `since` lacks."""
    arrivals_since = cache(partial(_Arrivals, gate, tip))
    arrivals = arrivals_since(since)
    for ticket in tickets_that_could_land(gate, report.branch):
        proposals = list_proposals(gate, ticket.id)
        if (since == tip and not proposals) or not (revisions := list_revisions(gate, ticket.id)):
            continue
        newest, proposed = revisions[-1], {each.revision: each for each in reversed(proposals)}
        # A pull request that is waiting is sought from where it began: an earlier pull may have had to leave it.
        waiting = (each.onto for each in proposals if each.revision == newest.id and ticket.state == "open")
        if (start := next(waiting, since)) == since == tip:
            continue
        if found := arrivals_since(start).landing_of(newest, proposed=bool(proposals)):
            if _mark(gate, ticket, newest, *found, proposed.get(newest.id)):
                report.landed.append(ticket.name)
            else:
                report.notes.append(
                    f"{ticket.name} landed upstream, but work on it is under way, so it stays open for now."
                )
            continue
        older = (each for each in reversed(revisions[:-1]) if each.id in proposed)
        if earlier := next((each for each in older if arrivals.landing_of(each, proposed=True)), None):
            report.notes.append(
                Advice(
                    f"Revision {earlier.number} of {ticket.name} landed upstream, but the ticket has newer",
                    f"work, so it stays {ticket.state}. To go on with that:",
                    Command("ticket update", ticket.name),
                )
            )
        elif proposed and (named := arrivals.naming(ticket)):
            report.notes.append(
                Advice(
                    f"Upstream's commit {named[:12]} names {ticket.name} but does not hold its change, so",
                    f"the ticket stays {ticket.state}. If it is done:",
                    Command("ticket close", ticket.name),
                )
            )


def _mark(
    gate: Gate, ticket: Ticket, revision: Revision, old: str, new: str, proposal: Proposal | None
) -> bool:
    with gate.transaction():
        unchanged = (
            get_ticket(gate, ticket.id).state != "merged" and newest_revision(gate, ticket.id) == revision
        )
        if markable := unchanged and not is_busy(gate, ticket):
            insert_upstream_landing(gate, ticket, revision, old, new, proposal)
    return markable


class _Arrivals:
    def __init__(self, gate: Gate, tip: str, since: str) -> None:
        self.gate, self.since, self.tip = gate, since, tip
        self.history = History(gate.git, gate.db.conn)

    @cached_property
    def commits(self) -> dict[str, Commit]:
        found = self.history.commits(self.tip, self.since, _ALL)
        order = self.history.ask("rev-list", "--topo-order", "--reverse", self.tip, f"^{self.since}", "--")
        return {sha: found[sha] for sha in order.decode().split() if found[sha].parents}

    @cached_property
    def line(self) -> list[Commit]:
        """Upstream's own first-parent line, oldest first."""
        shas = set(
            self.history.ask("rev-list", "--first-parent", self.tip, f"^{self.since}").decode().split()
        )
        return [commit for sha, commit in self.commits.items() if sha in shas]

    @cached_property
    def paths(self) -> dict[str, set[bytes]]:
        """What each commit changes against its first parent."""
        pairs = "".join(f"{commit.sha} {commit.parents[0]}\n" for commit in self.commits.values())
        options = ("--stdin", "--always", "-r", "-z", "--no-renames")
        fields = iter(self.gate.git.run("diff-tree", *options, data=pairs.encode()).split(b"\0")[:-1])
        paths: dict[str, set[bytes]] = {}
        for field in fields:
            if not field.startswith(b":"):
                current = paths[field.decode()] = set()
            else:
                current.add(next(fields))
        return paths

    @cached_property
    def changed_on_line(self) -> set[bytes]:
        return {path for commit in self.line for path in self.paths[commit.sha]}

    @cached_property
    def carriers(self) -> dict[str, str]:
        """For each commit, the one on the line that brought it: itself, or a merge."""
        carriers: dict[str, str] = {}
        for carrier in self.line:
            brought = [carrier.sha]
            while brought:
                if (sha := brought.pop()) in self.commits and sha not in carriers:
                    carriers[sha] = carrier.sha
                    brought += self.commits[sha].parents
        return carriers

    def naming(self, ticket: Ticket) -> str | None:
        return next((sha for sha, commit in self.commits.items() if ticket.id in commit.tickets), None)

    def landing_of(self, revision: Revision, *, proposed: bool) -> tuple[str, str] | None:
        """The commit before the revision's change arrived, and the one that completed it."""
        for commit in self._suspects(revision, proposed):
            if self._holds(commit.sha, revision) and not self._holds(commit.parents[0], revision):
                return self._start(commit, revision), commit.sha
        return None

    def _suspects(self, revision: Revision, proposed: bool) -> Iterator[Commit]:
        """Each costs a merge, so paths narrow them down. A forge's merge comes before the commits in it."""
        own = revision_paths(self.gate, revision)
        if proposed:
            likely = bool(own & self.changed_on_line)
        else:  # any open ticket may have gone upstream by hand, but few have
            likely = own <= self.changed_on_line and (
                revision.sha in self.commits or self._holds(self.tip, revision)
            )
        if likely:
            ordered = dict.fromkeys([*self.line, *self.commits.values()])
            for commit in ordered:  # a merge that left these files alone has discarded the change
                if own & self.paths[commit.sha] and own & self.paths[self.carriers[commit.sha]]:
                    yield commit
        if proposed and self._holds(self.tip, revision):  # its files may have been renamed meanwhile
            yield from self.line

    def _holds(self, commit: str, revision: Revision) -> bool:
        return self._gives(revision, commit, commit)

    def _gives(self, revision: Revision, before: str, after: str) -> bool:
        return same_change(self.history, revision, before, after)

    def _start(self, last: Commit, revision: Revision) -> str:
        """A rebase spreads the change over several commits. It starts at the earliest that fits."""
        start = last.parents[0]
        commit: Commit | None = last
        for _ in revision_commits(self.gate, revision):
            if commit is None:
                break
            if self._gives(revision, commit.parents[0], last.sha):
                start = commit.parents[0]
            commit = self.commits.get(commit.parents[0])
        return start
