"""The one loader of evidence for a landing, shared by hooks, the command line and the workbench."""

from __future__ import annotations

from gatekeeper.core.flag_inputs import outdated_flags
from gatekeeper.core.footprints import load_footprint, passing_paths
from gatekeeper.core.history import History
from gatekeeper.core.lfs import lfs_files
from gatekeeper.core.liveness import is_alive
from gatekeeper.policy.evidence import (
    FAST_FORWARD,
    MERGE,
    OVERTAKEN,
    SQUASH,
    Candidate,
    Decision,
    Evidence,
    Waiver,
)
from gatekeeper.policy.names import SIGNALS
from gatekeeper.policy.rules import Rules
from gatekeeper.policy.standing import REQUEST_CHANGES, bar, standing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection


def load_evidence(
    history: History,
    rules: Rules,
    revision: int,
    *,
    tip: str,
    how: str,
    landing_tree: str | None = None,
    landed_in_push: dict[int, int] | None = None,
) -> Evidence:
    """`revision` is a row id. `landed_in_push` maps the push's earlier landings from ticket to revision."""
    connection, earlier = history.connection, landed_in_push or {}
    ticket, number, sha, tree, base, branch, newest = connection.execute(
        "SELECT ticket, number, sha, tree, base, branch,"
        " (SELECT max(number) FROM revisions WHERE ticket = tickets.id)"
        " FROM revisions JOIN tickets ON tickets.id = ticket WHERE revisions.id = ?",
        (revision,),
    ).fetchone()
    history.remember_tree(sha, tree)
    footing = footing_parents(history, ticket, base, tip)
    beneath = {other: state for other, state in footing.items() if state != "merged" and other not in earlier}
    if beneath and landing_tree is None:
        tip = base  # it cannot land yet, and until then is checked on top of its parents
    candidate = history.replay(base, sha, tip)
    waits = connection.execute(
        "SELECT id, state FROM ticket_waits JOIN tickets ON id = waits_for WHERE ticket = ? AND state != 'merged'",
        (ticket,),
    )
    carried = connection.execute("SELECT source, commits_match FROM carries WHERE revision = ?", (revision,))
    flags: dict[str, set[str]] = {}
    signals = set()
    for code, fingerprint in connection.execute(
        "SELECT code, fingerprint FROM flags WHERE revision = ? ORDER BY 1", (revision,)
    ):
        if code in SIGNALS and code not in rules.blocked_signals:
            signals.add(code)
        else:
            flags.setdefault(code, set()).add(fingerprint)
    stack = _Stack(history, ticket, revision, sha, branch, base if footing else tip, earlier)
    joined = joined_commit(connection, ticket)
    if joined and landing_tree is None:
        how = MERGE  # a squash would leave upstream's commits out
    if footing:
        holds = stack.unlanded_work(Candidate(tree), squashed=False)
        if how != SQUASH and not beneath and _brings_footing(history, base, tip):
            holds |= dict.fromkeys(footing, "merged")
    else:
        holds = stack.unlanded_work(candidate, squashed=how == SQUASH)
    footprint = load_footprint(history, rules, ticket, base, sha, tip)
    skipped = footprint.skipped_checks(rules)
    may_need_nobody = any(rule.approvals == 0 for rule in rules.path_rules)
    keeps_commits = may_need_nobody and how != SQUASH and not _is_one_step(connection, revision, base, tip)
    lfs_paths, missing_content = lfs_files(connection, history.git.git_dir, revision)
    return Evidence(
        ticket=ticket,
        branch=branch,
        how=how,
        revision=revision,
        number=number,
        newest_number=newest,
        tip_tree=history.tree_of(tip),
        landing_tree=landing_tree,
        candidate=candidate,
        decisions=decisions(connection, rules, ticket),
        carried={source: bool(match) for source, match in carried},
        contributors=contributors(connection, ticket),
        requests_elsewhere=_requests_elsewhere(connection, rules, ticket, sha),
        holds_work_of=holds,
        waits_for={other: state for other, state in waits if other not in earlier} | beneath,
        flags=flags,
        signals=signals,
        flags_outdated=bool(outdated_flags(connection, revision)),
        active_run=active_run(connection, ticket),
        check_results=_check_results(connection, rules, candidate.tree),
        waivers=list(waivers(connection, rules, ticket, candidate.tree, rules.required_checks).values()),
        footprint=footprint,
        skipped_checks=skipped,
        unprobed=_unprobed(connection, rules, revision, skipped) if may_need_nobody else [],
        passing_paths=passing_paths(history, footprint, sha, tip) if keeps_commits else [],
        keeps_upstream=not history.missing_from(sha, joined) if joined else None,
        lfs_paths=lfs_paths,
        missing_content=missing_content,
    )


def footing_parents(history: History, ticket: int, base: str, tip: str) -> dict[int, str]:
    """The tickets whose work a revision's base holds, with their state. Empty if the base is on the branch."""
    query = "SELECT parent, state FROM footings JOIN tickets ON id = parent WHERE ticket = ? AND sha = ?"
    parents = dict(history.connection.execute(query, (ticket, base)).fetchall())
    return parents if parents and history.missing_from(tip, base) else {}


