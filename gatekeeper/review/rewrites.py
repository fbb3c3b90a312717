"""Recognising work that was amended or rebased: whose it is, and which ticket it continues."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from gatekeeper.core.history import History
from gatekeeper.review.carry import lower_commits, replays_to
from gatekeeper.store import revisions
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision
from gatekeeper.store.tickets import get_ticket

MOST_COMPARED = 200  # commits of one ticket


@dataclass(frozen=True)
class Written:
    """What an amend or a rebase leaves unchanged in a commit, and whether one happened."""

    sha: str
    parents: list[str]
    author: str
    authored: str
    rewritten: bool
    subject: str
    body: str


def read_commits(gate: Gate, commits: Iterable[str]) -> list[Written]:
    if not (names := "\n".join(commits)):
        return []
    fields = "--format=%H%n%P%n%ae%n%at%n%ct%n%s%n%b"
    listing = gate.git.text("log", "-z", "--no-walk=unsorted", "--stdin", fields, data=names.encode())
    rows = (entry.split("\n", 6) for entry in listing.split("\0") if entry)
    return [
        Written(sha, parents.split(), author, at, at != done, subject, body)
        for sha, parents, author, at, done, subject, body in rows
    ]


def rebased_lower_commits(gate: Gate, history: History, ticket: int, commits: list[str]) -> dict[str, int]:
    """New commits that only repeat another ticket's, on which this one stood, each with that ticket.

    Rebasing a stack copies its lower commits too, and must not make them the upper ticket's own.
    """
    lower: dict[str, int] = {}
    for revision in revisions.list_revisions(gate, ticket):
        lower |= lower_commits(gate, revision)
    if not lower:
        return {}
    known = revisions.commit_owners(gate, commits)
    originals = read_commits(gate, lower)
    return {
        new.sha: lower[old.sha]
        for new in read_commits(gate, (sha for sha in commits if sha not in known))
        for old in originals
        if (old.author, old.authored) == (new.author, new.authored)
        and len(old.parents) == len(new.parents) == 1
        and replays_to(history, old.parents[0], old.sha, new.parents[0], new.sha)
    }


def amended_lower_ticket(gate: Gate, ticket: int, commits: list[str]) -> tuple[int, str] | None:
    """The lowest open ticket under this one whose work these commits change, and its new top commit."""
    newest = revisions.get_revision(gate, ticket)
    if not (lower := lower_commits(gate, newest)):
        return None
    olds, news = (read_commits(gate, each) for each in (revisions.revision_commits(gate, newest), commits))
    written = {(old.author, old.authored, old.subject): lower.get(old.sha) for old in olds}
    kept = {(new.author, new.authored, new.subject) for new in news}
    reworded = {key[:2]: owner for key, owner in written.items() if key not in kept}
    owners = revisions.commit_owners(gate, commits)
    copies = rebased_lower_commits(gate, History(gate.git, gate.db.conn), ticket, commits)
    tops, amended = {}, []
    for new in reversed(news[1:]):
        owner = written.get((new.author, new.authored, new.subject), reworded.get((new.author, new.authored)))
        if owner and get_ticket(gate, owner).state == "open":
            tops[owner] = new.sha
            if new.sha not in owners and new.sha not in copies:
                amended.append(owner)
    return (amended[0], tops[amended[0]]) if amended else None


def relatives(
    gate: Gate, branch: str, tree: str, commits: list[str], paths: list[bytes], own: list[Written]
) -> tuple[int | None, int | None]:
    """The open ticket that this work is a rewrite of, or else one that it resembles. `own` is newest first."""
    included, changed = set(commits), set(paths)
    others = [one for one in revisions.newest_open_revisions(gate, branch) if one.sha not in included]
    overlapping = {one.ticket for one in others if changed & revisions.revision_paths(gate, one)}
    if twin := next((one for one in others if one.tree == tree and one.ticket in overlapping), None):
        return twin.ticket, None
    owners = {sha: one.ticket for one in others for sha in _own_commits(gate, one, included)}
    theirs, similar = read_commits(gate, owners), None
    for ours in own:  # from the top, since a rebased stack holds rewrites of the lower tickets too
        sure = []
        for other in (other for other in theirs if other.author == ours.author):
            ticket, same_time = owners[other.sha], ours.authored == other.authored
            signs = (ours.subject == other.subject, ticket in overlapping, ours.rewritten)
            if same_time and sum(signs) >= 2:
                sure.append((signs, ticket))
            elif same_time + signs[0] + signs[1] >= 2:
                similar = similar or ticket
        if sure:
            return max(sure)[1], None
    return None, similar


def _own_commits(gate: Gate, revision: Revision, but_not: set[str]) -> list[str]:
    owners = revisions.commit_owners(gate, revisions.revision_commits(gate, revision))
    own = [sha for sha, owner in owners.items() if owner == revision.ticket and sha not in but_not]
    return own[:MOST_COMPARED]
