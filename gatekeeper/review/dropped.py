"""What a revision no longer changes. A reset, a stale push or an aborted merge drops work without a trace."""

from __future__ import annotations

from gatekeeper.core.history import History
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.names import some
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, get_revision, revision_paths

_MOST_NAMED = 8


def dropped_files_note(gate: Gate, revision: Revision) -> str | None:
    if revision.number == 1:
        return None
    earlier = get_revision(gate, revision.ticket, revision.number - 1)
    dropped = revision_paths(gate, earlier) - revision_paths(gate, revision)
    if dropped and earlier.base != revision.base:  # the branch may have brought the same change, or a rename
        history = History(gate.git, gate.db.conn)
        replayed = history.merge(earlier.base, earlier.sha, revision.base)
        dropped &= set(history.changed_paths(revision.base, replayed.tree))
    if not dropped:
        return None
    names = [one_line(from_git(path)) for path in sorted(dropped)]
    return (
        f"Revision {revision.number} leaves out what revision {earlier.number} did to "
        f"{some(names, _MOST_NAMED)}. That work is still at {earlier.ref}."
    )