def _brings_footing(history: History, base: str, tip: str) -> bool:
    """Whether keeping the commits would bring the branch more from below the base than the gate's own merges."""
    query = "SELECT 1 FROM footings WHERE sha = ?1 AND NOT EXISTS (SELECT 1 FROM revisions WHERE sha = ?1)"
    missing = history.missing_from(tip, base)
    return not all(history.connection.execute(query, (sha,)).fetchone() for sha in missing)


def _is_one_step(connection: Connection, revision: int, base: str, tip: str) -> bool:
    """Whether the revision is a single commit on the tip, and so holds nothing but its candidate."""
    query = "SELECT count(*) FROM revision_commits WHERE revision = ?"
    return base == tip and connection.execute(query, (revision,)).fetchone() == (1,)


def _unprobed(connection: Connection, rules: Rules, revision: int, skipped: set[str]) -> list[str]:
    rows = connection.execute(
        "SELECT name, definition FROM probes WHERE revision = ? AND outcome NOT IN ('unclear', 'could-not-run')"
        " GROUP BY name, definition HAVING count(*) = 2",
        (revision,),
    )
    probed = {name for name, definition in rows if rules.probed_checks.get(name) == definition}
    return [name for name in rules.probed_checks if name not in skipped | probed]


def joined_commit(connection: Connection, ticket: int) -> str | None:
    """Upstream's commit, if this ticket is to end a divergence from it."""
    row = connection.execute("SELECT sha FROM upstream_joins WHERE ticket = ?", (ticket,)).fetchone()
    return row[0] if row else None


def decisions(
    connection: Connection, rules: Rules, ticket: int, landing: int | None = None
) -> list[Decision]:
    """`landing` is another ticket with the same commit, whose contributors have no say here either."""
    rows = connection.execute(
        "SELECT kind, subject, revision, actor, id IN void_reviews,"
        " (SELECT group_concat(fingerprint, ' ') FROM accepted_flags WHERE review = id)"
        " FROM reviews WHERE ticket = ? AND kind != 'comment' ORDER BY id",
        (ticket,),
    ).fetchall()
    return [
        Decision(
            kind,
            subject,
            revision,
            accepted or "",
            actor,
            _bar(connection, rules, actor, void, ticket, landing),
        )
        for kind, subject, revision, actor, void, accepted in rows
    ]


def waivers(
    connection: Connection, rules: Rules, ticket: int, tree: str, definitions: dict[str, str]
) -> dict[int, Waiver]:
    """Those of the named checks on this tree, by row id, as they stand for landing this ticket."""
    rows = connection.execute(
        "SELECT id, ticket, name, actor, definition, void FROM waivers WHERE tree = ? ORDER BY id", (tree,)
    )
    found = {}
    for row, given_on, check, actor, definition, void in rows.fetchall():
        if check not in definitions:
            continue
        changed = (
            definition != definitions[check] if definition else _redefined(connection, tree, check, actor)
        )
        lapse = "the check has changed since." if changed else ""
        found[row] = Waiver(check, actor, lapse or _bar(connection, rules, actor, void, ticket, given_on))
    return found


def _redefined(connection: Connection, tree: str, check: str, actor: str) -> bool:
    """A waiver of format 1 holds no definition, but the ledger has every change to gate.toml after it."""
    keys = connection.execute(
        "SELECT key FROM ledger, json_each(detail, '$.changes') WHERE kind = 'config' AND ledger.id > coalesce(("
        " SELECT max(id) FROM ledger WHERE kind = 'waiver' AND actor = ?"
        " AND json_extract(detail, '$.tree') = ? AND json_extract(detail, '$.check') = ?), 0)",
        (actor, tree, check),
    )
    own = (f"checks.{check}.{key}" for key in ("run", "timeout", "network"))
    defining = {*own, "runner.setup", "runner.setup_inputs", "runner.copy"}
    return any(key in defining or key.startswith(("sandbox.", f"checks.{check}.env.")) for (key,) in keys)


def _bar(connection: Connection, rules: Rules, actor: str, void: int, *tickets: int | None) -> str:
    authors = {name for ticket in tickets if ticket for name in contributors(connection, ticket)}
    return bar(actor, lost_role=bool(void), contributors=authors, self_approval=rules.self_approval)


def contributors(connection: Connection, ticket: int) -> set[str]:
    """Whoever wrote the ticket, submitted to it, or prompted an agent with more than a review's feedback."""
    rows = connection.execute(
        "SELECT author FROM tickets WHERE id = ?1 UNION SELECT author FROM revisions WHERE ticket = ?1"
        " UNION SELECT actor FROM runs WHERE ticket = ?1 AND role = 'work' AND id NOT IN relayed_runs",
        (ticket,),
    )
    return {name for (name,) in rows}


def active_run(connection: Connection, ticket: int) -> int | None:
    """One that is queued or at work. A hook cannot recover, so it also asks whether the latter is alive."""
    query = "SELECT id, started_at, process FROM runs WHERE ticket = ? AND outcome IS NULL"
    rows = connection.execute(query, (ticket,)).fetchall()
    return next((run for run, started, process in rows if not started or is_alive(process)), None)


