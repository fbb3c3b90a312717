"""Whether a new revision is the same change as an approved one."""

from __future__ import annotations

from itertools import pairwise

from gatekeeper.core.history import History
from gatekeeper.store.revisions import Revision


def same_change(history: History, approved: Revision, base: str, commit: str) -> bool:
    """Replaying is the test. Patch ids would equate one hunk in two different places."""
    return _replays_to(history, approved.base, approved.sha, base, commit)


def commits_match(history: History, approved: Revision, base: str, commit: str) -> bool:
    """True if each commit makes the same change as its counterpart, so history holds nothing unseen."""
    before, after = _chain(history, approved.base, approved.sha), _chain(history, base, commit)
    if before is None or after is None or len(before) != len(after):
        return False
    return all(
        _replays_to(history, *old, *new) for old, new in zip(pairwise(before), pairwise(after), strict=True)
    )


def _replays_to(history: History, old_base: str, old_commit: str, base: str, commit: str) -> bool:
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
