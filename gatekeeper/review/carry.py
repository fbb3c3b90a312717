"""Whether a new revision is the same change as an approved one."""

from __future__ import annotations

from itertools import pairwise

from gatekeeper.core.history import History
from gatekeeper.store import revisions
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision
from gatekeeper.store.tickets import get_ticket


def same_change(history: History, approved: Revision, base: str, commit: str) -> bool:
    """Replaying is the test. Patch ids would equate one hunk in two different places."""
    return replays_to(history, approved.base, approved.sha, base, commit)


def commits_match(history: History, approved: Revision, base: str, commit: str) -> bool:
    """True if each commit makes the same change as its counterpart, so history holds nothing unseen."""
    before, after = _chain(history, approved.base, approved.sha), _chain(history, base, commit)
    if before is None or after is None or len(before) != len(after):
        return False
    return all(
        replays_to(history, *old, *new) for old, new in zip(pairwise(before), pairwise(after), strict=True)
    )


def absorbs_lower_work(
    gate: Gate, history: History, approved: Revision, base: str, commit: str, holds: set[int]
) -> bool:
    """True if another ticket's work, on which the approved revision stood, is now folded into its own commits.

    The approval was given while that work had to land by itself. `holds` are the owners of the new commits.
    """
    gone = [sha for sha, owner in lower_commits(gate, approved).items() if owner not in holds]
    tops = gate.git.text("merge-base", "--independent", *gone).split() if gone else []
    return not all(
        gate.git.is_ancestor(top, base) or replays_to(history, top, approved.sha, base, commit)
        for top in tops
    )


def lower_commits(gate: Gate, revision: Revision) -> dict[str, int]:
    """The commits of other tickets that a revision stands on, each with its ticket."""
    owners = revisions.commit_owners(gate, revisions.revision_commits(gate, revision))
    twins = {twin.ticket for twin in revisions.revisions_of_commit(gate, revision.sha)}
    branch = get_ticket(gate, revision.ticket).branch
    others = (get_ticket(gate, number) for number in set(owners.values()) - twins)
    # What has landed on another protected branch may be ported freely.
    below = {other.id for other in others if other.state != "merged" or other.branch == branch}
    return {sha: owner for sha, owner in owners.items() if owner in below}


def replays_to(history: History, old_base: str, old_commit: str, base: str, commit: str) -> bool:
    replayed = history.replay(old_base, old_commit, base)
    return replayed.clean and replayed.tree == history.tree_of(commit)


def _chain(history: History, base: str, commit: str) -> list[str] | None:
    """The base and the commits on it, oldest first. None if there is a merge among them."""
    chain = [base]
    for line in history.ask(
        "rev-list", "--reverse", "--topo-order", "--parents", commit, f"^{base}"
    ).splitlines():
        sha, *parents = line.decode().split()
        if parents != chain[-1:]:
            return None
        chain.append(sha)
    return chain
