"""Moving a clone to other commits, always after saving what it held."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.clones import repository, saving
from gatekeeper.clones.conversions import settle_conversions
from gatekeeper.clones.furnishing import place_submodules
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import advance
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.undo import undoable
from gatekeeper.clones.unsaved_files import make_way
from gatekeeper.core.merging import merge_attributes
from gatekeeper.core.text import one_line, to_git
from gatekeeper.policy.names import some
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.store.footings import footings_of, starting_footing
from gatekeeper.store.landings import landing_of
from gatekeeper.store.revisions import list_revisions, newest_revision
from gatekeeper.store.tickets import set_started_from


def reset(clone: TicketClone, git: ShieldedGit, commit: str) -> list[str]:
    with resetting(clone, git, commit) as saved:
        return saved


@contextmanager
def resetting(clone: TicketClone, git: ShieldedGit, commit: str) -> Iterator[list[str]]:
    """Yields the refs that hold the clone's own work. The reset and the block happen together or not at all."""
    gate, ticket = clone.gate, clone.ticket
    target = _fetch(clone, git, commit)
    work = clone.survey(git)
    saving.refuse_unsavable(clone, git, work)
    saved = saving.save_aside(clone, git, work, f"before it was moved to {target[:12]}")
    make_way(clone, git, work, target)
    with undoable(clone, git, work):
        repository.rewind(git, ticket.name, target, work)
        if newest := newest_revision(gate, ticket.id):
            clone.note(followed=newest.number)
        elif base := gate.git.merge_base(target, gate.tip(ticket.branch)):
            set_started_from(gate, ticket, base)
        yield saved
    gate.log.info("clone.reset", ticket=ticket.name, commit=target, saved=saved)


def follow(clone: TicketClone, git: ShieldedGit) -> list[str]:
    """Catch up with a revision from elsewhere, and put the clone's own work on top. Returns what conflicts."""
    gate, name = clone.gate, clone.ticket.name
    revisions = list_revisions(gate, clone.ticket.id)
    if not revisions or (newest := revisions[-1]).number <= clone.notes.followed:
        return []
    history = git.read("logs/HEAD")
    if git.is_ancestor(newest.sha, "HEAD") or f" {newest.sha} " in history:
        clone.note(followed=newest.number)
        return []
    work = clone.survey(git)
    if not saving.is_unsubmitted(clone, git, work) or work.tree == newest.tree:
        reset(clone, git, newest.sha)
        clone.progress.doing(f"Moved {name}'s clone to revision {newest.number}")
        return []
    with resetting(clone, git, newest.sha) as saved:
        own = gate.git.text("rev-parse", saved[0])
        tip = gate.tip(clone.ticket.branch)
        conflicts = apply_change(clone, git, _fork_point(clone, own), own, "this clone's own work", onto=tip)
    outcome = f"It conflicts in {one_line(some(conflicts, 10))}, and" if conflicts else "It"
    clone.warn(
        f"Revision {newest.number} of {name} came from elsewhere, so the clone's own work was put on top "
        f"of it. {outcome} is also saved as it was, at {saved[0]}."
    )
    return conflicts


def follow_before_submitting(clone: TicketClone, git: ShieldedGit) -> None:
    """A revision made from a clone that is behind would silently take back the newer one."""
    if conflicts := follow(clone, git):
        name = clone.ticket.name
        raise GateError(
            "clone-behind",
            f"{name} got a newer revision from elsewhere, and the clone's own work conflicts with it in "
            f"{one_line(some(conflicts, 10))}. Both versions are now in the clone, between conflict markers.",
            Advice("Resolve them, then submit again:", Command("shell", name)),
        )


def start_late(clone: TicketClone, git: ShieldedGit) -> None:
    """A ticket that waited for another starts on what holds the other's work: its footing, or else the tip."""
    gate, ticket = clone.gate, clone.ticket
    footings = footings_of(gate, ticket.id)
    if not (ticket.waits_for or footings) or newest_revision(gate, ticket.id):
        return
    footing = starting_footing(gate, ticket.id)
    work, start = clone.survey(git), footing or gate.tip(ticket.branch)
    if work.head != start and not saving.is_unsubmitted(clone, git, work):
        reset(clone, git, start)
    elif any(git.commit_of(sha) and git.is_ancestor(sha, "HEAD") for sha in footings):
        return  # work that was begun on the parents follows them once it is submitted
    elif (footing or _lacks_awaited_work(clone, git)) and (conflicts := merge(clone, git, start, None)):
        paths = one_line(some(conflicts, 10))
        clone.warn(f"What {ticket.name} waited for was merged into its clone, and conflicts in {paths}.")


