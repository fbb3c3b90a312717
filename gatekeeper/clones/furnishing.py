"""Furnishing a clone with submodules, copied files and set-up output, none of which is the ticket's work."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from gatekeeper.clones.downloads import lending_downloads
from gatekeeper.clones.repository import BRANCHES, TAGS, start_repository
from gatekeeper.clones.settings import Settings, ignore_patterns, write_ignores
from gatekeeper.clones.setup import SETUP_SECONDS, copy_file, files_to_copy, read_listing, state_of
from gatekeeper.clones.setup_inputs import idle_inputs, load_reads, save_reads, setup_key
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import GITLINK, PLACED, Work, survey
from gatekeeper.clones.submodules import Submodule, registrations, submodules_of
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line, printable, to_git
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.reads import watching
from gatekeeper.sandbox.streaming import stream

# While set-up runs: an index of the clone from before it, and a file whose time says when it was last alive.
_BEFORE, _PULSE = "before-setup.index", "setup.pulse"
_PULSE_SLACK_SECONDS = 1
_READS = "setup-reads.json"
_MOST_NAMED_SINGLY = 200  # files of one folder; git tries every ignore pattern on every file


def place_submodules(clone: TicketClone, git: ShieldedGit, tree: str) -> None:
    """One that cannot be had is reported, and does not keep anyone from working on the rest."""
    try:
        submodules = submodules_of(clone.gate, tree, clone.gate.tip(clone.ticket.branch))
    except GateError as error:
        clone.warn(f"{error.message} The clone goes without its submodules.")
        return
    if not submodules:
        return
    settings: dict[str, Settings] = {"": registrations(submodules, "")}
    for each in submodules:
        origin = {"remote.origin.url": each.url, "remote.origin.fetch": BRANCHES}
        settings[each.path] = origin | registrations(submodules, each.path)
        _place(clone, git, each)
        if pointers := each.lfs_pointers():
            clone.warn(
                f"The submodule {one_line(each.path)} uses Git LFS, and its content could not be fetched. "
                f"Files such as {one_line(pointers[0])} are only pointers in the clone."
            )
    if settings != clone.notes.submodules:
        clone.note(submodules=settings)
        clone.configure()


def _place(clone: TicketClone, git: ShieldedGit, submodule: Submodule) -> None:
    folder = clone.path / submodule.path
    if folder.resolve() != folder or not folder.is_dir():
        return
    if not any(folder.iterdir()):
        clone.progress.doing(f"Adding the submodule {one_line(submodule.path)}")
        start_repository(folder)
    for inner in git.inside(submodule.path):
        head, placed = inner.commit_of("HEAD"), inner.commit_of(PLACED)
        if head == submodule.commit:
            inner.run("update-ref", PLACED, head)
        elif head is None or (head == placed and survey(inner).is_clean):
            inner.fetch(str(submodule.mirror), BRANCHES, TAGS, submodule.commit)
            inner.run("checkout", "--quiet", "--force", "--detach", submodule.commit, "--")
            inner.run("update-ref", PLACED, submodule.commit)


def copy_files(clone: TicketClone, git: ShieldedGit) -> None:
    """A file is copied again only when it is missing or its source has changed."""
    sources = files_to_copy(clone.gate, clone.warn)
    if not sources:
        return
    before = clone.notes.copied
    tracked = set(git.records("ls-files", "-z")) - before.keys()
    states = {place: state_of(file) for place, file in sources.items() if place not in tracked}
    # Named before they arrive, so that no crash leaves one where a snapshot would take it.
    clone.note(copied={**dict.fromkeys(states, ""), **before})
    write_ignores(clone.path, ignore_patterns(sorted(clone.kept_out)))
    reads = load_reads(clone.folder / _READS)
    stale = [
        place
        for place, state in states.items()
        if before.get(place) != state or not os.path.lexists(clone.path / place)
    ]
    if any(
        reads.gap or place not in before or place in reads.opened or place in reads.changed for place in stale
    ):
        clone.note(setup_key="")  # set-up may use or rewrite what is copied
    for place in stale:
        copy_file(sources[place], clone.path, place)
    clone.note(copied={**before, **states})


def run_setup(clone: TicketClone, git: ShieldedGit, confinement: Confinement) -> None:
    runner, notes = clone.gate.config.runner, clone.notes
    work = clone.survey(git)
    files, earlier = (
        read_listing(git.run("ls-tree", "-r", "-z", work.tree)),
        load_reads(clone.folder / _READS),
    )
    # No result rests on a clone, so a new file far from all that set-up touched does not hold the agent up.
    key = setup_key(runner, files, earlier, strict=False)
    if key == notes.setup_key and all(os.path.lexists(clone.path / name) for name in notes.setup_made):
        return
    for warning in idle_inputs(runner, files):
        clone.warn(warning)
    clone.progress.doing(f"Setting up: {one_line(runner.setup)}")
    clone.note(setup_key="")
    present, pulse = set(os.listdir(clone.path)), clone.folder / _PULSE
    log = Path(clone.gate.layout.logs, "setup", f"{clone.ticket.name}.log")
    log.parent.mkdir(parents=True, exist_ok=True)

    def on_output(text: str) -> None:
        pulse.touch()
        if line := one_line(text.strip().rpartition("\n")[2]):
            clone.progress.doing(f"Setting up: {line[:200]}")

    pulse.touch()
    shutil.copy2(work.index, clone.folder / f"{_BEFORE}.new")
    os.replace(clone.folder / f"{_BEFORE}.new", clone.folder / _BEFORE)
    try:
        with (
            open(log, "wb") as file,
            lending_downloads(clone.gate, confinement, clone.folder / "downloads"),
            watching(clone.path, {*files, *notes.copied}) as reads,
        ):
            ending = stream(confinement, runner.setup, file, SETUP_SECONDS, on_output)
    finally:
        pulse.touch()
        clone.configure()
        settle_setup(clone, git)
    for refusal in ending.refusals:
        clone.warn(Advice(refusal.message, refusal.next_step))
    # Over its own output, a set-up such as `make` skips files that it read the first time.
    reads.opened |= earlier.opened
    reads.changed |= earlier.changed
    if notes.setup_made or notes.setup_key:
        reads.gap = reads.gap or earlier.gap
    save_reads(clone.folder / _READS, reads)
    if ending.status == 0 and not ending.limit:
        key = setup_key(runner, files, reads, strict=False)
        made = {*notes.setup_made, *(set(os.listdir(clone.path)) - present)}
        clone.note(setup_key=key, setup_made=[name for name in made if os.path.lexists(clone.path / name)])
        return
    how = "did not finish in an hour" if ending.status is None else f"exited with {ending.status}"
    last = "\n".join(printable(redact(ending.tail)).strip().split("\n")[-8:])
    message = (
        f"runner.setup {how} in {clone.ticket.name}'s clone. Its whole output is in {log}.\n{last}".strip()
    )
    if not _is_untouched(clone, git, work):
        # The ticket's own change may be the cause, and the agent must be able to mend that.
        clone.warn(ending.limit.message if ending.limit else message)
        return
    step = Advice("Try it by hand:", Command("shell", clone.ticket.name))
    cure = ending.refusals[0].next_step if ending.refusals else ""
    raise ending.limit or GateError("setup-failed", message, cure or step)


def settle_setup(clone: TicketClone, git: ShieldedGit) -> None:
    """Keep what set-up made out of revisions, and undo its edits. Also finishes after one that was killed."""
    if not (clone.folder / _BEFORE).exists():
        return
    env = {"GIT_INDEX_FILE": str(shutil.copy2(clone.folder / _BEFORE, git.scratch))}
    ended = setup_ended_at(clone) + _PULSE_SLACK_SECONDS

    def by_setup(path: str) -> bool:
        place = clone.path / path
        nearest = next(each for each in (place, *place.parents) if os.path.lexists(each))
        return nearest.lstat().st_ctime <= ended

    known = {
        entry.partition("\t")[2]: entry[:6] for entry in git.records("ls-files", "-z", "--stage", env=env)
    }
    others = [path.rstrip("/") for path in git.records("ls-files", "-z", "-o", "--exclude-standard", env=env)]
    made = {path for path in others if by_setup(path)}
    output = _outermost(made, [*known, *(set(others) - made)])
    clone.note(setup_output=sorted({*clone.notes.setup_output, *output}))
    write_ignores(clone.path, ignore_patterns(sorted(clone.kept_out)))
    changed = git.records("diff-files", "--name-only", "-z", "--ignore-submodules", env=env)
    if edited := [path for path in changed if known[path] != GITLINK and by_setup(path)]:
        git.run("checkout-index", "--force", "-z", "--stdin", data=to_git("\0".join(edited) + "\0"), env=env)
        clone.gate.log.info("setup.edits-undone", ticket=clone.ticket.name, paths=edited[:50])
    (clone.folder / _BEFORE).unlink()


def setup_ended_at(clone: TicketClone) -> float:
    return (clone.folder / _PULSE).stat().st_mtime


def _outermost(made: Iterable[str], others: Iterable[str]) -> set[str]:
    """Name a large folder in place of its files when it holds nothing else. A small one may get real work."""
    shared = {str(folder) for path in others for folder in PurePosixPath(path).parents} | {"."}
    ways = ([*map(str, reversed(PurePosixPath(path).parents)), path] for path in made)
    roots = {way[-1]: next((step for step in way if step not in shared), way[-1]) for way in ways}
    sizes = Counter(roots.values())
    return {root if sizes[root] > _MOST_NAMED_SINGLY else path for path, root in roots.items()}


def _is_untouched(clone: TicketClone, git: ShieldedGit, work: Work) -> bool:
    return work.is_clean and git.is_ancestor("HEAD", f"refs/remotes/origin/{clone.ticket.branch}")
