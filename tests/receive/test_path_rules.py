"""Rules by path and checks by path, through real pushes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gatekeeper
from gatekeeper.policy.names import SIGNALS
from gatekeeper.store.probes import Probe, save_probe
from gatekeeper.store.revisions import add_signal, get_revision
from tests.support.world import LINES, World

RULES = """
version = 1
protected = ["main"]
[rules.auth]
paths = ["auth", "vendor/lib/**", "caf\u00e9"]
owners = ["@Alice", "bob"]
[rules.docs]
paths = ["docs"]
approvals = 0
max_lines = 10
"""
OTHER = LINES.replace("line", "row")
FILES = {"auth/keys.txt": LINES, "docs/guide.md": OTHER, "notes.txt": "notes\n"}
NOTE = {"docs/note.md": "A note.\n"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    world = World.create(tmp_path_factory.mktemp("ruled"), FILES)
    world.config_file.write_text(RULES, encoding="utf-8")
    return world


@pytest.fixture
def world(original, tmp_path):
    world = original.copy_to(tmp_path / "world")
    yield world
    world.end_dispatcher()


def with_entry(world, mode, path):
    """A ticket that sets one entry of the tree, which a work tree cannot hold on every system."""
    name = world.ticket(NOTE)
    target = (
        world.tip() if mode == "160000" else world.git("hash-object", "-w", "--stdin", data=b"../notes.txt")
    )
    if mode == "100755":
        target = world.git("rev-parse", f"HEAD:{path}")
    world.git("update-index", "--add", "--cacheinfo", f"{mode},{target},{path}")
    world.git("commit", "-q", "--amend", "--no-edit")
    world.submit(name)
    return name


def approve(world, name, actor):
    flags = world.json("ticket", "show", name)["revisions"][-1]["flags"]
    world.approve(name, *(f"--accept={flag['code']}" for flag in flags), actor=actor)


def last_landing(world):
    return [entry for entry in world.json("audit", "--ledger") if entry["kind"] == "landing"][-1]["detail"]


def needs_an_owner(world, name, push="HEAD:main"):
    approve(world, name, "carol")
    world.refused("not-approved", push)
    approve(world, name, "alice")
    world.accepted(push)


@pytest.mark.parametrize(
    "files",
    [
        {"auth/keys.txt": None},
        {"auth/keys.txt": None, "docs/keys.txt": LINES},
        {"docs/guide.md": None, "auth/guide.md": OTHER},
        {"AUTH/new.txt": "x"},
        {"cafe\u0301/menu.txt": "x"},
        {"auth/.a b\n[c].txt": "x"},
    ],
    ids=["deleted", "renamed out", "renamed in", "case", "accent", "odd name"],
)
def test_an_owner_must_approve(world, files):
    needs_an_owner(world, world.ticket(files))
    assert (last_landing(world)["approvers"], last_landing(world)["rules"]) == (["carol", "alice"], [])


@pytest.mark.parametrize(("mode", "path"), [("100755", "auth/keys.txt"), ("160000", "vendor/lib")])
def test_an_owner_must_approve_a_mode_or_a_submodule(world, mode, path):
    needs_an_owner(world, with_entry(world, mode, path))


def test_the_paths_are_the_candidates_after_the_branch_has_moved_a_file(world):
    name = world.ticket({"docs/guide.md": OTHER + "more\n"})
    assert world.blockers(name) == []
    revision = world.head()
    approve(world, world.ticket({"docs/guide.md": None, "auth/guide.md": OTHER}), "bob")
    world.accepted("HEAD:main")
    world.git("merge", "-q", "--squash", revision)
    world.commit({}, f"Squashed\n\nTicket: {name}")
    world.refused("not-approved", "HEAD:main")
    needs_an_owner(world, name)


def test_a_change_lands_with_nobody_and_every_record_names_the_rule(world):
    name = world.ticket(NOTE)
    world.cli("merge", name)
    trailers = world.gate_git("log", "-1", "--format=%(trailers)", "main").splitlines()
    assert trailers == [f"Ticket: {name}", "Approved-by-rule: docs"]
    for record in (last_landing(world), world.json("why", "docs/note.md:1", "--branch", "main")):
        assert (record["approvers"], record["rules"]) == ([], ["docs"])
    audit = world.json("audit")
    assert audit["clean"]
    assert audit["branches"][0]["by_rule"] == [{"ticket": name, "commit": world.tip(), "rules": ["docs"]}]
    assert "rule docs" in world.cli("why", "docs/note.md:1").out
    assert "rule docs" in world.cli("audit").out


def test_whoever_approves_anyway_is_named_in_place_of_the_rule(world):
    world.approve(world.ticket(NOTE))
    world.accepted("HEAD:main")
    assert (last_landing(world)["approvers"], last_landing(world)["rules"]) == (["reviewer"], [])


@pytest.mark.parametrize(
    "files",
    [
        {"docs/a.md": "x\n" * 4, "docs/b.md": "y\n" * 6},
        {"docs/guide.md": None, "docs/moved.md": OTHER + "more\n"},
    ],
    ids=["at the limit", "renamed"],
)
def test_what_needs_nobody(world, files):
    world.ticket(files)
    world.accepted("HEAD:main")


@pytest.mark.parametrize(
    "files",
    [
        {**NOTE, "notes.txt": "other\n"},
        {"notes.txt": None, "docs/notes.txt": "notes\n"},
        {"docs/a.md": "x\n" * 5, "docs/b.md": "y\n" * 6},
        {"docs/guide.md": None},
        {"docs/picture.png": b"\0\1"},
        {"docs/note.md": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"},
        {"Docs/note.md": "x"},
    ],
    ids=["uncovered", "renamed in", "too long", "too much removed", "binary", "flag", "case"],
)
def test_what_needs_a_person_after_all(world, files):
    name = world.ticket(files)
    world.refused("not-approved", "HEAD:main")
    approve(world, name, "carol")
    world.accepted("HEAD:main")
    assert last_landing(world)["rules"] == []


@pytest.mark.parametrize("mode", ["120000", "160000"])
def test_a_link_or_a_submodule_needs_a_person(world, mode):
    with_entry(world, mode, "docs/elsewhere")
    world.refused("not-approved", "HEAD:main")


def test_a_signal_needs_a_person_and_blocks_only_when_it_is_named(world):
    name = world.ticket(NOTE)
    with world.open() as gate:
        add_signal(gate, get_revision(gate, 1), "ignored-work", "Left out.")
    world.refused("not-approved", "HEAD:main")
    world.approve(name)
    assert world.blockers(name) == []
    world.configure(flags__block=["ignored-work"])
    world.refused("flagged", "HEAD:main")


def test_a_probe_that_is_still_to_come_or_unclear_needs_a_person(world):
    world.configure(checks__tests__run="true")
    world.cli("check", world.ticket(NOTE))
    world.configure(checks__tests__probe=True)
    with world.open() as gate:
        revision, definition = get_revision(gate, 1), gate.config.check_definition("tests")
        for kind, outcome in (
            ("old-tests", "good"),
            ("new-tests", "unclear"),
            ("new-tests", "not-applicable"),
        ):
            world.refused("not-approved", "HEAD:main")
            save_probe(gate, revision, Probe("tests", kind, definition, outcome, "So it went."))
    world.accepted("HEAD:main")


def test_a_ticket_is_ready_for_an_owner_and_in_review_for_others(world):
    world.ticket({"auth/new.txt": "x\n"})
    assert len(world.json("status", actor="alice")["needs_you"]) == 1
    assert len(world.json("status", actor="carol")["in_review"]) == 1


def test_its_checks_must_pass_and_a_waiver_is_no_pass(world):
    world.configure(checks__tests__run="exit 1")
    name = world.ticket(NOTE)
    world.refused("check-missing", "HEAD:main")
    world.cli("review", name, "--waive", "tests", "-m", "Known.")
    world.refused("not-approved", "HEAD:main")
    world.configure(checks__tests__run="true")
    world.cli("merge", name)


@pytest.mark.parametrize("shape", ["fast-forward", "merge"])
def test_commits_that_pass_through_other_paths_stay_out_of_history(world, shape):
    world.configure(merge__strategy="merge")
    world.start()
    name = world.ticket({**NOTE, "auth/new.txt": None}, on=world.commit({"auth/new.txt": "unseen\n"}))
    if shape == "merge":
        revision = world.head()
        world.start()
        world.git("merge", "-q", "--no-ff", "-m", "Merge", revision)
    world.refused("not-approved", "HEAD:main")
    world.cli("merge", name)
    assert world.gate_git("log", "--format=%H", "main", "--", "auth/new.txt", "--full-history") == ""
    assert world.gate_git("rev-list", "--count", "main") == "2"


@pytest.mark.parametrize("smuggles", [False, True])
def test_a_revision_that_merged_the_branch_keeps_its_commits_unless_the_merge_adds_something(world, smuggles):
    name, first = world.ticket(NOTE), world.head()
    world.land({"notes.txt": "other\n"})
    world.start(first)
    world.git("merge", "-q", "--no-commit", world.tip())
    world.commit({"auth/new.txt": "unseen\n"} if smuggles else {})
    revision = world.commit({"auth/new.txt": None} if smuggles else {})
    world.submit(name)
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Merge", revision)
    world.refused("not-approved", "HEAD:main") if smuggles else world.accepted("HEAD:main")


def test_a_change_that_the_detectors_have_never_seen_is_examined_first(world):
    world.ticket({"docs/conf.py": "import os  # noqa\n"})
    with world.open() as gate:  # as release 0.1 left it
        for table in ("flags", "flag_inputs"):
            gate.db.execute(f"DELETE FROM {table} WHERE code IN {SIGNALS}")
    world.refused("not-approved", "HEAD:main")


def test_a_stack_lands_each_part_by_its_own_rule(world):
    lower = world.ticket({"auth/new.txt": "x\n"})
    upper = world.ticket(NOTE, on="HEAD")
    assert world.blockers(upper) == ["depends-on", "not-approved"]
    world.refused("not-approved", "HEAD:main")
    approve(world, lower, "bob")
    world.accepted("HEAD:main")
    assert (last_landing(world)["approvers"], last_landing(world)["rules"]) == ([], ["docs"])


def test_a_rule_that_is_edited_while_a_ticket_waits_applies_at_once(world):
    name = world.ticket(NOTE)
    assert world.blockers(name) == []
    for edited in (
        RULES.replace('"auth",', '"**/note.md",'),
        RULES.replace("approvals = 0", "approvals = 1"),
    ):
        world.config_file.write_text(edited, encoding="utf-8")
        world.refused("not-approved", "HEAD:main")
    world.config_file.write_text(RULES.replace('"auth",', '"docs/[",'), encoding="utf-8")
    world.refused("gate-broken", "HEAD:main")
    world.config_file.write_text(RULES, encoding="utf-8")
    world.accepted("HEAD:main")


def test_a_check_is_required_only_when_its_paths_change(world):
    world.configure(checks__keys__run="true", checks__keys__paths=["auth"])
    world.ticket(NOTE)
    world.accepted("HEAD:main")
    name = world.ticket({"auth/keys.txt": None, "keys.txt": LINES})
    approve(world, name, "bob")
    world.refused("check-missing", "HEAD:main")
    world.cli("merge", name)


def test_a_checks_variables_define_it_and_stay_off_the_ledger(world):
    world.configure(checks__tests__run="true")
    name = world.ticket(NOTE)
    world.cli("check", name)
    world.configure(checks__tests__env__MODE="hunter2")
    world.refused("check-missing", "HEAD:main")
    assert "hunter2" not in world.cli("audit", "--ledger").out + str(world.log())
    world.cli("config", "unset", "checks.tests.env")
    world.accepted("HEAD:main")


def test_a_remembered_candidate_that_git_has_pruned_is_made_again(world):
    name = world.ticket(NOTE)
    world.land({"notes.txt": "other\n"})
    world.configure(checks__keys__run="false", checks__keys__paths=["auth"])
    assert world.blockers(name) == []
    world.gate_git("gc", "-q", "--prune=now")
    assert world.blockers(name) == []
    world.configure(rules__auth__paths=["docs/note.md"])
    assert world.blockers(name) == ["not-approved"]


def test_a_hook_matches_no_glob_for_paths_that_a_command_has_met(world):
    name = world.ticket(NOTE)
    revision = world.head()
    world.blockers(name)
    world.land({"notes.txt": "other\n"})
    world.git("merge", "-q", "--squash", revision)
    world.commit({})
    world.gate_git("fetch", "-q", str(world.checkout), "HEAD")
    code = (
        "import os, sys; sys.path.append(sys.argv[1]); from gatekeeper.receive.entry import main;"
        "os._exit = lambda status: print(status, *sys.modules); main('pre-receive', 'git', os.getppid())"
    )
    command = [sys.executable, "-IS", "-c", code, Path(gatekeeper.__file__).parent.parent]
    update, env = f"{world.tip()} {world.head()} refs/heads/main\n", {**os.environ, "GIT_DIR": "."}
    status, *loaded = subprocess.check_output(
        command, input=update, cwd=world.gate, env=env, text=True
    ).split()
    assert status == "0"
    assert {"re", "site", "wcmatch"}.isdisjoint(loaded)


@pytest.mark.parametrize(
    ("key", "value", "code"),
    [
        ("rules.auth.paths", "[]", "bad-config"),
        ("rules.auth.paths", '["src/[a"]', "bad-glob"),
        ("rules.auth.owners", '["agent:critic"]', "bad-config"),
        ("rules.new.approvals", "0", "bad-config"),
        ("review.approvals", "0", "bad-config"),
    ],
)
def test_a_rule_that_cannot_work_is_not_accepted(world, key, value, code):
    world.fails(code, "config", "set", key, value)
    assert world.config_file.read_text(encoding="utf-8") == RULES


def test_doctor_says_when_codeowners_is_not_enforced(world):
    def warnings():
        return [each for each in world.json("doctor")["warnings"] if each["code"] == "codeowners-ignored"]

    text = "\ufeff# Owners\r\n/auth/ @alice\r\n*.md @org/writers # prose\r\n*.txt @carol\r\n/notes.txt\r\n"
    world.land({".github/CODEOWNERS": text})
    (warning,) = warnings()
    world.obey(f"next: {warning['next']}")
    assert world.json("config", "get", "rules.md.owners") == ["org/writers"]
    assert warnings() == []
    world.cli("config", "unset", "rules")
    assert len(warnings()) == 1
