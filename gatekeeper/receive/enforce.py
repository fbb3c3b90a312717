"""pre-receive and update: decide, then claim the landings or say why not."""

from __future__ import annotations

import os
import sys

from gatekeeper.core import ledger
from gatekeeper.core.claims import claim, settle_claims, signs_receipts
from gatekeeper.core.config_cache import load_rules
from gatekeeper.core.database import SCHEMA_VERSION, Transaction, connect, schema_version
from gatekeeper.core.git import QUARANTINE, Git, user_environment
from gatekeeper.core.history import History
from gatekeeper.core.lfs import may_bring_content
from gatekeeper.core.liveness import is_alive
from gatekeeper.core.spawn import spawn
from gatekeeper.core.text import from_git, printable
from gatekeeper.policy.names import FOR, approved_by, ticket_name
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.policy.refs import Update, submit_command
from gatekeeper.receive.decide import Ruling
from gatekeeper.receive.landings import Step
from gatekeeper.receive.push import Push, say, say_refused
from gatekeeper.receive.waking import ERRANDS, wake_after

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

MOST_SHOWN = 20

# Closing the last connection checkpoints the database, with two syncs. The process exits with it open instead.
_kept_open: list[Connection] = []


def enforce(push: Push, updates: list[Update], *, whole_push: bool) -> bool:
    """True if git may go on. `whole_push` is pre-receive; otherwise this is the update hook, for one ref."""
    if os.environ.get("GIT_NAMESPACE"):
        reason = "Under GIT_NAMESPACE git would write other refs than the ones that it names to the hooks."
        raise GateError("namespace", reason, "unset GIT_NAMESPACE")
    quarantine = {name: os.environ[name] for name in QUARANTINE if whole_push and name in os.environ}
    git = Git(push.layout.repo, push.git_program, quarantine)
    connection = _open_database(push)
    if not push.is_probe:
        git.turn_on_syncing(Transaction(connection))
    history = History(git, connection)

    def decide() -> Ruling:
        settle_claims(push.layout, connection, git)
        rules = load_rules(push.layout, connection, git)
        clone_of = push.clone_of if whole_push else None
        return Ruling(
            history, rules, updates, remote=push.remote, clone_of=clone_of, may_seed=not push.is_probe
        )

    ruling = decide()
    if ruling.refusals and ruling.outdated:
        _refresh_flags(push, ruling.outdated)
        ruling = decide()
    if ruling.steps and not ruling.refusals and not push.is_probe:
        _verify_content(push, connection, ruling.steps)
        # Reviews are read again under the write lock, so a revoke either comes first or is told it is too late.
        with Transaction(connection):
            ruling = decide()
            if not ruling.refusals:
                _claim(push, connection, ruling)
    if ruling.submissions and not whole_push:
        reason = f"git did not hand this push to the hook that takes {FOR}*, so nothing was submitted."
        raise GateError("no-proc-receive", reason, Command("doctor --fix"))
    if ruling.refusals:
        _refuse(push, connection, ruling.refusals)
        return False
    if push.is_probe:
        say_refused(
            "probe", "", "This push would be accepted, but GATEKEEPER_PROBE is set.", "unset GATEKEEPER_PROBE"
        )
        return False
    _clear_the_way(push, updates)
    if whole_push and ruling.unsubmitted:
        step = submit_command(push.remote, ruling.unsubmitted[0].new, ruling.rules.protected[0])
        say("gatekeeper: this push submits nothing for review.", f"  to ask for one: {step}")
    _leave_notes(push, ruling, cleared=whole_push and not ruling.submissions)
    if whole_push and ruling.steps:
        wake_after(push, connection)
    return True


def _open_database(push: Push) -> Connection:
    connection = connect(push.layout.database)
    _kept_open.append(connection)
    if schema_version(connection) < SCHEMA_VERSION:
        _migrate(push)
    return connection


def _migrate(push: Push) -> None:
    """The first push after an upgrade."""
    if failure := _run_errand("migrate", push.layout.repo):
        reason = f"The gate's database could not be brought to format {SCHEMA_VERSION}: {failure}"
        raise GateError("database-older", reason, Command("doctor --fix"))


def _refresh_flags(push: Push, tickets: set[int]) -> None:
    """The first push after a change to what flags depend on, unless a command has come between."""
    if failure := _run_errand("flags", push.layout.repo, *map(str, tickets)):
        reason = f"Flags could not be looked for under today's settings: {failure}"
        raise GateError("flags-outdated", reason, Command("ticket show", ticket_name(min(tickets))))


