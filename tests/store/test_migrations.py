import subprocess
import sys

from gatekeeper.core.database import SCHEMA_VERSION
from gatekeeper.store.gate import Gate

OPEN_ON_SIGNAL = """
import sys
from gatekeeper.store.gate import Gate
print(flush=True)
sys.stdin.read()
Gate(sys.argv[1], create=True).record("test", None)
"""


def test_processes_that_create_the_database_together_all_succeed(tmp_path):
    (tmp_path / "gatekeeper").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen([sys.executable, "-c", OPEN_ON_SIGNAL, tmp_path], **pipes) for _ in range(6)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait() for racer in racers] == [0] * 6
    with Gate(tmp_path) as gate:
        assert gate.db.table("ledger").count == 6
        assert gate.db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert gate.db.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)


def test_a_newer_database_is_refused_and_left_as_it_is(world):
    with world.open() as gate:
        gate.db.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    before = (world.gate / "gatekeeper" / "gate.db").read_bytes()
    assert "Upgrade gatekeeper" in world.fails("database-newer", "ticket", "new", "Work").err
    assert (world.gate / "gatekeeper" / "gate.db").read_bytes() == before
