"""Saving a clone's work into the gate, and refusing work that cannot be saved whole."""

from __future__ import annotations

from gatekeeper.clones.repository import REBASE_FOLDERS
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work, autostashes, commit_work, send, side_commits
from gatekeeper.clones.ticket_clone import Desk
from gatekeeper.core.text import to_git
from gatekeeper.policy.names import saved_prefix, shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Shell
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import list_revisions, revisions_of_commit
from gatekeeper.store.tickets import Ticket


def import_work(desk: Desk, git: ShieldedGit, work: Work, message: str) -> str:
    """The work as a commit in the gate, with no ref yet."""
    commit = commit_work(git, work, message)
    _send(desk, git, [commit])
    return commit


def save_aside(desk: Desk, git: ShieldedGit, work: Work, why: str, *, sides: bool = False) -> list[str]:
    """Save what the gate does not already keep, and return the refs. `sides`: branches, stashes, tags."""
    commits = [commit_work(git, work, f"Work in {desk.ticket.name}'s clone {why}")]
    commits += side_commits(git) if sides else filter(None, [git.commit_of(f"refs/heads/{desk.ticket.name}")])
    commits += _own_tags(desk, git) if sides else autostashes(git)
    return _keep(desk, git, commits, why)


def save_side_work(desk: Desk, git: ShieldedGit) -> list[str]:
    unsaved = unsaved_side_work(desk, git)
    return _keep(desk, git, unsaved, "on another branch or in a stash") if unsaved else []


def unsaved_side_work(desk: Desk, git: ShieldedGit) -> list[str]:
    """The branches and stashes that hold something which neither HEAD nor any ref of the gate has."""
    gate, head = desk.gate, git.commit_of("HEAD")
    sides = [commit for commit in side_commits(git) if commit != head and not git.is_ancestor(commit, "HEAD")]
    return [
        commit
        for commit in sides
        if not gate.git.commit_of(commit) or gate.git.text("rev-list", "-1", commit, "--not", "--all")
    ]


def saved_refs(gate: Gate, ticket: Ticket) -> list[str]:
    return gate.git.text("for-each-ref", "--format=%(refname)", saved_prefix(ticket.id)).split()


def _keep(desk: Desk, git: ShieldedGit, commits: list[str], why: str) -> list[str]:
    _send(desk, git, commits)
    gate, prefix = desk.gate, saved_prefix(desk.ticket.id)
    taken = [ref.removeprefix(prefix) for ref in saved_refs(gate, desk.ticket)]
    number = max((int(name) for name in taken if name.isdigit()), default=0)
    keepers, refs = known_commits(desk), []
    for commit in commits:
        if _holds_more(desk, commit, keepers):
            number += 1
            refs.append(f"{prefix}{number}")
            gate.git.run("update-ref", refs[-1], commit, "")
            keepers.append(commit)
    if refs:
        gate.log.info("clone.saved", ticket=desk.ticket.name, refs=refs, why=why)
    return refs


def is_unsubmitted(desk: Desk, git: ShieldedGit, work: Work) -> bool:
    if work.nested or work.changed_submodules:
        return True
    if work.tree == desk.notes.conflict_tree:
        return False
    if work.merging:
        return True
    if desk.ticket.state == "merged" and work.is_clean and revisions_of_commit(desk.gate, work.head or ""):
        return False  # it went on as another ticket
    if any(revision.tree == work.tree for revision in list_revisions(desk.gate, desk.ticket.id)):
        return False
    if not work.is_clean or work.head is None:
        return not work.is_clean
    return desk.gate.git.commit_of(work.head) is None or _holds_more(desk, work.head, known_commits(desk))


