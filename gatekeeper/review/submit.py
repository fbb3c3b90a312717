"""Making a revision from a commit. The command line, runs and pushes all submit through here."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.core.evidence import active_run, joined_commit
from gatekeeper.core.history import History
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.flags import Flag
from gatekeeper.flags.current import Scan, scan_revision
from gatekeeper.policy.names import saved_prefix, shell_word, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.carry import absorbs_lower_work, commits_match, same_change
from gatekeeper.review.chains import Footing, footing_under, is_behind
from gatekeeper.review.dropped import dropped_files_note
from gatekeeper.review.lfs import LfsFile, find_lfs_files, record_lfs_files, require_content
from gatekeeper.review.rewrites import rebased_lower_commits
from gatekeeper.review.size import measure
from gatekeeper.review.tickets import clean_text, require_open, require_undecided
from gatekeeper.store import revisions
from gatekeeper.store.board import set_size
from gatekeeper.store.footings import ask_to_follow, set_footing
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import list_reviews
from gatekeeper.store.revisions import Revision
from gatekeeper.store.tickets import Ticket, set_columns

PACK_REFS_EVERY = 50  # git reads every loose ref on each push


@dataclass(frozen=True)
class Submission:
    ticket: Ticket
    revision: Revision
    created: bool  # False: this commit already was the newest revision
    notes: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        verb = "now has" if self.created else "already has this as"
        which = f"revision {self.revision.number} ({self.revision.sha[:12]})"
        return f"{self.ticket.name} {verb} {which}: {self.ticket.title}"


@dataclass(frozen=True)
class Change:
    """A commit, examined against a branch."""

    commit: str
    tree: str
    base: str
    tip: str
    commits: list[str]
    paths: list[bytes]
    lfs_files: set[LfsFile]
    footing: Footing | None = None  # the base, when that is not on the branch


def submit_clone(gate: Gate, ticket: Ticket, message: str = "", progress: Progress = SILENT) -> Submission:
    """Submit everything in the ticket's clone, committed or not."""
    from gatekeeper.clones.ticket_clone import TicketClone
    from gatekeeper.clones.workspace import has_unsubmitted_work, snapshot
    from gatekeeper.review.leftovers import carry_on

    if ticket.state == "merged" and has_unsubmitted_work(gate, ticket):
        reason = f"{ticket.name} has already landed on {ticket.branch}, without the newest work in its clone."
        raise GateError("ticket-merged", reason, carry_on(gate, ticket))
    ticket = require_open(gate, ticket)
    require_idle(gate, ticket)
    TicketClone(gate, ticket).require_clone()
    message = clean_text(message)
    ref = f"{saved_prefix(ticket.id)}submit"
    commit = snapshot(gate, ticket, ref, message or ticket.title, commit=True, progress=progress)
    submission = submit_commit(gate, ticket, commit, message=message)
    gate.git.run("update-ref", "-d", ref, commit)
    return submission


def submit_commit(
    gate: Gate,
    ticket: Ticket,
    commit: str,
    *,
    author: str | None = None,
    run: int | None = None,
    message: str = "",
    refresh_base: bool = False,
    rebases: Revision | None = None,
) -> Submission:
    """`commit` must be in the gate. Give `run` only for a run that succeeded.

    The newest revision's commit changes nothing, unless `refresh_base` is set and its base has moved.
    `rebases` is the revision that this commit was made from by gatekeeper, and must still be the newest.
    """
    with gate.lock(f"submit-{ticket.name}"):
        ticket = require_open(gate, ticket)
        newest = revisions.newest_revision(gate, ticket.id)
        if rebases and rebases != newest:
            reason = f"A newer revision of {ticket.name} arrived meanwhile, and it stays the newest."
            raise GateError("stale-revision", reason, Command("ticket update", ticket.name))
        if newest and newest.sha == commit and not refresh_base:
            return Submission(ticket, newest, created=False)
        joins = joined_commit(gate.db.conn, ticket.id) is not None
        change = examine(gate, ticket.branch, commit, ticket, history_only=joins)
        if newest and (newest.sha, newest.base) == (commit, change.base):
            return Submission(ticket, newest, created=False)
        scan = scan_revision(gate, ticket, change.base, commit, run, rebases)
        return store_revision(
            gate, ticket, change, scan, author=author, run=run, message=message, own_part=bool(rebases)
        )


def require_idle(gate: Gate, ticket: Ticket) -> None:
    if (run := active_run(gate.db.conn, ticket.id)) is not None:
        reason = f"Run R-{run} is still at work on {ticket.name}."
        raise GateError("run-active", reason, Command("session follow", ticket.name))


