"""Every gate that a release has made still opens whole, and works."""

import pytest
from sqlite_utils import Database

from gatekeeper.core.layout import Layout
from gatekeeper.install.hooks import record_programs
from tests.faults.invariants import assert_audit_clean, assert_sound
from tests.installed.kept_gate import GATES, restore


@pytest.fixture(params=sorted(path.name for path in GATES.iterdir()))
def kept(request, tmp_path):
    world = restore(GATES / request.param, tmp_path)
    record_programs(Layout(world.gate))  # as after an upgrade in place: the old hooks run this release
    return world


def schema_of(world):
    with world.open() as gate:
        return {
            **{
                table.name: sorted(column[1:] for column in table.columns)
                for table in Database(gate.db.conn).tables
            },
            "all": gate.db.execute("SELECT type, name FROM sqlite_master ORDER BY 1, 2").fetchall(),
        }


def test_it_gets_the_schema_of_a_new_gate(kept, first_world):
    assert schema_of(kept) == schema_of(first_world), "Add a migration. Before a release: see kept_gate.py"


def test_it_opens_whole_and_lands_its_open_ticket(kept):
    assert_sound(kept)
    assert_audit_clean(kept)
    assert [kept.state(f"T-{number}") for number in (1, 2, 3, 4)] == ["merged", "closed", "open", "open"]
    runs = kept.json("session", "show", "T-1")["runs"]
    assert [run["answer"].strip() for run in runs] == ["Wrote the greeting.", "Now it greets the world."]
    assert kept.json("session", "show", "T-2")["runs"][0]["outcome"] == "failed"
    assert kept.show("half.txt", "refs/gatekeeper/runs/R-3") == "half"
    assert "Greet the world." in kept.cli("ticket", "show", "T-1", "--json").out
    assert "member" in kept.cli("why", "greeting.txt:1").out
    assert "member" in kept.cli("user", "list").out
    checks = {check["name"]: check for check in kept.json("ticket", "show", "T-3")["checks"]}
    assert (checks["tests"]["status"], bool(checks["style"]["waiver"])) == ("passed", True)

    kept.commit({"unreviewed.txt": "no"})
    kept.refused("unreviewed", "HEAD:main")
    kept.cli("merge", "T-3")
    assert (kept.show("untidy.txt"), kept.show("greeting.txt")) == ("untidy", "Hello, 世界")
    assert_audit_clean(kept)


def test_a_push_works_before_any_command_has_run(kept):
    kept.commit({"unreviewed.txt": "no"})
    kept.refused("unreviewed", "HEAD:main")
