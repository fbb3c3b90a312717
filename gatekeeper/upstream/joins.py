"""A divergence becomes one ticket, whose landing makes upstream's commits ancestors of the branch."""

from __future__ import annotations

from gatekeeper.clones.workspace import has_unsubmitted_work
from gatekeeper.core.evidence import active_run
from gatekeeper.core.history import History
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.identity import identity
from gatekeeper.review.readiness import blockers
from gatekeeper.review.submit import submit_commit
from gatekeeper.review.tickets import LONGEST_TITLE, create_ticket, mark_closed, reopen_ticket
from gatekeeper.runs.preparation import prepare_now
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import is_claimed
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket
from gatekeeper.store.upstream import set_join, unlanded_join
from gatekeeper.upstream.remote import Upstream
from gatekeeper.upstream.report import BranchReport
from gatekeeper.upstream.standing import commits_ahead

_BODY = """\
The gate's {branch} and upstream's {branch} each have commits that the other lacks. This ticket brings \
upstream's commits in, so that the next publish is a fast-forward.

Upstream's commits must stay as they are: merge, and never rebase or squash. Where the two sides conflict, \
keep what each of them set out to do."""


def diverged(upstream: Upstream, ours: str, theirs: str, report: BranchReport) -> GateError:
    """Opens or refreshes the branch's ticket, and returns the error that points to it."""
    gate, branch = upstream.gate, report.branch
    lacking, failure = upstream.content.fetch(ours, theirs)
    if lacking:
        return GateError("lfs", failure, "Put that right, then try again.")
    ticket, joined = unlanded_join(gate, branch) or (_open(gate, branch, theirs), theirs)
    # A closed ticket still owns upstream's commits, so no second ticket could land them.
    ticket = reopen_ticket(gate, ticket)
    report.ticket = ticket.name
    if commit := _next_revision(gate, ticket, joined, theirs):
        set_join(gate, ticket.id, theirs)
        if submit_commit(gate, ticket, commit, author="upstream").created:
            prepare_now(gate, ticket, upstream.progress)
    elif joined != theirs:
        report.notes.append(f"Upstream has moved on. Land {ticket.name} first; the rest will follow it.")
    # While the ticket still holds commits that upstream has dropped, a publish must go on noticing that.
    if commit or gate.git.is_ancestor(joined, theirs):
        upstream.note_seen(branch, theirs)
    reason = (
        f"{branch} has diverged: the gate has {commits_ahead(gate, ours, theirs)} of its own, and upstream has "
        f"{commits_ahead(gate, theirs, ours)}. {ticket.name} joins them. Land it, then publish."
    )
    waiting = blockers(gate, ticket)
    step = waiting[0].next_step if waiting else Command("merge", ticket.name)
    return GateError("upstream-diverged", reason, step)


def close_if_needless(gate: Gate, report: BranchReport) -> None:
    """For a branch that has all of upstream's commits."""
    found = unlanded_join(gate, report.branch)
    if found and found[0].state == "open" and not is_busy(gate, found[0]):
        mark_closed(gate, found[0])
        report.notes.append(f"{found[0].name} was closed: {report.branch} no longer diverges from upstream.")


def _open(gate: Gate, branch: str, theirs: str) -> Ticket:
    title = f"Merge upstream's {branch}"[:LONGEST_TITLE]
    with gate.transaction():
        ticket = create_ticket(gate, title, body=_BODY.format(branch=branch), branch=branch)
        set_join(gate, ticket.id, theirs)
    return ticket


def _next_revision(gate: Gate, ticket: Ticket, joined: str, theirs: str) -> str | None:
    """A commit that holds `theirs`, and any conflicts already resolved. None leaves the ticket as it is."""
    git, newest = gate.git, newest_revision(gate, ticket.id)
    if is_busy(gate, ticket) or (newest and has_unsubmitted_work(gate, ticket)):  # someone is resolving it
        return None
    if newest is None or git.is_ancestor(newest.sha, theirs) or not git.is_ancestor(joined, theirs):
        return theirs
    if git.is_ancestor(theirs, newest.sha):
        return newest.sha
    fork = git.merge_base(newest.sha, theirs)
    merged = (
        History(git, gate.db.conn).merge(fork, theirs, newest.sha, gate.tip(ticket.branch)) if fork else None
    )
    if merged and merged.clean:
        return git.commit_tree(merged.tree, [newest.sha, theirs], f"{ticket.title}\n", identity(gate))
    return None if git.is_ancestor(joined, newest.sha) else theirs


def is_busy(gate: Gate, ticket: Ticket) -> bool:
    return is_claimed(gate, ticket.id) or active_run(gate.db.conn, ticket.id) is not None