def examine(
    gate: Gate, branch: str, commit: str, ticket: Ticket | None = None, *, history_only: bool = False
) -> Change:
    """Refuses what could never land, before it becomes a revision. `history_only` lets it change no file."""
    history, tip = History(gate.git, gate.db.conn), gate.tip(branch)
    if gate.git.commit_of(commit) != commit:
        reason = f"{commit[:12]} is not a commit."
        raise GateError("not-a-commit", reason, "Push a commit, not a tag or a tree.")
    base = gate.git.merge_base(tip, commit)
    if base is None:
        reason = f"Commit {commit[:12]} shares no history with {branch}."
        step = f"Rebase the work on {shell_word(branch)} and submit again."
        raise GateError("unrelated-history", reason, step)
    limit = gate.config.limits.commits
    commits = history.ask("rev-list", f"-{limit + 1}", commit, f"^{tip}", "--").decode().split()
    if len(commits) > limit:
        reason = f"The work has more than {limit:,} commits. Squash them, or raise limits.commits."
        raise GateError("too-large", reason, Command("config get limits.commits"))
    if footing := footing_under(gate, ticket, commits, base) if ticket else None:
        base = footing.sha
    paths = history.changed_paths(base, commit)
    if not paths and not (history_only and commits):
        beneath = ", ".join(map(ticket_name, footing.parents)) if footing else branch
        reason = f"There is nothing to submit: no file differs from {beneath}."
        raise GateError("empty", reason, "Change a file, then submit again.")
    # Nobody here can supply what upstream has lost of its own older commits.
    lfs_files = find_lfs_files(gate, base, commit, [] if history_only else commits, tip)
    require_content(gate, lfs_files, ticket.id if ticket else None)
    return Change(commit, history.tree_of(commit), base, tip, commits, paths, lfs_files, footing)


def store_revision(
    gate: Gate,
    ticket: Ticket,
    change: Change,
    scan: Scan,
    *,
    author: str | None = None,
    run: int | None = None,
    message: str = "",
    own_part: bool = False,
) -> Submission:
    """`own_part`: gatekeeper made these commits, from the ticket's own alone."""
    history = History(gate.git, gate.db.conn)
    copies = {} if own_part else rebased_lower_commits(gate, history, ticket.id, change.commits)
    holds = {*copies.values(), *revisions.commit_owners(gate, change.commits).values()}

    def find_carries() -> list[tuple[Revision, bool]]:
        return [
            (source, match)
            for source, match in _carries(gate, history, ticket, change, scan.flags)
            if own_part or not absorbs_lower_work(gate, history, source, change.base, change.commit, holds)
        ]

    find_carries()  # does the slow merges before the write lock is taken
    size = measure(gate, change.base, change.commit)
    with gate.transaction():
        require_undecided(gate, ticket)
        carries = find_carries()
        columns = {"sha": change.commit, "tree": change.tree, "base": change.base, "run": run}
        revision = revisions.insert_revision(
            gate,
            ticket.id,
            change.commits,
            change.paths,
            author=author or gate.actor,
            message=clean_text(message),
            **columns,
        )
        revisions.set_owners(gate, copies)
        if change.footing:
            set_footing(gate, ticket.id, *change.footing)
        if is_behind(gate, ticket):
            ask_to_follow(gate, ticket.id)
        scan.store(gate, revision)
        record_lfs_files(gate, revision.id, change.lfs_files)
        set_size(gate, revision, size)
        for source, match in carries:
            revisions.insert_carry(gate, revision, source, match)
        set_columns(gate, ticket.id)
        gate.record("revision", ticket.id, number=revision.number, commit=revision.sha, base=revision.base)
        # Last, so that no stored revision is ever without its ref.
        gate.git.run("update-ref", revision.ref, revision.sha)
    gate.log.info(
        "submitted", ticket=ticket.name, revision=revision.number, commit=revision.sha, actor=revision.author
    )
    if revision.id % PACK_REFS_EVERY == 0:
        _pack_refs(gate)
    notes = [
        f"It is the same change as revision {source.number}, so approvals carry over."
        for source, _ in carries
    ]
    said = filter(None, [*notes[-1:], dropped_files_note(gate, revision)])
    return Submission(ticket, revision, created=True, notes=tuple(said))


def _carries(
    gate: Gate, history: History, ticket: Ticket, change: Change, flags: list[Flag]
) -> list[tuple[Revision, bool]]:
    approved = {review.revision for review in list_reviews(gate, ticket.id) if review.kind == "approve"}
    found = {(flag.code, flag.fingerprint) for flag in flags}
    return [
        (source, commits_match(history, source, change.base, change.commit))
        for source in revisions.list_revisions(gate, ticket.id)
        if source.number in approved
        and found <= {(flag["code"], flag["fingerprint"]) for flag in revisions.list_flags(gate, source)}
        and same_change(history, source, change.base, change.commit)
    ]


def _pack_refs(gate: Gate) -> None:
    status, _, errors = gate.git.attempt("pack-refs", "--all")
    if status:  # only speed depends on it, and the revision is already stored
        gate.log.warning("pack-refs-failed", message=errors)
