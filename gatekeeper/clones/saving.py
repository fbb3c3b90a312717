"""Saving a clone's work into the gate, refusing what cannot be saved, and naming what is left out."""

from __future__ import annotations

from gatekeeper.clones import lfs
from gatekeeper.clones.repository import REBASE_FOLDERS
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work, autostashes, commit_work, send, side_commits
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import ignored_work_note, named, written_among_setup_output
from gatekeeper.core.text import to_git
from gatekeeper.policy.names import saved_prefix, shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Shell
from gatekeeper.store.footings import footings_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import list_revisions, revisions_of_commit
from gatekeeper.store.tickets import Ticket


def import_work(clone: TicketClone, git: ShieldedGit, work: Work, message: str) -> str:
    """The work as a commit in the gate, with no ref yet."""
    commit = commit_work(git, work, message, clone.user)
    _send(clone, git, [commit])
    return commit


def save_aside(
    clone: TicketClone, git: ShieldedGit, work: Work, why: str, *, sides: bool = False
) -> list[str]:
    """Save what the gate does not already keep, and return the refs. `sides`: branches, stashes, tags."""
    commits = [commit_work(git, work, f"Work in {clone.ticket.name}'s clone {why}", clone.user)]
    commits += (
        side_commits(git) if sides else filter(None, [git.commit_of(f"refs/heads/{clone.ticket.name}")])
    )
    commits += _own_tags(clone, git) if sides else autostashes(git)
    return _keep(clone, git, commits, why)


def save_side_work(clone: TicketClone, git: ShieldedGit) -> list[str]:
    unsaved = unsaved_side_work(clone, git)
    return _keep(clone, git, unsaved, "on another branch or in a stash") if unsaved else []


def import_side_work(clone: TicketClone, git: ShieldedGit) -> list[str]:
    """As commits in the gate, with no refs yet."""
    if unsaved := unsaved_side_work(clone, git):
        _send(clone, git, unsaved)
    return unsaved


def unsaved_side_work(clone: TicketClone, git: ShieldedGit) -> list[str]:
    """The branches and stashes that hold something which neither HEAD nor any ref of the gate has."""
    gate, head = clone.gate, git.commit_of("HEAD")
    sides = [commit for commit in side_commits(git) if commit != head and not git.is_ancestor(commit, "HEAD")]
    return [
        commit
        for commit in sides
        if not gate.git.commit_of(commit) or gate.git.text("rev-list", "-1", commit, "--not", "--all")
    ]


def saved_refs(gate: Gate, ticket: Ticket) -> list[str]:
    return gate.git.text("for-each-ref", "--format=%(refname)", saved_prefix(ticket.id)).split()


def _keep(clone: TicketClone, git: ShieldedGit, commits: list[str], why: str) -> list[str]:
    _send(clone, git, commits)
    return keep_commits(clone, commits, why)


def keep_commits(clone: TicketClone, commits: list[str], why: str) -> list[str]:
    """Gives a ref to each that the gate has, and would not otherwise keep."""
    gate, prefix = clone.gate, saved_prefix(clone.ticket.id)
    taken = [ref.removeprefix(prefix) for ref in saved_refs(gate, clone.ticket)]
    number = max((int(name) for name in taken if name.isdigit()), default=0)
    keepers, refs = known_commits(clone), []
    for commit in commits:
        if _holds_more(clone, commit, keepers):
            number += 1
            refs.append(f"{prefix}{number}")
            gate.git.run("update-ref", refs[-1], commit, "")
            keepers.append(commit)
    if refs:
        gate.log.info("clone.saved", ticket=clone.ticket.name, refs=refs, why=why)
    return refs


def is_unsubmitted(clone: TicketClone, git: ShieldedGit, work: Work) -> bool:
    if work.nested or work.changed_submodules:
        return True
    if work.tree == clone.notes.conflict_tree:
        return False
    if work.merging:
        return True
    if clone.ticket.state == "merged" and work.is_clean and revisions_of_commit(clone.gate, work.head or ""):
        return False  # it went on as another ticket
    if any(revision.tree == work.tree for revision in list_revisions(clone.gate, clone.ticket.id)):
        return False
    if not work.is_clean or work.head is None:
        return not work.is_clean
    return clone.gate.git.commit_of(work.head) is None or _holds_more(clone, work.head, known_commits(clone))


def refuse_unsavable(clone: TicketClone, git: ShieldedGit, work: Work) -> None:
    """Git keeps only a pointer to a repository inside another. The rest is saved before we refuse."""
    if not work.nested and not work.changed_submodules:
        return
    refs = save_aside(clone, git, work, "without the repositories inside it")
    rest = f" Everything else is saved at {refs[0]}." if refs else ""
    if work.nested:
        inner = clone.path / work.nested[0]
        move = Shell(f"mv {shell_word(str(inner / '.git'))} {shell_word(f'{clone.path}.{inner.name}.git')}")
        unstage = f"{_git_in(clone)} update-index --force-remove -- {shell_word(work.nested[0])}"
        reason = f"{inner} is a git repository of its own, so its files cannot be saved or reviewed.{rest}"
        step = Advice("Add it to .gitignore, or make it an ordinary folder:", move, Shell(unstage))
        raise GateError("nested-repository", reason, step)
    raise GateError(
        "submodule-changed",
        f"The submodule {clone.path / work.changed_submodules[0]} holds work of its own, "
        f"which this gate cannot save or review.{rest}",
        "Commit that work and push it to the submodule's own repository, or undo it, then try again.",
    )


