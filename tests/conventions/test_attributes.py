import pytest

from tests.support.world import World

LOG = 'docs/CHANGES [ü] "1".md'  # as hard to name in an attributes file as can be
RULES = {"docs/.gitattributes": "[attr]ignored -text\nCHANGES* merge=union\n", LOG: "start\n"}
BATCH = b"@echo off\r\necho hi\r\n"


@pytest.mark.parametrize("git", ["installed", "newest"])
def test_tickets_that_add_to_a_union_file_land_by_every_way(git, request, tmp_path):
    if git == "newest":
        request.getfixturevalue("git_3")
        request.getfixturevalue("monkeypatch").setenv("GIT_DEFAULT_HASH", "sha1")
    world = World.create(tmp_path, {**RULES, "plain": "start\n"})
    request.addfinalizer(world.end_dispatcher)
    for word in ("first", "queued", "pushed", "updated"):
        world.approve(world.ticket({LOG: f"start\n{word}\n"}))
    world.cli("merge", "T-1")
    assert world.blockers("T-2") == []

    world.configure(checks__both__run="grep -q first docs/C* && grep -q queued docs/C*")
    world.cli("merge", "T-2")
    world.cli("check", "T-3")
    world.cli("review", "T-3")
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Merge", "gate/T-3")
    world.accepted("HEAD:main")
    world.cli("ticket", "update", "T-4")
    world.cli("merge", "T-4")  # with the approval that it had
    assert world.show(LOG).split() == ["start", "first", "queued", "pushed", "updated"]
    assert not list((world.gate / "objects").glob("tmp_merge_*"))


def test_a_clone_merges_by_the_branchs_attributes_and_not_the_changes(world, bench):
    world.land({**RULES, "plain": "start\n"})
    bench.run("T-1", "echo mine | tee -a plain docs/C*; echo 'plain merge=union' >.gitattributes")
    world.land({LOG: "start\ntheirs\n", "plain": "start\ntheirs\n"})
    assert "conflict" in world.blockers("T-1")
    world.try_cli("ticket", "update", "T-1")
    clone = bench.clone()
    assert world.git("diff", "--name-only", "--diff-filter=U", cwd=clone) == "plain"
    assert sorted((clone / LOG).read_text().split()) == ["mine", "start", "theirs"]
    world.write({"plain": "both\n"}, cwd=clone)
    world.cli("submit", "T-1")
    assert "conflict" not in world.blockers("T-1")


def test_a_file_marked_binary_conflicts_and_a_named_driver_never_runs(world, tmp_path):
    lines = "".join(f"{number}\n" for number in range(20))
    world.land({".gitattributes": "lock -merge\nown merge=own\n", "lock": lines, "own": lines})
    world.git("config", "--global", "merge.own.driver", f"touch {tmp_path / 'ran'}")
    locked, own = (world.ticket({name: "top\n" + lines}) for name in ("lock", "own"))
    world.land(dict.fromkeys(("lock", "own"), lines + "end\n"))
    assert "conflict" in world.blockers(locked)
    world.approve(own)
    world.cli("merge", own)
    assert world.show("own") == f"top\n{lines}end"
    assert not (tmp_path / "ran").exists()


def test_a_file_from_before_its_attribute_is_nobodys_work(world, bench):
    old = {"run.bat": BATCH, "sub/notes.txt": b"a\r\nb\n", "version.c": b"$Id: 1234 $\n"}
    world.land(old)
    rules = "*.bat text eol=crlf\n*.txt text\n*.c ident\n"
    world.write({".gitattributes": rules})
    world.git("add", ".gitattributes")
    world.git("commit", "-qm", "Add attributes")
    world.accepted("HEAD:refs/for/main")
    world.approve("T-3", "--accept=sensitive-path")
    world.accepted("HEAD:main")

    def changed():
        sha = world.json("ticket", "show", "T-1")["revisions"][-1]["commit"]
        return world.gate_git("diff", "--name-only", f"main...{sha}").split()

    assert bench.run("T-1", "touch run.bat sub/notes.txt").revision is None
    bench.run("T-1", "echo a >a; git add -A; git commit -qm Everything")
    assert changed() == ["a"]
    world.start()
    world.write({"b": "b"})
    world.git("add", "b")
    world.git("commit", "-qm", "Add b")
    world.accepted("HEAD:refs/for/main")
    world.approve("T-4")
    world.accepted("HEAD:main")
    world.cli("ticket", "update", "T-1")
    assert changed() == ["a"]
    bench.run("T-1", r"printf 'echo more\r\n' >>run.bat")
    assert changed() == ["a", "run.bat"]