def _verify_content(push: Push, connection: Connection, steps: list[Step]) -> None:
    """Git LFS content that is damaged is then missing from the evidence."""
    revisions = [
        str(step.revision) for step in steps if step.revision and may_bring_content(connection, step.revision)
    ]
    if revisions and (failure := _run_errand("lfs", push.layout.repo, *revisions)):
        raise GateError("lfs-missing", f"Git LFS content could not be verified: {failure}", Command("doctor"))


def _run_errand(*words: str) -> str:
    """Returns why it failed, if it did."""
    command = [sys.executable, "-I", "-m", ERRANDS, *words]
    status, _, errors = spawn([os.fsencode(word) for word in command], user_environment())
    return (from_git(errors).strip() or f"exit status {status}") if status else ""


def _claim(push: Push, connection: Connection, ruling: Ruling) -> None:
    steps = ruling.steps
    for branch in {step.branch for step in steps}:  # update may be judging what pre-receive already claimed
        connection.execute(
            "DELETE FROM landings WHERE state = 'claimed' AND process = ? AND branch = ?",
            (push.process, branch),
        )
    for step in steps:
        claim(
            connection,
            branch=step.branch,
            kind=step.how,
            old=step.old,
            new=step.new,
            ticket=step.ticket,
            revision=step.revision,
            approvers=step.approvers,
            rules=step.approving_rules,
            grounds=_grounds(connection, ruling, step),
            actor=push.actor,
            process=push.process,
        )


def _grounds(connection: Connection, ruling: Ruling, step: Step) -> str | None:
    if step.evidence is None or not signs_receipts(connection):
        return None
    from gatekeeper.core.grounds import grounds_of

    return grounds_of(connection, step.evidence, ruling.rules)


def _refuse(push: Push, connection: Connection, refusals: list[tuple[Update, Problem]]) -> None:
    shown = refusals[:MOST_SHOWN]
    for update, refusal in shown:
        ticket = f"{ticket_name(refusal.ticket)} -> " if refusal.ticket else ""
        say_refused(refusal.code, ticket + update.ref, refusal.message, refusal.next_step)
    if len(refusals) > len(shown):
        say(f"gatekeeper: and {len(refusals) - len(shown):,} more refusals.")
    if push.is_probe:
        return
    with Transaction(connection):
        for update, refusal in shown:
            move = {"ref": printable(update.ref), "old": update.old, "new": update.new}
            reason = printable(refusal.message)
            ledger.record(
                connection, "refusal", push.actor, refusal.ticket, code=refusal.code, reason=reason, **move
            )
            push.log.warning("refused", actor=push.actor, **refusal.as_json(), **move)


def _clear_the_way(push: Push, updates: list[Update]) -> None:
    """A push that was killed as it moved a branch would otherwise shut out every later one."""
    names = ("HEAD", *(update.ref for update in updates))  # git locks HEAD too, for its reflog
    locks = (os.path.join(push.layout.repo, f"{name}.lock") for name in names if ".." not in name)
    if present := [lock for lock in locks if os.path.lexists(lock)]:
        from gatekeeper.core.git_locks import clear_stale_locks

        if removed := clear_stale_locks(push.layout.repo, present):
            push.log.warning("stale-locks-removed", files=removed)


def _leave_notes(push: Push, ruling: Ruling, *, cleared: bool) -> None:
    """For this same push's update and post-receive hooks, which are sh and know it by its process."""
    os.makedirs(push.layout.pushes, exist_ok=True)
    for name in os.listdir(push.layout.pushes):
        process = name.partition(".")[0]
        if process.partition("-")[0].isdigit() and not is_alive(process):
            try:
                os.unlink(os.path.join(push.layout.pushes, name))
            except FileNotFoundError:  # another push cleared it first
                continue
    for branch in {step.branch for step in ruling.steps}:
        steps = [step for step in ruling.steps if step.branch == branch]
        lines = [f"{steps[-1].new} {printable(_headline(step))}\n" for step in steps]
        with open(push.note_path("news"), "a+", encoding="utf-8") as news:
            news.seek(0)
            told = news.readlines()  # by pre-receive, when update judges the push again
            news.writelines(line for line in lines if line not in told)
    if cleared:
        with open(push.note_path("cleared"), "wb"):
            pass


def _headline(step: Step) -> str:
    if step.ticket is None:
        return f"{step.branch} is now at {step.new[:12]} ({step.how})."
    by = f", approved by {approved_by(step.approvers, step.approving_rules)}" if step.approving_rules else ""
    return f"{ticket_name(step.ticket)} landed on {step.branch} as {step.new[:12]} ({step.how}){by}."
