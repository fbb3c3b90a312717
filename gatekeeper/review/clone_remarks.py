"""Work in a clone that a snapshot of its files leaves out, which must not go unmentioned."""

from __future__ import annotations

import os
from collections.abc import Iterator

from gatekeeper.core.text import one_line
from gatekeeper.repo.shielded import ShieldedGit
from gatekeeper.review.clone_saving import save_side_work
from gatekeeper.review.clone_setup import setup_ended_at
from gatekeeper.review.desk import Desk

_MOST_NAMED = 5


def warn_of_work_left_out(desk: Desk, git: ShieldedGit) -> None:
    if refs := save_side_work(desk, git):
        desk.warn(
            "Another branch, a stash or a detached commit in the clone holds work that is not part of "
            f"the ticket's change. It is saved at {', '.join(refs)}."
        )
    changed = set(_changed_setup_output(desk))
    if changed and (paths := sorted(changed - set(git.records("ls-files", "-z")))):
        named = one_line(", ".join(paths[:_MOST_NAMED])) + " and more" * (len(paths) > _MOST_NAMED)
        desk.warn(
            f"Written since set-up, among its output, and so neither saved nor submitted: {named}. "
            "To keep such a file, commit it in the clone with `git add -f`."
        )


def _changed_setup_output(desk: Desk) -> Iterator[str]:
    if not (roots := desk.notes.setup_output):
        return
    ended = setup_ended_at(desk)
    for root in roots:
        place = desk.clone / root
        if place.resolve() != place:
            continue
        walked = (
            os.path.join(folder, name)
            for folder, _, names in os.walk(place)
            if os.path.basename(folder) != "__pycache__"
            for name in names
        )
        for path in [str(place)] if place.is_file() else walked:
            if os.path.isfile(path) and os.lstat(path).st_mtime > ended:
                yield os.path.relpath(path, desk.clone).replace(os.sep, "/")