def _requests_elsewhere(connection: Connection, rules: Rules, ticket: int, sha: str) -> list[tuple[int, str]]:
    twins = connection.execute(
        "SELECT DISTINCT ticket FROM revisions WHERE sha = ? AND ticket != ?", (sha, ticket)
    ).fetchall()
    return [
        (twin, request.subject)
        for (twin,) in twins
        for request in standing(decisions(connection, rules, twin, ticket), REQUEST_CHANGES)
    ]


def _check_results(connection: Connection, rules: Rules, tree: str) -> dict[str, str]:
    rows = connection.execute(
        "SELECT name, definition, status FROM check_attempts WHERE tree = ? AND status != 'running' ORDER BY id",
        (tree,),
    )
    return {
        name: status for name, definition, status in rows if rules.required_checks.get(name) == definition
    }


class _Stack:
    """The commits of other tickets that a revision sits on."""

    def __init__(
        self,
        history: History,
        ticket: int,
        revision: int,
        sha: str,
        branch: str,
        tip: str,
        landed_in_push: dict[int, int],
    ) -> None:
        self.history, self.query = history, history.connection.execute
        self.ticket, self.revision, self.sha = ticket, revision, sha
        self.branch, self.tip, self.landed_in_push = branch, tip, landed_in_push
        self.not_brought: set[str] = set()  # commits that a squash has been shown to add nothing of

    def unlanded_work(self, candidate: Candidate, *, squashed: bool) -> dict[int, str]:
        # A ticket that has this very commit as a revision is a twin, not something that this one stands on.
        rows = self.query(
            "SELECT ticket, state, sha FROM revision_commits JOIN commit_owners USING (sha)"
            " JOIN tickets ON tickets.id = ticket WHERE revision = ? AND ticket != ?"
            " AND ticket NOT IN (SELECT ticket FROM revisions WHERE sha = ?) ORDER BY ticket",
            (self.revision, self.ticket, self.sha),
        ).fetchall()
        missing = self.history.missing_from(self.tip, self.sha) if rows else set()
        owners: dict[tuple[int, str], set[str]] = {}
        for owner, state, sha in rows:
            if sha in missing:
                owners.setdefault((owner, "merged" if owner in self.landed_in_push else state), set()).add(
                    sha
                )
        squashed_to = candidate if squashed else None
        # From the top down, so that one replay serves for a whole stack.
        landed = {
            owner
            for owner, state in sorted(owners, key=lambda each: -self._height(each[0]))
            if state == "merged" and self._already_landed(owner, owners[owner, state], missing, squashed_to)
        }
        unlanded = {owner: state for owner, state in owners if owner not in landed}
        arrived = [owner for owner, _, sha in rows if sha not in missing]
        if arrived and not unlanded and candidate.clean and not self._is_as_merged(candidate):
            return {arrived[-1]: OVERTAKEN}
        return unlanded

    def _height(self, owner: int) -> int:
        newest = "SELECT max(id) FROM revisions WHERE ticket = ?"
        rows = self.query(f"SELECT count(*) FROM revision_commits WHERE revision = ({newest})", (owner,))
        return int(rows.fetchone()[0])

    def _is_as_merged(self, candidate: Candidate) -> bool:
        """The change starts below commits that the branch now has. Replayed, it must do what a merge would.

        Otherwise it would leave in what it took out of them, or bring back what the branch has since reverted.
        """
        fork = self.history.ask("merge-base", self.tip, self.sha).decode().strip()
        return self._adds_only_what_is_above(fork, candidate)

    def _adds_only_what_is_above(self, foot: str, candidate: Candidate) -> bool:
        own_part = self.history.replay(foot, self.sha, self.tip)
        return own_part.clean and own_part.tree == candidate.tree

    def _already_landed(
        self, owner: int, commits: set[str], missing: set[str], squashed_to: Candidate | None
    ) -> bool:
        if owner in self.landed_in_push:
            revision, how, branch = self.landed_in_push[owner], SQUASH, self.branch
        else:
            landing = "SELECT revision, kind, branch FROM landings WHERE ticket = ? AND state = 'landed'"
            revision, how, branch = self.query(landing, (owner,)).fetchone() or (0, SQUASH, self.branch)
        rows = self.query("SELECT sha FROM revision_commits WHERE revision = ?", (revision,))
        landed = {sha for (sha,) in rows}
        if not commits <= landed:
            return False
        if how in (FAST_FORWARD, MERGE) and branch != self.branch:
            return True  # these very commits are on another protected branch
        # The owner landed as a squash. A squash of ours is harmless if it brings only what we added on top.
        (head,) = self.query("SELECT sha FROM revisions WHERE id = ?", (revision,)).fetchone()
        if squashed_to is None or head not in missing:
            return False
        if head not in self.not_brought and self._adds_only_what_is_above(head, squashed_to):
            self.not_brought |= {head, *landed}
        return head in self.not_brought
