"""What must hold after any kill."""

import sqlite3
from contextlib import closing
from pathlib import Path

from gatekeeper.store.jobs import unfinished_jobs
from gatekeeper.store.ledger import entries_of
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.runs import unfinished_runs
from gatekeeper.store.tickets import list_tickets


def clones_of(world):
    return sorted((world.root / "auth.clones").glob("T-*"))


def assert_sound(world):
    """Before anything has tidied up."""
    repositories = [world.checkout / ".git", *(clone / ".git" for clone in clones_of(world))]
    if (world.gate / "hooks" / "pre-receive").exists():  # until then it may not be a repository yet
        repositories.append(world.gate)
    for repository in repositories:
        world.git("--git-dir", str(repository), "fsck", "--strict", "--no-dangling")
    if (database := world.gate / "gatekeeper" / "gate.db").exists():
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("PRAGMA foreign_key_check").fetchall() == []


def assert_audit_clean(world):
    result = world.try_cli("audit")
    assert result.status == 0, f"The audit is not clean: {result.text}"


def assert_kept(world, files):
    """Each file is in a clone or the checkout, or under a ref of the gate."""
    folders = [world.checkout, *clones_of(world)]
    for name, content in files.items():
        if not any(_holds(folder / name, content) for folder in folders):
            refs = world.gate_git("for-each-ref", "--format=%(refname)").split()
            saved = (world.try_git("show", f"{ref}:{name}", cwd=world.gate).out for ref in refs)
            assert content in saved, f"Work is lost: {name}"


def assert_landed(world, files):
    """main holds exactly these files: nothing is missing, and no litter came along."""
    found = world.gate_git("ls-tree", "-r", "--name-only", "main").split("\n")
    assert sorted(found) == sorted(files), f"main differs in {sorted({*found} ^ {*files})}"
    for name, content in files.items():
        assert world.show(name) == content.strip(), f"{name} landed as {world.show(name)!r}"


def assert_in_step(world):
    """The refs, the rows and the ledger tell one story, in which every ticket landed once."""
    with world.open() as gate:
        tickets = list_tickets(gate, "merged")
        assert not list_tickets(gate, "open"), "A ticket is still open"
        assert not unfinished_runs(gate), "A run never came to rest"
        assert not unfinished_jobs(gate), "A job never ended"
        rows = {
            f"{each.sha} {each.ref}" for one in list_tickets(gate) for each in list_revisions(gate, one.id)
        }
        landings = [entry for entry in entries_of(gate, "landing") if entry.ticket]
    refs = world.gate_git("for-each-ref", "--format=%(objectname) %(refname)", "refs/gatekeeper/tickets")
    assert set(refs.splitlines()) == rows, f"Revisions' refs and rows differ: {set(refs.splitlines()) ^ rows}"
    assert sorted(entry.ticket for entry in landings) == sorted(ticket.id for ticket in tickets)
    line = world.gate_git("rev-list", "--first-parent", "--reverse", "main").split()[1:]
    assert [entry.detail["new"] for entry in landings] == line, "The ledger's landings are not main's commits"


def assert_no_crash(world, printed):
    """A kill of one process may fail the others, but they must say why."""
    assert "Traceback" not in printed and "[unexpected]" not in printed, printed
    log = (world.gate / "gatekeeper" / "logs" / "gate.jsonl").read_text()
    crashes = [line for line in log.splitlines() if '"unexpected"' in line]
    assert not crashes, crashes[0][-1500:]


def _holds(file: Path, content):
    return file.is_file() and file.read_text() == content
