"""Claims: pre-receive has decided a landing, and only later do we learn whether the ref moved."""

from __future__ import annotations

import os

from gatekeeper.core import ledger
from gatekeeper.core.clock import now
from gatekeeper.core.database import Transaction, get_meta, set_meta
from gatekeeper.core.durability import sync_refs
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import is_alive
from gatekeeper.core.log import Log
from gatekeeper.core.text import from_git
from gatekeeper.policy.names import HEADS, ZERO, ticket_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

AWAIT_SEED = "await_seed"  # in `meta`: the one branch that may be created from unreviewed history, once


def claim(
    connection: Connection,
    *,
    branch: str,
    kind: str,
    old: str,
    new: str,
    actor: str,
    process: str,
    ticket: int | None = None,
    revision: int | None = None,
    approvers: tuple[str, ...] = (),
    rules: tuple[str, ...] = (),
    grounds: str | None = None,
) -> None:
    landing = connection.execute(
        "INSERT INTO landings"
        " (branch, kind, old, new, ticket, revision, approvers, actor, process, state, at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 'claimed', ?)",
        (branch, kind, old, new, ticket, revision, "\n".join(approvers), actor, process, now()),
    ).lastrowid
    record_rules(connection, landing, rules)
    if grounds:
        connection.execute("INSERT INTO landing_grounds VALUES (?, ?)", (landing, grounds))


def signs_receipts(connection: Connection) -> bool:
    """Under the last valid gate.toml that was loaded."""
    query = """SELECT 1 FROM config_cache WHERE json_extract(settings, '$."receipts.sign"')"""
    return connection.execute(query).fetchone() is not None


def record_rules(connection: Connection, landing: int | None, rules: tuple[str, ...]) -> None:
    """A claim that was deleted leaves its id to the next, which must not inherit its rules or grounds."""
    connection.execute("DELETE FROM landing_grounds WHERE landing = ?", (landing,))
    connection.execute("DELETE FROM landing_rules WHERE landing = ?", (landing,))
    connection.executemany("INSERT INTO landing_rules VALUES (?, ?)", [(landing, rule) for rule in rules])


def approving_rules(connection: Connection, landing: int) -> tuple[str, ...]:
    rows = connection.execute("SELECT rule FROM landing_rules WHERE landing = ? ORDER BY rule", (landing,))
    return tuple(rule for (rule,) in rows)


def settle_claims(layout: Layout, connection: Connection, git: Git) -> None:
    """Turn claims into landings where the branch moved, and expire those of dead pushes."""
    if not connection.execute("SELECT 1 FROM landings WHERE state = 'claimed' LIMIT 1").fetchone():
        return
    with Transaction(connection):
        pushes: dict[tuple[str, str], list[tuple[int, str, str]]] = {}
        for number, process, branch, old, new in connection.execute(
            "SELECT id, process, branch, old, new FROM landings WHERE state = 'claimed' ORDER BY id"
        ):
            pushes.setdefault((process, branch), []).append((number, old, new))
        noted = {push: _noted(layout, *push, steps[-1][2]) for push, steps in pushes.items()}
        # Two pushes can claim the same commit. The one whose post-receive ran is the one that moved it.
        for process, branch in sorted(pushes, key=lambda push: not noted[push]):
            steps = pushes[process, branch]
            alive = is_alive(process)  # asked first: a push can move the ref and then exit
            moved = noted[process, branch] or _has_moved(git, branch, steps[0][1], steps[-1][2])
            if moved:
                sync_refs(layout.repo, [HEADS + branch])  # before the row says so
            if moved or not alive:
                for number, _, _ in steps:
                    _settle(layout, connection, git, number, moved)


def _noted(layout: Layout, process: str, branch: str, new: str) -> bool:
    try:
        with open(os.path.join(layout.pushes, f"{process}.moved"), "rb") as note:
            return f" {new} {HEADS}{branch}\n" in from_git(note.read())
    except FileNotFoundError:
        return False


def _has_moved(git: Git, branch: str, old: str, new: str) -> bool:
    tip = git.read_ref(HEADS + branch) or ZERO
    if tip in (old, new, ZERO):
        return tip == new
    return git.commit_of(new) is not None and git.is_ancestor(new, tip)


def _settle(layout: Layout, connection: Connection, git: Git, number: int, moved: bool) -> None:
    branch, kind, old, new, ticket, revision, approvers, actor = connection.execute(
        "SELECT branch, kind, old, new, landings.ticket, number, approvers, actor FROM landings"
        " LEFT JOIN revisions ON revisions.id = revision WHERE landings.id = ?",
        (number,),
    ).fetchone()
    repeated = connection.execute(
        "SELECT 1 FROM landings WHERE state = 'landed' AND ticket = ?1 UNION ALL"
        " SELECT 1 FROM landings WHERE state = 'landed' AND new = ?2 AND old = ?3 AND branch = ?4",
        (ticket, new, old, branch),
    ).fetchone()
    state = "landed" if moved and not repeated else "expired"
    connection.execute("UPDATE landings SET state = ? WHERE id = ?", (state, number))
    step = {"branch": branch, "how": kind, "old": old, "new": new}
    if state == "landed":
        connection.execute(
            "UPDATE tickets SET state = 'merged', updated_at = ? WHERE id = ?", (now(), ticket)
        )
        if kind == "seed" and get_meta(connection, AWAIT_SEED) == branch:
            set_meta(connection, AWAIT_SEED, None)
            git.configure("receive.fsckObjects", "true")  # only now: old history may not pass it
        by = {"approvers": approvers.splitlines(), "rules": approving_rules(connection, number)}
        ledger.record(connection, "landing", actor, ticket, **step, revision=revision, **by)
    event = "landed" if state == "landed" else "claim-expired"
    Log(layout.log).info(event, ticket=ticket and ticket_name(ticket), actor=actor, **step)
