import json

import pygit2
import pytest


def findings(world):
    result = world.try_cli("audit", "--json")
    found = json.loads(result.out)["findings"]
    assert result.status == (1 if found else 0)
    return found


def behind_the_hooks(world, how="update-ref"):
    commit = world.commit({"sneaked": world.head()}, "Sneaked in")
    world.gate_git("fetch", "-q", str(world.checkout), "HEAD")
    if how == "update-ref":
        world.gate_git("update-ref", "refs/heads/main", commit)
    elif how == "pygit2":
        pygit2.Repository(str(world.gate)).references["refs/heads/main"].set_target(commit)
    else:
        (world.gate / "refs" / "heads" / "main").write_text(commit + "\n")
    return commit


def test_the_ledger_holds_every_kind_of_decision(world):
    world.configure(checks__tests__run="exit 1")
    name = world.ticket({"a": "a"})
    world.refused("not-approved", "HEAD:main")
    world.cli("review", name, "--approve", "--waive", "tests", "-m", "Broken on main too")
    world.accepted("HEAD:main")
    entries = world.json("audit", "--ledger")
    kinds = [entry["kind"] for entry in entries]
    assert kinds[-7:] == ["config", "revision", "refusal", "refusal", "waiver", "review", "landing"]
    assert (entries[-7]["actor"], entries[-7]["detail"]["changes"]["checks.tests.run"]) == (
        "dev",
        [None, "exit 1"],
    )
    assert entries[-1]["detail"]["approvers"] == ["dev"]
    (main,) = world.json("audit")["branches"]
    assert (main["commits"], main["landings"]) == (1, 1)


def test_an_edit_of_the_file_itself_reaches_the_ledger_with_the_next_push(world):
    world.config_file.write_text(world.config_file.read_text().replace("approvals = 1", "approvals = 3"))
    world.accepted("HEAD:refs/heads/free")
    world.config_file.write_text(world.config_file.read_text().replace("approvals = 3", "approvals = 1"))
    entries = [(entry["actor"], entry["detail"].get("changes")) for entry in world.json("audit", "--ledger")]
    assert ("(file edited)", {"review.approvals": [1, 3]}) in entries


@pytest.mark.parametrize("how", ["update-ref", "pygit2", "by hand"])
def test_a_move_behind_the_hooks_back_is_named_until_it_is_acknowledged(world, how):
    world.land({"a": "a"})
    commit = behind_the_hooks(world, how)
    assert "gatekeeper audit" in world.try_cli("status").text
    world.land({"b": "b"})  # later landings do not cover it up
    (finding,) = findings(world)
    assert (finding["code"], finding["new"], finding["commits"]) == (
        "unexplained-move",
        commit,
        [f"{commit} Sneaked in"],
    )

    world.fails("needs-message", "audit", "--acknowledge", finding["id"])
    world.fails("agent-cannot-review", "audit", "--acknowledge", finding["id"], "-m", "x", actor="agent:a")
    world.cli("audit", "--acknowledge", commit[:8], "-m", "Hotfix by hand")
    assert findings(world) == []
    assert world.json("audit", "--ledger")[-1]["detail"]["reason"] == "Hotfix by hand"
    again = behind_the_hooks(world, how)
    assert [finding["new"] for finding in findings(world)] == [again]


def test_a_move_that_was_taken_back_is_still_named(world):
    tip = world.tip()
    commit = behind_the_hooks(world)
    world.gate_git("update-ref", "refs/heads/main", tip)
    assert [(finding["old"], finding["new"]) for finding in findings(world)] == [(tip, commit), (commit, tip)]


def test_a_move_with_a_date_from_before_the_gate_is_still_named(world):
    world.land({"a": "a"})
    tip, commit = world.tip(), world.commit({"sneaked": "x"})
    world.gate_git("fetch", "-q", str(world.checkout), "HEAD")
    for target in (commit, tip):
        world.gate_git(
            "update-ref", "refs/heads/main", target, env={"GIT_COMMITTER_DATE": "2001-02-03 04:05"}
        )
    assert [(finding["old"], finding["new"]) for finding in findings(world)] == [(tip, commit), (commit, tip)]


def test_a_rewind_and_a_deletion_are_named(world):
    seed = world.tip()
    world.land({"a": "a"})
    world.gate_git("update-ref", "refs/heads/main", seed)
    assert "dropped 1 commit" in findings(world)[0]["message"]
    world.gate_git("update-ref", "-d", "refs/heads/main")
    assert "main was deleted" in findings(world)[-1]["message"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE ledger SET actor = 'someone else' WHERE kind = 'refusal'",
        "DELETE FROM ledger WHERE kind = 'revision'",
        "DELETE FROM ledger WHERE id = (SELECT max(id) FROM ledger)",
    ],
)
def test_the_ledger_refuses_changes_and_shows_those_that_were_forced(world, statement):
    world.ticket({"a": "a"})
    world.refused("not-approved", "HEAD:main")
    with world.open() as gate:
        with pytest.raises(Exception, match="append-only"):
            gate.db.execute(statement)
        gate.db.conn.executescript(
            f"DROP TRIGGER ledger_no_update; DROP TRIGGER ledger_no_delete; {statement}"
        )
    assert [finding["code"] for finding in findings(world)] == ["ledger-altered"]
    world.refused("not-approved", "HEAD:main")  # a later entry does not heal it
    assert [finding["code"] for finding in findings(world)] == ["ledger-altered"]


def test_an_approval_written_straight_into_the_database_is_named(world):
    world.cli("review", world.ticket({"a": "a"}), "--comment", "-m", "Hm")
    with world.open() as gate:
        gate.db.execute("UPDATE reviews SET kind = 'approve'")
    world.accepted("HEAD:main")
    assert {finding["code"] for finding in findings(world)} == {"review-altered"}


def test_a_branch_deleted_by_command_between_two_protections_is_accounted_for(world):
    world.configure(protected=["main", "release"])
    world.accepted("HEAD:refs/heads/release")
    world.configure(protected=["main"])
    world.cli("branch", "delete", "release")
    world.configure(protected=["main", "release"])
    world.accepted("HEAD:refs/heads/release")
    assert findings(world) == []