def refuse_unsavable(desk: Desk, git: ShieldedGit, work: Work) -> None:
    """Git keeps only a pointer to a repository inside another. The rest is saved before we refuse."""
    if not work.nested and not work.changed_submodules:
        return
    refs = save_aside(desk, git, work, "without the repositories inside it")
    rest = f" Everything else is saved at {refs[0]}." if refs else ""
    if work.nested:
        inner = desk.clone / work.nested[0]
        move = Shell(f"mv {shell_word(str(inner / '.git'))} {shell_word(f'{desk.clone}.{inner.name}.git')}")
        unstage = f"{_git_in(desk)} update-index --force-remove -- {shell_word(work.nested[0])}"
        reason = f"{inner} is a git repository of its own, so its files cannot be saved or reviewed.{rest}"
        step = Advice("Add it to .gitignore, or make it an ordinary folder:", move, Shell(unstage))
        raise GateError("nested-repository", reason, step)
    raise GateError(
        "submodule-changed",
        f"The submodule {desk.clone / work.changed_submodules[0]} holds work of its own, "
        f"which this gate cannot save or review.{rest}",
        "Commit that work and push it to the submodule's own repository, or undo it, then try again.",
    )


def refuse_added_submodules(desk: Desk, work: Work) -> None:
    """Before a deletion. One that the gate did not place may hold the only copy of its commits."""
    for path in work.submodules:
        if path not in desk.notes.submodules:
            raise GateError(
                "submodule-changed",
                f"The submodule {desk.clone / path} was added in the clone, and may hold work that is nowhere else.",
                Advice(
                    "Keep the clone under another name, and delete it once you are sure:",
                    Shell(f"mv {shell_word(str(desk.clone))} {shell_word(f'{desk.clone}.kept')}"),
                ),
            )


def refuse_unfit_for_review(desk: Desk, git: ShieldedGit, work: Work) -> None:
    name = desk.ticket.name
    if any((git.git_dir / folder).exists() for folder in REBASE_FOLDERS):
        reason = f"{name}'s clone is in the middle of a rebase, so some of its commits would be left out."
        step = Advice("Run `git rebase --continue` or `git rebase --abort` in:", Command("shell", name))
        raise GateError("rebase-in-progress", reason, step)
    copied = sorted(desk.notes.copied)
    if not copied or work.head is None:
        return
    limits = "".join(f"^{commit}\n" for commit in _shared_commits(desk, git))
    question = f"{work.head}\n{limits}--\n" + "".join(f"{path}\n" for path in copied if "\n" not in path)
    options = ("--reverse", "--topo-order", "--full-history", "--ignore-missing", "--stdin")
    if culprit := git.text("rev-list", *options, data=to_git(question)):
        reset = Shell(f"{_git_in(desk)} reset {culprit[:12]}~")
        raise GateError(
            "copied-file-committed",
            f"Commit {culprit[:12]} in {name}'s clone holds a private file from runner.copy.",
            Advice("Take those commits apart, keeping your files, and submit again:", reset),
        )


def known_commits(desk: Desk) -> list[str]:
    """Commits that the gate keeps for good."""
    revisions = list_revisions(desk.gate, desk.ticket.id)
    return [desk.gate.tip(desk.ticket.branch), *(revision.sha for revision in revisions)]


def _shared_commits(desk: Desk, git: ShieldedGit) -> list[str]:
    """Commits of the gate that the clone probably has as well. The branch's tip may be too new for that."""
    guesses = [desk.ticket.started_from, git.commit_of(f"refs/remotes/origin/{desk.ticket.branch}")]
    return known_commits(desk) + [each for each in guesses if each and desk.gate.git.commit_of(each)]


def _own_tags(desk: Desk, git: ShieldedGit) -> list[str]:
    """The commits of the tags that were made in the clone."""
    listing = ("for-each-ref", "--format=%(objectname)", "refs/tags")
    own = set(git.text(*listing).split()) - set(desk.gate.git.text(*listing).split())
    return list(filter(None, map(git.commit_of, sorted(own))))


def _git_in(desk: Desk) -> str:
    return Shell(f"git -C {shell_word(str(desk.clone))}")


def _send(desk: Desk, git: ShieldedGit, commits: list[str]) -> None:
    send(git, desk.gate.git, commits, _shared_commits(desk, git), desk.gate.config.limits.pack_size)


def _holds_more(desk: Desk, commit: str, keepers: list[str]) -> bool:
    question = commit + "".join(f"\n^{keeper}" for keeper in keepers) + "\n"
    return bool(desk.gate.git.run("rev-list", "-1", "--stdin", data=question.encode()))
