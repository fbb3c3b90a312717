"""`revert`: a new ticket that takes a landed one back. It is reviewed and checked like any other."""

from __future__ import annotations

from gatekeeper.core.history import History
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.identity import identity
from gatekeeper.review.submit import Submission, submit_commit
from gatekeeper.review.tickets import LONGEST_TITLE, create_ticket
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import Landing, insert_revert, landing_of, open_revert_of
from gatekeeper.store.revisions import list_revisions, newest_revision
from gatekeeper.store.tickets import Ticket
from gatekeeper.store.upstream import LANDED_UPSTREAM, list_proposals


def revert_ticket(gate: Gate, ticket: Ticket, reason: str = "") -> Submission:
    """Asking again gives the revert that is already open."""
    gate.settle()
    if (landing := landing_of(gate, ticket.id)) is None:
        raise _not_landed(gate, ticket)
    with gate.lock(f"revert-{ticket.name}"):
        revert = open_revert_of(gate, ticket.id)
        if revert and (revision := newest_revision(gate, revert.id)):
            return Submission(revert, revision, created=False)
        title = f"Revert {ticket.name}: {ticket.title}"[:LONGEST_TITLE]
        commit = _reverse(gate, ticket, landing, title)
        if revert is None:
            body = f"Take back {ticket.name}, which landed as {landing.new[:12]}. Keep what has landed since."
            with gate.transaction():
                revert = create_ticket(gate, title, body=f"{body}\n\n{reason}", branch=landing.branch)
                insert_revert(gate, revert.id, ticket.id)
        return submit_commit(gate, revert, commit, message=reason)


def _not_landed(gate: Gate, ticket: Ticket) -> GateError:
    problem = f"{ticket.name} has not landed, so there is nothing to revert."
    if list_proposals(gate, ticket.id):
        problem += " If its pull request was merged, the gate has yet to see that."
        return GateError("not-landed", problem, Command("upstream pull"))
    problem += " To give it up, close it." * (ticket.state == "open")
    return GateError("not-landed", problem, Command("ticket show", ticket.name))


def _reverse(gate: Gate, ticket: Ticket, landing: Landing, title: str) -> str:
    """On the tip if it applies there. Otherwise on the landing, so that it conflicts like any stale ticket."""
    git, history, tip = gate.git, History(gate.git, gate.db.conn), gate.tip(landing.branch)
    message, user = f"{title}\n\nThis reverts commit {landing.new}.\n", identity(gate)
    undo = git.commit_tree(_tree_without(gate, history, ticket, landing), [landing.new], message, user)
    on_tip = history.merge(landing.new, undo, tip)
    if not on_tip.clean:
        return undo
    if on_tip.tree == history.tree_of(tip):
        problem = f"Nothing of {ticket.name} is left on {landing.branch}, so a revert would change no file."
        raise GateError("empty", problem, Command("ticket show", ticket.name))
    return git.commit_tree(on_tip.tree, [tip], message, user)


def _tree_without(gate: Gate, history: History, ticket: Ticket, landing: Landing) -> str:
    before = history.tree_of(landing.old)
    if landing.kind != LANDED_UPSTREAM:
        return before
    # Upstream's commit may hold more than the ticket, and the rest is not ours to take back.
    revision = next(each for each in list_revisions(gate, ticket.id) if each.id == landing.revision)
    alone = history.merge(revision.base, revision.sha, landing.old)
    applied = gate.git.commit_tree(alone.tree, [landing.old], "apply")
    rest = history.merge(applied, gate.git.commit_tree(before, [applied], "undo"), landing.new)
    return rest.tree if alone.clean and rest.clean else before
