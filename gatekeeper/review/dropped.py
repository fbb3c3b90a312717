"""What a revision no longer changes. A reset, a stale push or an aborted merge drops work without a trace."""

from __future__ import annotations

from collections.abc import Iterable

from gatekeeper.core.history import History
from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.policy.names import some
from gatekeeper.repo.rebasing import unmarked_conflicts
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, get_revision, revision_paths

_MOST_NAMED = 8


def dropped_files_note(gate: Gate, revision: Revision) -> str | None:
    if revision.number == 1:
        return None
    earlier = get_revision(gate, revision.ticket, revision.number - 1)
    dropped = revision_paths(gate, earlier) - revision_paths(gate, revision)
    unmarked: list[str] = []
    if earlier.base != revision.base:  # the branch may have brought the same change, or a rename
        history = History(gate.git, gate.db.conn)
        replayed = history.merge(earlier.base, earlier.sha, revision.base)
        unmarked = unmarked_conflicts(gate, replayed)
        dropped &= {*history.changed_paths(revision.base, replayed.tree), *map(to_git, replayed.conflicts)}
    notes = []
    if dropped:
        notes.append(
            f"Revision {revision.number} leaves out what revision {earlier.number} did to "
            f"{_named(map(from_git, dropped))}. That work is still at {earlier.ref}."
        )
    if others := [path for path in unmarked if to_git(path) not in dropped]:
        notes.append(
            f"Revision {earlier.number} conflicted with its branch in {_named(others)}, where git leaves no "
            f"markers. Check which side revision {revision.number} kept."
        )
    return " ".join(notes) or None


def _named(paths: Iterable[str]) -> str:
    return some([one_line(path) for path in sorted(paths)], _MOST_NAMED)