def _lacks_awaited_work(clone: TicketClone, git: ShieldedGit) -> bool:
    landings = filter(None, (landing_of(clone.gate, other) for other in clone.ticket.waits_for))
    return any(one.branch == clone.ticket.branch and not git.is_ancestor(one.new, "HEAD") for one in landings)


def merge(clone: TicketClone, git: ShieldedGit, commit: str, base: str | None) -> list[str]:
    gate, ticket = clone.gate, clone.ticket
    target = _fetch(clone, git, commit)
    work = clone.survey(git)
    if target in work.merging:
        return repository.unmerged(git)
    saving.refuse_unsavable(clone, git, work)
    saving.refuse_unfit_for_review(clone, git, work)
    own = saving.import_work(clone, git, work, ticket.title)
    if gate.git.is_ancestor(target, own):
        return []
    if not (base := base or gate.git.merge_base(own, target)):
        reason = f"{ticket.name}'s clone shares no history with {target[:12]}."
        raise GateError("unrelated-history", reason, Command("shell", ticket.name))
    advance(git, work, own)
    work = clone.survey(git)
    saving.save_aside(clone, git, work, f"before {target[:12]} was merged in")
    git.fetch(gate.layout.repo, base)
    label = ticket.branch if target == gate.tip(ticket.branch) else target[:12]
    message = f"Merge {label} into {ticket.name}"
    make_way(clone, git, work, target)
    with undoable(clone, git, work):
        conflicts = apply_change(clone, git, base, target, label, onto=target)
        repository.note_merge(git, target, message)
    if not conflicts:
        merged = clone.survey(git)
        advance(git, merged, saving.import_work(clone, git, merged, message))
    gate.log.info("clone.merged", ticket=ticket.name, commit=target, conflicts=conflicts)
    return conflicts


def apply_change(
    clone: TicketClone,
    git: ShieldedGit,
    base: str,
    commit: str,
    label: str,
    own_label: str = "HEAD",
    *,
    onto: str,
) -> list[str]:
    """`repository.apply_change` with the merge attributes of `onto`, as in the gate, and none of the clone's."""
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", base)
    paths = {path for side in ("HEAD", commit) for path in git.records(*listing, side)}
    rules = merge_attributes(clone.gate.git, onto, list(map(to_git, paths)))
    settle_conversions(git)
    with open(git.scratch / "common" / "info" / "attributes", "ab") as overrides:
        overrides.write(b"* !merge !conflict-marker-size\n" + rules)  # flags know markers of the usual size
    return repository.apply_change(git, base, commit, label, own_label)


def update_submodules(clone: TicketClone, git: ShieldedGit) -> None:
    if (clone.path / ".gitmodules").exists():
        work = clone.survey(git)
        place_submodules(clone, git, saving.import_work(clone, git, work, "Work in progress"))


def _fetch(clone: TicketClone, git: ShieldedGit, name: str) -> str:
    commit = clone.gate.git.commit_of(name)
    if commit is None:
        reason = f"The gate has no commit {one_line(name)}."
        raise GateError("no-commit", reason, Command("ticket show", clone.ticket.name))
    git.fetch(clone.gate.layout.repo, commit, repository.BRANCHES)
    return commit


def _fork_point(clone: TicketClone, own: str) -> str:
    """Where the clone's own work begins: its last revision, or else where it left the branch."""
    gate, ticket = clone.gate, clone.ticket
    revisions = list_revisions(gate, ticket.id)
    left = gate.git.merge_base(own, gate.tip(ticket.branch)) or revisions[-1].base
    for footing in filter(gate.git.commit_of, footings_of(gate, ticket.id)):
        if gate.git.is_ancestor(left, footing) and gate.git.is_ancestor(footing, own):
            left = footing
    for revision in reversed(revisions):
        if gate.git.is_ancestor(revision.sha, own):
            return revision.sha if gate.git.is_ancestor(left, revision.sha) else left
    return left
