"""A waiting revision lands by the settings and the people that the gate has at that moment."""

import sqlite3
from contextlib import closing

import pytest

from gatekeeper.core.layout import Layout
from gatekeeper.install.hooks import record_programs
from tests.installed.kept_gate import GATES, restore
from tests.support.flag_bench import github_token
from tests.support.workflow import add_check, approved

START = 'version = 1\nprotected = ["main"]\n'


def edit_by_hand(world, text):
    world.config_file.write_text(START + text)


def waive(world, name, actor):
    return world.cli("review", name, "--waive", "tests", "-m", "Known", actor=actor)


def object_and_dismiss(world, name, actor):
    world.cli("review", name, "--request-changes", "-m", "No", actor="peer")
    world.cli("review", name, "--dismiss", "peer", "-m", "Away", actor=actor)


def test_a_waiver_lapses_when_its_check_changes(world):
    edit_by_hand(world, "checks.tests.run = 'false'")
    name = approved(world, {"a": "a"})
    waive(world, name, "member")
    assert world.blockers(name) == []
    edit_by_hand(world, "checks.tests.run = 'exit 2'")
    world.refused("check-missing", "HEAD:main")
    assert world.json("ticket", "show", name)["waivers"][0]["lapsed"]
    waive(world, name, "member")
    world.accepted("HEAD:main")


@pytest.mark.parametrize(
    ("before", "after", "flag"),
    [
        ("", "flags.sensitive_paths = ['deploy/']", "sensitive-path"),
        ("", "flags.max_file_size = 10", "large-file"),
        ("flags.off = ['large-file']\nflags.max_file_size = 10", "flags.max_file_size = 10", "large-file"),
    ],
)
def test_a_push_right_after_an_edit_meets_the_tighter_settings(world, before, after, flag):
    edit_by_hand(world, before)
    name = approved(world, {"deploy/run": "more than ten bytes"})
    edit_by_hand(world, after)
    world.refused("flagged", "HEAD:main")
    world.approve(name, "--accept", flag)
    world.accepted("HEAD:main")


def test_a_push_right_after_an_edit_lands_if_nothing_new_is_found(world):
    name = world.ticket({"AGENTS.md": "Be brief.", "big": "more than twenty bytes"})
    world.approve(name, "--accept", "sensitive-path")
    world.configure(flags__max_file_size=20)
    assert world.blockers(name) == ["flagged"]
    edit_by_hand(
        world, "flags.sensitive_paths = ['deploy/']\nflags.max_file_size = 20\nflags.off = ['large-file']"
    )
    world.accepted("HEAD:main")


def test_an_accepted_code_does_not_cover_what_is_found_later_even_after_a_rebase(world):
    name = world.ticket({"AGENTS.md": "Be brief.", "deploy/run": "go"})
    world.approve(name, "--accept", "sensitive-path")
    world.configure(flags__sensitive_paths=["deploy/"])
    world.fails("flagged", "merge", name)
    world.git("commit", "-q", "--amend", "-m", "Reworded")
    world.submit(name)
    assert world.blockers(name) == ["flagged"]
    world.approve(name, "--accept", "sensitive-path")
    world.cli("merge", name)


def test_a_tickets_edited_paths_apply_to_its_waiting_revision(world):
    name = approved(world, {"a": "a"})
    world.cli("ticket", "edit", name, "--paths", "lines.txt")
    world.refused("flagged", "HEAD:main")
    world.cli("ticket", "edit", name, "--paths", "a")
    world.accepted("HEAD:main")


def test_what_the_gate_would_write_into_the_message_is_scanned(world):
    title, tip = f"Rotate {github_token()}", world.tip()
    name = approved(world, {"a": "a"})
    world.cli("ticket", "edit", name, "--title", title)
    assert github_token() not in str(world.json("ticket", "show", name)["revisions"])
    world.fails("flagged", "merge", name)
    assert world.tip() == tip
    world.cli("ticket", "edit", name, "--title", "Rotate the token")
    world.cli("merge", name)

    world.start()
    world.commit({"b": "b"})
    world.accepted("HEAD:refs/for/main", "-o", f"title={title}")
    world.start()
    world.commit({"c": "c"})
    world.git("commit", "-q", "--amend", "--no-edit", f"--author=Dev <{github_token()}@example.com>")
    world.accepted("HEAD:refs/for/main")
    for name in ("T-2", "T-3"):
        assert [flag["code"] for flag in world.json("ticket", "show", name)["revisions"][0]["flags"]] == [
            "secret"
        ]


