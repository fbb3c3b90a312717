"""Everything that can be pushed besides a landing."""

import random

import pytest

LOOK_ALIKES = [
    "refs/heads/Main",
    "refs/heads/HEAD",
    "refs/heads/origin/main",
    "refs/heads/gate/main",
    "refs/heads/refs/heads/main",
    "refs/heads/heads/main",
    "refs/heads/for/main",
    "refs/heads/refs/for/main",
    "refs/heads/T-1",
    "refs/heads/m\u0430in",
    "refs/heads/ｍａｉｎ",
    "refs/heads/ma\u200bin",
    "refs/heads/" + "a" * 40,
    "refs/tags/main",
    "refs/tags/origin/main",
    "refs/main",
    "refs/notes/commits",
    "refs/remotes/origin/main",
    "refs/gatekeeper/tickets/T-1/1",
]


def test_look_alike_names_and_other_namespaces_are_reserved(world):
    refusal = world.refused("reserved-ref", *(f"HEAD:{ref}" for ref in LOOK_ALIKES))
    assert [ref for ref in LOOK_ALIKES if f"[reserved-ref] {ref} " not in refusal.err] == []


def test_other_branches_are_created_and_fast_forwarded_only(world):
    names = ["feature/main", "mainline", "功能", "caf\udce9", "$(touch${IFS}owned)`x`;'"]
    first = world.commit({"a": "a"})
    world.accepted(*(f"HEAD:refs/heads/{name}" for name in names))
    world.commit({"b": "b"})
    world.accepted("HEAD:mainline")
    assert world.push("--force", f"{first}:mainline").status != 0
    assert world.tip("mainline") == world.head()
    assert "gatekeeper branch delete mainline" in world.refused("delete", ":mainline").err
    assert not (world.gate / "owned").exists()
    assert world.tip("caf\udce9") == first


def test_branch_delete_keeps_the_commits_and_spares_protected_branches(world):
    commit = world.commit({"a": "a"})
    world.accepted("HEAD:refs/heads/scratch")
    kept = world.json("branch", "delete", "scratch")["kept"]
    assert "refs/heads/scratch" not in world.refs()
    assert world.gate_git("rev-parse", kept) == commit
    world.fails("no-branch", "branch", "delete", "scratch")
    world.fails("delete", "branch", "delete", "main")


def test_one_refused_ref_stops_the_whole_push(world):
    world.commit({"a": "a"})
    world.refused("unreviewed", "HEAD:refs/heads/free", "HEAD:main", "HEAD:refs/for/main")


def test_a_tag_names_landed_work_and_never_moves(world):
    world.git("tag", "-a", "-m", "First", "v1")
    world.accepted("v1")
    world.approve(world.ticket({"a": "a"}))
    world.git("tag", "v2")
    world.refused("unreviewed", "v2")
    world.accepted("v2", "HEAD:main")
    world.refused("non-fast-forward", "--force", "HEAD:refs/tags/v1")
    world.refused("delete", ":refs/tags/v1")
    world.refused("unreviewed", f"{world.git('rev-parse', 'HEAD:a')}:refs/tags/blob")


def test_a_replace_ref_can_neither_be_pushed_nor_fool_the_hooks(world):
    tip = world.tip()
    disguise = world.commit({}, "Disguise")
    world.git("checkout", "-q", "--orphan", "other")
    unrelated = world.commit({"z": "z"})
    world.refused("reserved-ref", f"{disguise}:refs/replace/{unrelated}")
    world.accepted(f"{disguise}:refs/heads/disguise", "HEAD:refs/heads/other")
    world.gate_git("update-ref", f"refs/replace/{unrelated}", disguise)
    world.gate_git("config", "--unset", "core.useReplaceRefs")
    (world.gate / "info").mkdir(exist_ok=True)
    (world.gate / "info" / "grafts").write_text(f"{unrelated} {tip}\n")
    world.refused("non-fast-forward", "--force", "HEAD:main")


def test_a_symbolic_ref_is_no_way_to_move_main(world):
    world.gate_git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    world.commit({"a": "a"})
    world.refused("reserved-ref", "HEAD:refs/heads/alias")
    world.cli("branch", "delete", "alias")
    assert "refs/heads/main" in world.refs()
    world.gate_git("update-ref", "refs/heads/real", "main")
    world.gate_git("symbolic-ref", "refs/heads/main", "refs/heads/real")
    world.refused("gate-broken", "HEAD:refs/heads/real")


def test_a_second_protected_branch_starts_on_landed_history(world):
    seed = world.tip()
    name = world.ticket({"a": "a"})
    side = world.head()
    world.approve(name)
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Merge", side)
    world.accepted("HEAD:main")
    world.configure(protected=["main", "release/1"])
    world.commit({"unreviewed": "x"})
    world.refused("unreviewed", "HEAD:refs/heads/release/1")
    world.refused("unreviewed", f"{side}:refs/heads/release/1")
    world.accepted(f"{seed}:refs/heads/release/1")

    backport = world.ticket({"fix": "x"}, on=side, branch="release/1")
    world.approve(backport)
    world.accepted("HEAD:release/1")
    assert world.json("audit")["clean"]


def test_a_ticket_lands_only_on_its_own_branch(world):
    world.configure(protected=["main", "release"])
    world.accepted("HEAD:refs/heads/release", "HEAD:refs/tags/release/1.0")
    world.approve(world.ticket({"a": "a"}))
    assert "is for main" in world.refused("unreviewed", "HEAD:release").err


def test_protecting_a_branch_does_not_bless_its_unreviewed_commits(world):
    world.accepted("HEAD:refs/heads/clean")
    world.commit({"a": "a"})
    world.accepted("HEAD:refs/heads/dirty")
    world.fails("unreviewed", "config", "set", "protected", '["main", "dirty"]')
    world.configure(protected=["main", "clean"])
    assert world.json("audit")["clean"]
    world.config_file.write_text('version = 1\nprotected = ["main", "dirty"]\n')
    assert "dirty was started" in world.fails("unexplained-move", "audit").out


@pytest.mark.parametrize("target", ["main", "refs/heads/free", "refs/for/main"])
def test_too_many_commits_are_refused(world, target):
    world.configure(limits__commits=2)
    for number in range(3):
        world.commit({"a": str(number)})
    assert "limits.commits" in world.refused("too-large", f"HEAD:{target}").err


def test_too_many_refs_are_refused(world):
    world.configure(limits__refs=2)
    world.refused("too-large", *(f"HEAD:refs/heads/b{number}" for number in range(3)))
    world.accepted(*(f"HEAD:refs/heads/b{number}" for number in range(2)))


def test_too_large_a_pack_is_refused(world):
    world.configure(limits__pack_size="20KB")
    world.commit({"big": random.Random(1).randbytes(50_000)})
    before = world.refs()
    assert "exceeds maximum allowed size" in world.push("HEAD:refs/heads/free").err
    assert world.refs() == before
    world.configure(limits__pack_size="1MB")
    world.accepted("HEAD:refs/heads/free")
