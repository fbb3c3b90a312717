"""The codes that scripts rely on, each with its meaning."""

from __future__ import annotations

REFUSALS = {
    "delete": "The push deletes a branch or tag.",
    "non-fast-forward": "The push rewinds or rewrites a protected branch, or moves a tag.",
    "foxtrot": "The branch's old tip would leave its first-parent line.",
    "unreviewed": "A commit belongs to no landing of an open ticket.",
    "stale-revision": "The ticket has a newer revision.",
    "tree-mismatch": "The landing's tree is not the candidate.",
    "conflict": "The change does not replay cleanly on the branch.",
    "empty": "The landing changes nothing.",
    "not-approved": "The change has too few approvals.",
    "changes-requested": "A request for changes stands.",
    "depends-on": "The ticket holds, or waits for, another ticket's unlanded work.",
    "flagged": "A flag was not accepted.",
    "run-active": "An agent is still at work on the ticket.",
    "check-missing": "A required check has no result for this tree.",
    "check-failed": "A required check did not pass on this tree.",
    "reserved-ref": "The ref's name is the gate's own, or looks like another.",
    "too-large": "The push is past a limit.",
    "follows-upstream": "The branch takes only what its upstream has.",
    "drops-upstream": "A ticket that joins upstream would land without upstream's commits.",
    "gate-broken": "The gate could not decide, so it refused.",
}

FLAGS = (
    "secret",
    "tests-weakened",
    "undoes-landed",
    "sensitive-path",
    "out-of-scope",
    "large-file",
    "conflict-markers",
    "run-failed",
)
