"""Which agents and models wrote a revision, found by following its lines through the runs' snapshots."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from gatekeeper.flags.changes import MODE_LINE, compare
from gatekeeper.flags.contents import Contents
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, list_revisions
from gatekeeper.store.run_facts import saved_runs

Edit = tuple[str, str, int]  # "+", "-" or "path"; the line or path; which of its equals it is


@dataclass(frozen=True)
class _Work:
    """The ticket's change at one moment. A person's edits are owned by None."""

    owners: dict[Edit, int | None] = field(default_factory=dict)
    trimmers: frozenset[int] = frozenset()  # runs that only took earlier edits back

    def becomes(self, edits: set[Edit], run: int | None) -> _Work:
        new = edits - self.owners.keys()
        # A brace or a file's name that outlives a rewrite earns nothing, unless that was all that the run did.
        own = set(filter(_has_words, new)) or new
        owners = {edit: self.owners.get(edit, run if edit in own else None) for edit in edits}
        trimmed = {run} if run and edits and edits < self.owners.keys() else set()
        return _Work(owners, self.trimmers | trimmed)


def agents_and_models(gate: Gate, revision: Revision, tip: str) -> tuple[list[str], list[str]]:
    """Those whose work the revision holds, in order of first use."""
    runs = [run for run in saved_runs(gate, revision.ticket) if gate.git.commit_of(run.snapshot)]
    if not runs:
        return [], []
    contents, revisions = Contents(gate.git.git_dir), list_revisions(gate, revision.ticket)

    def edits(commit: str) -> set[Edit]:
        (changes,) = compare(gate.git, contents, [(gate.git.merge_base(tip, commit) or commit, commit)])
        counts: Counter[tuple[str, str]] = Counter(("path", change.path) for change in changes)
        for change in changes:
            counts.update({("+", line): times for line, times in change.added.items()})
            counts.update({("-", line): times for line, times in change.removed.items()})
        return {(*edit, number) for edit, times in counts.items() for number in range(times)}

    work, at_revision = _Work(), {0: _Work()}
    for run in runs:
        if run.from_revision is not None:
            work = at_revision.get(run.from_revision, work)
        for pushed in revisions:
            is_new = pushed.run is None and pushed.number not in at_revision
            if is_new and pushed.sha != run.snapshot and gate.git.is_ancestor(pushed.sha, run.snapshot):
                work = at_revision[pushed.number] = work.becomes(edits(pushed.sha), None)
        by_hand = not run.revision and any(one.sha == run.snapshot and one.run is None for one in revisions)
        work = work.becomes(edits(run.snapshot), None if by_hand else run.id)
        if run.revision:
            at_revision[run.revision] = work
    made_by = next((run.revision for run in runs if run.id == revision.run and run.revision), None)
    work = (at_revision[made_by] if made_by else work).becomes(edits(revision.sha), None)
    authors = {*work.owners.values(), *work.trimmers}
    credited = [run for run in runs if run.id in authors]
    models = [run.model for run in credited if run.model]
    return list(dict.fromkeys(run.agent for run in credited)), list(dict.fromkeys(models))


def _has_words(edit: Edit) -> bool:
    kind, text, _ = edit
    return kind != "path" and not text.startswith(MODE_LINE) and any(map(str.isalnum, text))
