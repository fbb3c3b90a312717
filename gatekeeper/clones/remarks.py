"""Work in a clone that a snapshot of its files leaves out, which must not go unmentioned."""

from __future__ import annotations

from gatekeeper.clones.saving import save_side_work
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import ignored_work_note, named, written_among_setup_output


def warn_of_work_left_out(clone: TicketClone, git: ShieldedGit, work: Work) -> None:
    if refs := save_side_work(clone, git):
        clone.warn(
            "Another branch, a stash or a detached commit in the clone holds work that is not part of "
            f"the ticket's change. It is saved at {', '.join(refs)}."
        )
    if paths := written_among_setup_output(clone, git):
        clone.warn(
            f"Written since set-up, among its output, and so neither saved nor submitted: {named(paths)}. "
            "To keep such a file, commit it in the clone with `git add -f`."
        )
    if note := ignored_work_note(clone, git, work):
        clone.warn(note)
