"""What an approval covers, and what takes it away."""

import pytest

from tests.support.world import LINES


def test_approval_survives_a_reworded_message(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    first = world.head()
    world.git("commit", "-q", "--amend", "-m", "Better words")
    assert "approvals carry over" in world.submit(name).notes[0]
    world.refused("stale-revision", f"{first}:main")
    world.accepted("HEAD:main")


def test_approval_survives_a_clean_rebase(world):
    name = world.ticket({"lines.txt": LINES.replace("line 2\n", "two\n")})
    work = world.commit({"b": "b"})
    world.submit(name)
    world.approve(name)
    world.land({"lines.txt": LINES.replace("line 28\n", "late\n")})
    world.git("rebase", "-q", world.tip(), work)
    world.submit(name)
    world.accepted("HEAD:main")


@pytest.mark.parametrize(
    "content",
    ["x\nadded \nx\nx\nx\n", "x\n  added\nx\nx\nx\n", "x\nadded\r\nx\nx\nx\n", "x\nx\nx\nadded\nx\n"],
    ids=["trailing space", "indentation", "line end", "the same hunk elsewhere"],
)
def test_approval_survives_nothing_else(world, content):
    world.land({"f": "x\n" * 4})
    name = world.ticket({"f": "x\nadded\nx\nx\nx\n"})
    world.approve(name)
    world.start()
    world.commit({"f": content})
    world.submit(name)
    assert "approved an earlier, different change" in world.refused("not-approved", "HEAD:main").err


def test_commits_added_after_approval_stay_out_of_history(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.commit({"notes": "private"})
    revision = world.commit({"notes": None})
    world.submit(name)
    assert "only as a squash" in world.refused("not-approved", "HEAD:main").err
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Merge", revision)
    world.refused("not-approved", "HEAD:main")
    world.configure(merge__strategy="merge")
    world.cli("merge", name)
    assert world.gate_git("log", "--format=%H", "main", "--", "notes") == ""


def test_a_new_flag_stops_the_approval_from_carrying(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.commit({".env": "PORT=1\n"})
    world.commit({".env": None})
    world.submit(name)
    assert world.blockers(name) == ["not-approved", "flagged"]
    world.refused("flagged", "HEAD:main")


def test_flags_are_accepted_by_name(world):
    name = world.ticket({".env": "PORT=1\n"})
    assert "--accept sensitive-path" in world.fails("flagged", "review", name, "--approve").err
    world.refused("flagged", "HEAD:main")
    world.approve(name, "--accept", "sensitive-path")
    world.accepted("HEAD:main")


def test_approval_is_for_the_revision_that_the_reviewer_saw(world):
    name = world.ticket({"a": "one"})
    world.cli("review", name, actor="reviewer")
    world.commit({"a": "two"})
    world.submit(name)
    world.fails("stale-revision", "review", name, "--approve", actor="reviewer")
    world.fails("stale-revision", "review", name, "--approve", "--revision", 1, actor="other")
    world.cli("diff", name, "--stat", actor="reviewer")
    world.fails("stale-revision", "review", name, "--approve", actor="reviewer")
    world.refused("not-approved", "HEAD:main")
    world.cli("diff", name, actor="reviewer")
    world.approve(name)
    world.accepted("HEAD:main")


def test_a_revoked_approval_does_not_count_or_carry(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.git("commit", "-q", "--amend", "-m", "Reworded")
    world.submit(name)
    world.fails("nothing-to-revoke", "review", name, "--revoke", actor="other")
    world.cli("review", name, "--revoke", actor="reviewer")
    world.refused("not-approved", "HEAD:main")


def test_a_request_for_changes_stands_until_its_author_approves(world):
    name = world.ticket({"a": "one"})
    world.cli("review", name, "--request-changes", "-m", "No", actor="critic")
    world.commit({"a": "two"})
    world.submit(name)
    world.approve(name)
    assert "critic" in world.refused("changes-requested", "HEAD:main").err
    world.approve(name, actor="critic")
    world.accepted("HEAD:main")


def test_a_dismissal_needs_a_reason_and_brings_no_approval_back(world):
    name = world.ticket({"a": "a"})
    world.approve(name, actor="critic")
    world.cli("review", name, "--request-changes", "-m", "On second thought", actor="critic")
    world.fails("needs-message", "review", name, "--dismiss", "critic")
    world.fails("nothing-to-dismiss", "review", name, "--dismiss", "nobody", "-m", "Away")
    world.cli("review", name, "--dismiss", "critic", "-m", "Away")
    assert "changes-requested" not in world.refused("not-approved", "HEAD:main").err
    world.approve(name)
    world.accepted("HEAD:main")


def test_one_commit_in_two_tickets_cannot_escape_a_request_for_changes(world):
    first = world.ticket({"a": "a"})
    world.cli("review", first, "--request-changes", "-m", "No", actor="critic")
    world.accepted("-o", "new", "HEAD:refs/for/main")
    world.approve("T-2")
    world.refused("changes-requested", "HEAD:main")
    world.cli("ticket", "close", first)
    world.refused("changes-requested", "HEAD:main")
    world.cli("review", first, "--dismiss", "critic", "-m", "Settled in T-2")
    assert "T-2 landed" in world.accepted("HEAD:main").err


def test_several_approvals_must_come_from_different_people(world):
    world.configure(review__approvals=2)
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.approve(name)
    assert "needs 2 approvals and has 1" in world.refused("not-approved", "HEAD:main").err
    world.approve(name, actor="second")
    world.accepted("HEAD:main")


def test_without_self_approval_nobody_who_worked_on_it_counts(world):
    name = world.ticket({"a": "one"})
    world.commit({"a": "two"})
    world.submit(name, actor="helper")
    world.approve(name, actor="dev")
    world.configure(review__self_approval=False)
    world.refused("not-approved", "HEAD:main")
    world.fails("self-approval", "review", name, "--approve", actor="helper")
    world.approve(name)
    world.accepted("HEAD:main")


@pytest.mark.parametrize(
    "action", [["--approve"], ["--dismiss", "critic", "-m", "x"], ["--waive", "t", "-m", "x"]]
)
def test_an_agent_decides_nothing(world, action):
    name = world.ticket({"a": "a"})
    world.fails("agent-cannot-review", "review", name, *action, actor="agent:opencode")
    world.refused("not-approved", "HEAD:main")


def test_a_required_check_must_pass_on_the_tree_that_lands(world):
    world.configure(
        checks__tests__run="test ! -e broken", checks__extra__run="false", checks__extra__required=False
    )
    name = world.ticket({"a": "a"})
    revision = world.head()
    world.approve(name)
    world.refused("check-missing", "HEAD:main")
    world.cli("check", name, "tests")
    assert world.blockers(name) == []

    other = world.ticket({"broken": "x"})
    world.approve(other)
    assert world.try_cli("check", other, "tests").status == 1
    world.refused("check-failed", "HEAD:main")
    world.fails("needs-message", "review", other, "--waive", "tests")
    world.cli("review", other, "--waive", "tests", "-m", "Known to be broken")
    world.accepted("HEAD:main")

    world.git(
        "merge", "-q", "--no-ff", "-m", "Merge", revision
    )  # neither the pass nor the waiver is for this tree
    world.refused("check-missing", "HEAD:main")


def test_a_pass_does_not_outlive_its_checks_definition(world):
    world.configure(checks__tests__run="exit 0")
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.cli("check", name)
    world.configure(checks__tests__run="exit 1")
    world.refused("check-missing", "HEAD:main")
