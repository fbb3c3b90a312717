"""What has become of each comment: whether the agent has had it, and where its line is in a later revision."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from gatekeeper.policy.names import is_agent
from gatekeeper.repo.diffs import Traced, trace_line
from gatekeeper.review.places import OLD
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import Review, list_reviews
from gatekeeper.store.revisions import Revision, list_revisions
from gatekeeper.store.sent_comments import answered_comments, comments_with_agent

UNSENT, SENT, RESOLVED = "unsent", "sent", "resolved"
_trace = lru_cache(maxsize=4096)(trace_line)  # every refresh of an open review asks


class Followed(NamedTuple):
    review: Review
    state: str  # empty for what is never sent to the agent
    traced: Traced | None  # for a comment on a file of an earlier revision


def follow_comments(gate: Gate, revision: Revision) -> dict[int, Followed]:
    """By review. That the agent has answered resolves nothing, unless the code commented on has changed too."""
    reviews, revisions = list_reviews(gate, revision.ticket), list_revisions(gate, revision.ticket)
    answered = answered_comments(gate, revision.ticket)
    sent = answered | comments_with_agent(gate, revision.ticket)
    settled = {review.subject: review.id for review in reviews if review.kind in ("approve", "dismiss")}
    followed = {}
    for review in reviews:
        traced = None
        if review.path and review.revision < revision.number:
            line, then = None if review.side == OLD else review.line, revisions[review.revision - 1]
            traced = _trace(gate.layout.repo, then.sha, revision.sha, review.path, line)
        if review.kind not in ("comment", "request-changes") or not review.message or is_agent(review.actor):
            state = ""
        elif review.id < settled.get(review.actor, 0) or (
            review.id in answered and traced and traced.changed
        ):
            state = RESOLVED
        else:
            state = SENT if review.id in sent else UNSENT
        followed[review.id] = Followed(review, state, traced)
    return followed
