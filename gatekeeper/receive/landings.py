"""Divides the new first-parent line of a protected branch into landings, and judges each."""

from __future__ import annotations

from gatekeeper.core.evidence import load_evidence
from gatekeeper.core.history import Commit, History
from gatekeeper.policy.evidence import FAST_FORWARD, MERGE, SQUASH, Evidence
from gatekeeper.policy.names import count, ticket_name
from gatekeeper.policy.problem import Command, Problem
from gatekeeper.policy.requirement import Requirement
from gatekeeper.policy.rules import Rules
from gatekeeper.policy.verdict import judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A squash without a trailer costs a replay for each guess at its ticket.
LIKELIEST_GUESSES = 5
APPROVED_GUESSES = 50

_OPEN_REVISIONS = (
    "SELECT r.id, r.ticket, r.number = (SELECT max(number) FROM revisions WHERE ticket = r.ticket)"
    " FROM revisions r CROSS JOIN tickets t ON t.id = r.ticket WHERE t.state = 'open' AND t.branch = ? AND "
)


class Step:
    """One move of a protected branch: a ticket's landing, or a seed, a new branch or an import."""

    def __init__(
        self,
        branch: str,
        how: str,
        old: str,
        new: str,
        ticket: int | None = None,
        revision: int | None = None,
    ) -> None:
        self.branch, self.how, self.old, self.new = branch, how, old, new
        self.ticket, self.revision = ticket, revision
        self.approvers: tuple[str, ...] = ()
        self.approving_rules: tuple[str, ...] = ()
        self.evidence: Evidence | None = None