def refuse_added_submodules(clone: TicketClone, work: Work) -> None:
    """Before a deletion. One that the gate did not place may hold the only copy of its commits."""
    for path in work.submodules:
        if path not in clone.notes.submodules:
            raise GateError(
                "submodule-changed",
                f"The submodule {clone.path / path} was added in the clone, and may hold work that is nowhere else.",
                Advice(
                    "Keep the clone under another name, and delete it once you are sure:",
                    Shell(f"mv {shell_word(str(clone.path))} {shell_word(f'{clone.path}.kept')}"),
                ),
            )


def refuse_unfit_for_review(clone: TicketClone, git: ShieldedGit, work: Work) -> None:
    name = clone.ticket.name
    if any((git.git_dir / folder).exists() for folder in REBASE_FOLDERS):
        reason = f"{name}'s clone is in the middle of a rebase, so some of its commits would be left out."
        step = Advice("Run `git rebase --continue` or `git rebase --abort` in:", Command("shell", name))
        raise GateError("rebase-in-progress", reason, step)
    copied = sorted(clone.notes.copied)
    if not copied or work.head is None:
        return
    limits = "".join(f"^{commit}\n" for commit in _shared_commits(clone, git))
    question = f"{work.head}\n{limits}--\n" + "".join(f"{path}\n" for path in copied if "\n" not in path)
    options = ("--reverse", "--topo-order", "--full-history", "--ignore-missing", "--stdin")
    if culprit := git.text("rev-list", *options, data=to_git(question)):
        reset = Shell(f"{_git_in(clone)} reset {culprit[:12]}~")
        raise GateError(
            "copied-file-committed",
            f"Commit {culprit[:12]} in {name}'s clone holds a private file from runner.copy.",
            Advice("Take those commits apart, keeping your files, and submit again:", reset),
        )


def known_commits(clone: TicketClone) -> list[str]:
    """Commits that the gate keeps for good, or can make again."""
    revisions = list_revisions(clone.gate, clone.ticket.id)
    footings = filter(clone.gate.git.commit_of, footings_of(clone.gate, clone.ticket.id))
    return [clone.gate.tip(clone.ticket.branch), *(revision.sha for revision in revisions), *footings]


def _shared_commits(clone: TicketClone, git: ShieldedGit) -> list[str]:
    """Commits of the gate that the clone probably has as well. The branch's tip may be too new for that."""
    guesses = [clone.ticket.started_from, git.commit_of(f"refs/remotes/origin/{clone.ticket.branch}")]
    return known_commits(clone) + [each for each in guesses if each and clone.gate.git.commit_of(each)]


def _own_tags(clone: TicketClone, git: ShieldedGit) -> list[str]:
    """The commits of the tags that were made in the clone."""
    listing = ("for-each-ref", "--format=%(objectname)", "refs/tags")
    own = set(git.text(*listing).split()) - set(clone.gate.git.text(*listing).split())
    return list(filter(None, map(git.commit_of, sorted(own))))


def _git_in(clone: TicketClone) -> str:
    return Shell(f"git -C {shell_word(str(clone.path))}")


def _send(clone: TicketClone, git: ShieldedGit, commits: list[str]) -> None:
    known, most_bytes = _shared_commits(clone, git), clone.gate.config.limits.pack_size
    send(git, clone.gate.git, commits, known, most_bytes)
    lfs.save_content(git.work, clone.gate.git, commits, known, most_bytes)


def _holds_more(clone: TicketClone, commit: str, keepers: list[str]) -> bool:
    question = commit + "".join(f"\n^{keeper}" for keeper in keepers) + "\n"
    return bool(clone.gate.git.run("rev-list", "-1", "--stdin", data=question.encode()))


def warn_of_side_work(clone: TicketClone, refs: list[str]) -> None:
    if refs:
        clone.warn(
            "Another branch, a stash or a detached commit in the clone holds work that is not part of "
            f"the ticket's change. It is saved at {', '.join(refs)}."
        )


def warn_of_work_left_out(clone: TicketClone, git: ShieldedGit, work: Work) -> None:
    warn_of_side_work(clone, save_side_work(clone, git))
    if paths := written_among_setup_output(clone, git):
        clone.warn(
            f"Written since set-up, among its output, and so neither saved nor submitted: {named(paths)}. "
            "To keep such a file, commit it in the clone with `git add -f`."
        )
    if note := ignored_work_note(clone, git, work):
        clone.warn(note)