def test_a_file_with_a_filter_is_flagged_by_the_attributes_of_today(world):
    early = approved(world, {"vault/new.yml": "plain"})
    world.land({".gitattributes": "vault/** filter=git-crypt\nvault/open -filter\n"})
    world.fails("flagged", "merge", early)
    late = world.ticket({".gitattributes": None, "vault/a b.yml": "plain", "vault/open": "o", "other": "o"})
    flags = world.json("ticket", "show", late)["revisions"][0]["flags"]
    assert [flag["path"] for flag in flags if flag["code"] == "filtered-file"] == ["vault/a b.yml"]
    world.approve(early, "--accept", "filtered-file")
    world.cli("merge", early)


def test_a_byte_order_mark_hides_nothing_from_the_detectors(world):
    name = world.ticket({"run.sh": b"\xff\xfe\n<<<<<<< HEAD\nKEY=" + github_token().encode() + b"\n"})
    flags = world.json("ticket", "show", name)["revisions"][0]["flags"]
    assert [(flag["code"], flag["line"]) for flag in flags] == [("secret", 3), ("conflict-markers", 2)]


def test_whoever_may_not_approve_may_not_waive_or_dismiss(world):
    add_check(world, "false")
    name = approved(world, {"a": "a"})
    waive(world, name, "dev")
    object_and_dismiss(world, name, "dev")
    assert world.blockers(name) == []
    world.configure(review__self_approval=False)
    assert "[check-missing]" in world.refused("changes-requested", "HEAD:main").err
    for actor, code in (("dev", "self-approval"), ("agent:critic", "agent-cannot-review")):
        world.fails(code, "review", name, "--waive", "tests", "-m", "Mine", actor=actor)
        world.fails(code, "review", name, "--dismiss", "peer", "-m", "Mine", actor=actor)
    waive(world, name, "member")
    world.cli("review", name, "--dismiss", "peer", "-m", "Away", actor="member")
    assert world.blockers(name) == []
    world.git("commit", "-q", "--amend", "-m", "Reworded")
    world.submit(name, actor="member")
    assert world.blockers(name) == ["changes-requested", "check-missing"]


def test_anyone_withdraws_their_own_request(world):
    world.configure(review__self_approval=False)
    name = approved(world, {"a": "a"})
    world.cli("review", name, "--request-changes", "-m", "Wait", actor="dev")
    world.refused("changes-requested", "HEAD:main")
    world.cli("review", name, "--revoke", actor="dev")
    world.accepted("HEAD:main")
    assert world.json("audit")["clean"]


@pytest.mark.parametrize("change", [("remove", "Member"), ("role", "Member", "push")])
def test_decisions_end_with_the_role_for_what_has_not_landed(world, change):
    world.cli("user", "add", "Member", "--role", "admin")
    landed = world.ticket({"landed": "a"})
    world.approve(landed, actor="member")
    world.accepted("HEAD:main")
    add_check(world, "false")
    world.ticket({"untouched": "a"})
    name = world.ticket({"a": "a"})
    world.approve(name, actor="member")
    waive(world, name, "member")
    object_and_dismiss(world, name, "member")
    assert world.json("user", "role", "Member", "review")["affected"] == []
    assert world.blockers(name) == []
    assert name in world.cli("user", *change).out
    world.refused("not-approved", "HEAD:main")
    assert world.blockers(name) == ["changes-requested", "not-approved", "check-missing"]
    assert world.json("ticket", "show", landed)["approvers"] == ["member"]
    assert world.json("audit")["clean"]


@pytest.fixture
def released(tmp_path):
    """In its T-3, `member` has approved and has waived the check `style`."""
    world = restore(GATES / "format-1", tmp_path)
    record_programs(Layout(world.gate))
    return world


def test_a_released_waiver_lapses_with_its_own_check_only(released):
    released.configure(review__max_rounds=1, checks__tests__timeout="11m")
    assert released.json("ticket", "show", "T-3")["waivers"][0]["lapsed"] is None
    released.configure(checks__style__run="false")
    released.fails("check-failed", "merge", "T-3")


def test_a_removal_before_the_upgrade_counts(released):
    with closing(sqlite3.connect(released.gate / "gatekeeper" / "gate.db")) as database, database:
        database.execute(
            "INSERT INTO ledger (at, kind, actor, detail, hash) SELECT max(at), 'access', 'dev', ?, '' FROM ledger",
            ['{"action": "user-removed", "user": "member"}'],
        )
    view = released.json("ticket", "show", "T-3")
    assert (view["approvers"], bool(view["waivers"][0]["lapsed"])) == ([], True)
