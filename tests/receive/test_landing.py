"""The shapes that a landing can take, made by hand with plain git."""

import shlex

import pytest

from tests.support.world import LINES


def squash(world, commit, message="Squashed"):
    world.git("merge", "-q", "--squash", commit)
    return world.commit({}, message)


def test_a_revision_is_refused_until_it_is_approved(world):
    name = world.ticket({"greeting.txt": "hello\n"})
    refusal = world.refused("not-approved", "HEAD:main")
    assert "T-1" in refusal.err
    assert "next: gatekeeper review T-1" in refusal.err
    world.approve(name)
    assert "T-1 landed on main" in world.accepted("HEAD:main").err
    assert world.tip() == world.head()
    assert world.json("ticket", "show", name)["landing"]["how"] == "fast-forward"
    assert [entry["code"] for entry in world.log() if entry["event"] == "refused"] == ["not-approved"]


def test_the_command_that_an_unreviewed_push_suggests_opens_a_ticket(world):
    world.commit({"a": "a"})
    refusal = world.refused("unreviewed", "HEAD:main")
    suggestion = shlex.split(refusal.err.split("next: ")[1].splitlines()[0])
    world.git(*suggestion[1:])
    assert world.blockers("T-1") == ["not-approved"]


def test_a_commit_on_top_of_an_approved_revision_stops_the_whole_push(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.commit({"extra": "x"})
    world.refused("unreviewed", "HEAD:main")
    assert world.state(name) == "open"


@pytest.mark.parametrize("shape", ["merge", "squash", "squash with trailer", "cherry-pick"])
def test_a_ticket_lands_on_a_branch_that_has_moved(world, shape):
    name = world.ticket({"lines.txt": LINES.replace("line 2\n", "two\n")})
    revision = world.head()
    world.land({"lines.txt": LINES.replace("line 28\n", "twenty-eight\n")})
    world.refused("non-fast-forward", "--force", f"{revision}:main")
    if shape == "merge":
        world.git("merge", "-q", "--no-ff", "-m", "Merge", revision)
    elif shape == "cherry-pick":
        world.git("cherry-pick", revision)
    else:
        squash(world, revision, f"Title\n\nTicket: {name}" if "trailer" in shape else "Title")
    world.refused("not-approved", "HEAD:main")
    world.approve(name)
    world.accepted("HEAD:main")
    assert world.json("ticket", "show", name)["landing"]["how"] == ("merge" if shape == "merge" else "squash")
    assert "two\n" in world.show("lines.txt")
    assert "twenty-eight\n" in world.show("lines.txt")


def test_several_landings_in_one_push_are_judged_one_by_one(world):
    revisions = []
    for letter in "abc":
        world.ticket({letter: letter})
        revisions.append(world.head())
    world.start(revisions[0])
    world.git("merge", "-q", "--no-ff", "-m", "Merge", revisions[1])
    squash(world, revisions[2])
    world.approve("T-1")
    world.approve("T-3")
    assert "T-2" in world.refused("not-approved", "HEAD:main").err
    world.approve("T-2")
    world.accepted("HEAD:main")
    shapes = [world.json("ticket", "show", number)["landing"]["how"] for number in (1, 2, 3)]
    assert shapes == ["fast-forward", "merge", "squash"]
    assert world.json("audit")["clean"]


@pytest.mark.parametrize("shape", ["merge", "squash"])
def test_a_landing_cannot_carry_anything_extra(world, shape):
    name = world.ticket({"a": "a"})
    revision = world.head()
    world.approve(name)
    world.start()
    world.git("merge", "-q", *(["--no-ff", "--no-commit"] if shape == "merge" else ["--squash"]), revision)
    world.commit({"smuggled": "x"}, f"Title\n\nTicket: {name}")
    world.refused("tree-mismatch", "HEAD:main")


def test_a_trailer_is_no_proof_and_a_wrong_one_does_no_harm(world):
    first = world.ticket({"a": "a"})
    world.approve(first)
    second = world.ticket({"b": "b"})
    revision = world.head()
    world.start()
    squash(world, revision, f"Title\n\nTicket: {first}")
    assert second in world.refused("not-approved", "HEAD:main").err
    world.approve(second)
    world.accepted("HEAD:main")
    assert (world.state(first), world.state(second)) == ("open", "merged")


def test_an_octopus_merge_is_no_landing(world):
    revisions = []
    for letter in "ab":
        world.approve(world.ticket({letter: letter}))
        revisions.append(world.head())
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Both", *revisions)
    world.refused("unreviewed", "HEAD:main")


def test_an_earlier_revision_is_stale_in_every_shape(world):
    name = world.ticket({"a": "one"})
    first = world.head()
    world.approve(name)
    world.commit({"a": "two"})
    world.submit(name)
    world.refused("stale-revision", f"{first}:main")
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Merge", first)
    world.refused("stale-revision", "HEAD:main")
    world.start()
    squash(world, first)
    world.refused("stale-revision", "HEAD:main")


def test_a_revision_that_pulled_main_lands_only_as_a_merge_or_squash(world):
    name = world.ticket({"a": "a"})
    work = world.head()
    world.land({"b": "b"})
    tip = world.head()
    world.start(work)
    world.git("merge", "-q", "-m", "Pull", tip)
    world.submit(name)
    world.approve(name)
    assert f"gatekeeper merge {name}" in world.refused("foxtrot", "HEAD:main").err
    revision = world.head()
    world.start(tip)
    world.git("merge", "-q", "--no-ff", "-m", "Merge", revision)
    world.accepted("HEAD:main")


def test_a_conflict_cannot_be_resolved_in_the_landing_itself(world):
    name = world.ticket({"lines.txt": LINES.replace("line 5\n", "mine\n")})
    revision = world.head()
    world.approve(name)
    world.land({"lines.txt": LINES.replace("line 5\n", "theirs\n")})
    world.git("merge", "-q", "-X", "theirs", "-m", "Resolved", revision)
    assert "lines.txt" in world.refused("conflict", "HEAD:main").err


def test_a_change_that_is_already_on_main_cannot_cover_an_empty_commit(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.land({"a": "a", "b": "b"})
    world.commit({}, f"Anything\n\nTicket: {name}")
    world.refused("empty", "HEAD:main")


def test_a_ticket_lands_once(world):
    name = world.ticket({"a": "a"})
    revision = world.head()
    world.approve(name)
    world.start()
    squash(world, revision)
    world.accepted("HEAD:main")
    world.git("merge", "-q", "--no-ff", "-m", "Again", revision)
    assert "already merged" in world.refused("unreviewed", "HEAD:main").err


def test_a_closed_ticket_does_not_land(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    world.cli("ticket", "close", name)
    world.refused("unreviewed", "HEAD:main")
    world.cli("ticket", "reopen", name)
    world.accepted("HEAD:main")


def test_main_is_never_deleted_rewound_or_replaced(world):
    seed = world.tip()
    world.land({"a": "a"})
    for setting in ("receive.denyDeletes", "receive.denyNonFastForwards"):  # the hooks must not lean on these
        world.gate_git("config", setting, "false")
    world.refused("delete", ":main")
    world.refused("non-fast-forward", "--force", f"{seed}:main")
    world.git("checkout", "-q", "--orphan", "other")
    world.commit({"z": "z"})
    world.refused("non-fast-forward", "--force", "HEAD:main")


def test_a_squash_without_a_trailer_is_found_among_many_tickets_on_the_same_file(world):
    revisions = []
    for line in range(1, 9):
        world.ticket({"lines.txt": LINES.replace(f"line {line * 3}\n", "changed\n")})
        revisions.append(world.head())
    world.land({"other": "x"})
    squash(world, revisions[6])
    world.approve("T-7")
    assert "T-7 landed" in world.accepted("HEAD:main").err


def test_file_names_are_bytes(world):
    odd = "caf\udce9 \x1b[31m\n中.txt"
    name = world.ticket({odd: "one\n"})
    revision = world.head()
    world.land({odd: "two\n"})
    world.approve(name)
    world.git("merge", "-q", "-X", "theirs", "-m", "Resolved", revision)
    assert "caf\\xe9 \\x1b[31m\\n中.txt" in world.refused("conflict", "HEAD:main").err


def test_a_file_added_to_a_folder_that_was_renamed_is_a_conflict(world):
    world.land({"old/one": LINES, "old/two": "two\n"})
    name = world.ticket({"old/three": "three\n"})
    world.land({"old/one": None, "old/two": None, "new/one": LINES, "new/two": "two\n"})
    assert "conflict" in world.blockers(name)


def test_a_changes_own_merge_attributes_cannot_hide_a_conflict(world):
    name = world.ticket({"README.md": "ours\n", ".gitattributes": "* merge=union\n"})
    world.approve(name, "--accept=sensitive-path")
    revision = world.head()
    world.land({"README.md": "theirs\n"})
    world.write({".git/info/attributes": "* merge=union\n"})
    world.git("merge", "-q", "--no-ff", "-m", "Merge", revision)
    world.refused("conflict", "HEAD:main")


def test_a_squash_is_judged_in_a_gate_whose_path_holds_a_colon(first_world, tmp_path):
    world = first_world.copy_to(tmp_path / "a:b")
    world.approve(world.ticket({"a": "a"}))
    revision = world.head()
    world.land({"b": "b"})
    world.git("cherry-pick", revision)
    world.accepted("HEAD:main")


def test_plumbing_and_the_clients_own_settings_get_no_further(world):
    tip = world.tip()
    world.commit({"a": "a"})
    for push in (["send-pack"], ["-c", "core.hooksPath=/nowhere", "push", "--no-verify"]):
        assert "[unreviewed]" in world.try_git(*push, str(world.gate), "HEAD:refs/heads/main").err
    assert world.tip() == tip