class LandingSplitter:
    """After `run`, `steps` may land if `refusals` is empty."""

    def __init__(self, history: History, rules: Rules, branch: str, how_to_submit: str) -> None:
        self.history, self.rules, self.branch, self.how_to_submit = history, rules, branch, how_to_submit
        self.steps: list[Step] = []
        self.refusals: list[Problem] = []
        self.outdated: set[int] = set()  # tickets whose flags must be looked for again
        self._landed: dict[int, int] = {}
        self._line: list[Commit] = []
        self._revisions_on_line: list[tuple[int, int, int, bool]] = []

    def run(self, old: str, line: list[Commit]) -> None:
        self._line = line
        self._revisions_on_line = [
            (position, *found)
            for position, commit in enumerate(line)
            for found in self._open_revisions("r.sha = ?", commit.sha)
        ]
        tip, position = old, 0
        while position < len(line):
            end = self._take_landing(tip, position)
            if end is None:
                self.refusals.append(self._unreviewed(position))
                return
            tip, position = line[end].sha, end + 1

    def _take_landing(self, tip: str, position: int) -> int | None:
        """Take the first reading that passes, else the first that fits. Returns where on the line it ends."""
        chosen: tuple[Step, list[Problem], int, int, int] | None = None
        for how, end, revision, ticket in self._readings(tip, position):
            if ticket in self._landed:
                continue
            last = self._line[end]
            evidence = load_evidence(
                self.history,
                self.rules,
                revision,
                tip=tip,
                how=how,
                landing_tree=last.tree,
                landed_in_push=self._landed,
            )
            if evidence.flags_outdated and evidence.number == evidence.newest_number:
                self.outdated.add(ticket)
            step, refusals = (
                Step(self.branch, how, tip, last.sha, ticket, revision),
                judge(evidence, self.rules),
            )
            need = Requirement(evidence, self.rules)
            step.approvers, step.approving_rules = need.approvers, need.approving_rules
            step.evidence = evidence
            if chosen is None or not refusals:
                chosen = step, refusals, end, ticket, revision
            if not refusals:
                break
        if chosen is None:
            return None
        step, refusals, end, ticket, revision = chosen
        self.steps.append(step)
        self.refusals += refusals
        self._landed[ticket] = revision
        return end

    def _readings(self, tip: str, position: int) -> Iterator[tuple[str, int, int, int]]:
        """The landings that could start here, as (how, last position, revision, ticket), likeliest first."""
        commit = self._line[position]
        ahead = [found for found in self._revisions_on_line if found[0] >= position]
        yield from (
            (FAST_FORWARD, end, revision, ticket) for end, revision, ticket, newest in ahead if newest
        )
        if len(commit.parents) == 2:
            for revision, ticket, _ in self._open_revisions("r.sha = ?", commit.parents[1]):
                yield MERGE, position, revision, ticket
        named = [self._open_revisions("r.ticket = ?", ticket) for ticket in commit.tickets]
        if len(commit.parents) == 1:
            # A ticket's own revision is that revision, even if a newer one has the same files.
            itself = {ticket for end, _, ticket, _ in ahead if end == position}
            for revision, ticket in self._squashes(tip, commit, named):
                if ticket not in itself or any(found[:2] == (position, revision) for found in ahead):
                    yield SQUASH, position, revision, ticket
        # What follows cannot pass. It only gives a better reason than "unreviewed".
        yield from ((FAST_FORWARD, end, revision, ticket) for end, revision, ticket, _ in reversed(ahead))
        if len(commit.parents) == 1:
            yield from ((SQUASH, position, *revisions[0][:2]) for revisions in named if revisions)

    def _squashes(
        self, tip: str, commit: Commit, named: list[list[tuple[int, int, bool]]]
    ) -> Iterator[tuple[int, int]]:
        """The revisions whose candidate is this commit's tree."""
        tried = set()
        for revision, ticket in self._guesses(tip, commit, named):
            if revision not in tried:
                tried.add(revision)
                base, sha, tree = self.history.connection.execute(
                    "SELECT base, sha, tree FROM revisions WHERE id = ?", (revision,)
                ).fetchone()
                self.history.remember_tree(sha, tree)
                if self.history.replay(base, sha, tip).tree == commit.tree:
                    yield revision, ticket

    def _guesses(
        self, tip: str, commit: Commit, named: list[list[tuple[int, int, bool]]]
    ) -> Iterator[tuple[int, int]]:
        for revisions in named:
            yield from (found[:2] for found in revisions[:LIKELIEST_GUESSES])
        yield from (found[:2] for found in self._open_revisions("r.tree = ?", commit.tree))
        yield from self._by_overlap(set(self.history.changed_paths(tip, commit.sha)))

    def _by_overlap(self, changed: set[bytes]) -> list[tuple[int, int]]:
        rows = self.history.connection.execute(
            "SELECT r.id, r.ticket, EXISTS (SELECT 1 FROM reviews WHERE ticket = t.id AND kind = 'approve'), path"
            " FROM tickets t CROSS JOIN revisions r ON r.ticket = t.id"
            " CROSS JOIN revision_paths p ON p.revision = r.id WHERE t.state = 'open' AND t.branch = ?"
            " AND r.number = (SELECT max(number) FROM revisions WHERE ticket = t.id)",
            (self.branch,),
        )
        paths: dict[tuple[int, int, bool], set[bytes]] = {}
        for revision, ticket, approved, path in rows:
            paths.setdefault((revision, ticket, approved), set()).add(path)
        overlap = {key: len(own & changed) / len(own | changed) for key, own in paths.items()}
        ranked = sorted(overlap, key=lambda key: (-overlap[key], not key[2]))
        likeliest = [key for key in ranked[:LIKELIEST_GUESSES] if overlap[key]]
        # An approved ticket is worth a try even with no path in common: the branch may have renamed its files.
        return [key[:2] for key in likeliest + [key for key in ranked if key[2]][:APPROVED_GUESSES]]

    def _open_revisions(self, condition: str, value: str | int) -> list[tuple[int, int, bool]]:
        """(revision, ticket, is it the newest), newest first."""
        query = f"{_OPEN_REVISIONS}{condition} ORDER BY 3 DESC, r.id DESC"
        return self.history.connection.execute(query, (self.branch, value)).fetchall()

    def _unreviewed(self, position: int) -> Problem:
        commit, rest = self._line[position], self._line[position:]
        for sha in (commit.sha, *commit.parents[1:2], rest[-1].sha):
            row = self.history.connection.execute(
                "SELECT ticket, state, branch FROM revisions JOIN tickets ON tickets.id = ticket"
                " WHERE sha = ? AND (state != 'open' OR branch != ?)",
                (sha, self.branch),
            ).fetchone()
            if row:
                name = ticket_name(row[0])
                why = f"is for {row[2]}" if row[1] == "open" else f"is already {row[1]}"
                reason = f"Commit {sha[:12]} is a revision of {name}, which {why}."
                return Problem("unreviewed", reason, Command("ticket show", name), row[0])
        reason = f"Commit {commit.sha[:12]} belongs to no open ticket"
        if len(rest) > 1:
            reason += f" ({count(len(rest) - 1, 'more commit')} after it not judged)"
        return Problem("unreviewed", f"{reason}.", self.how_to_submit)
