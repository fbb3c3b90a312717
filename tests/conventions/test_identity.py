WORK = "Zoë at Work <zoe@work.example>"
BOTH = "--format=%an <%ae>, %cn <%ce>"


def test_every_commit_is_by_whoever_git_names_in_the_checkout(world, bench, home, tmp_path):
    (home / "work").write_text("[user]\nname = Zoë at Work\n")
    world.git("config", "--global", f"includeIf.gitdir:{world.checkout}/.path", str(home / "work"))
    world.git("config", "user.email", "zoe@work.example")
    world.configure(merge__strategy="merge")
    seed = world.tip()

    bench.run("T-1", "echo a >a; git add a; git commit -qm 'By the agent'; echo b >b")
    world.commit({"c": "c"}, "By hand in the clone", cwd=bench.clone())
    world.cli("submit", "T-1")
    world.land({"d": "d"})
    world.cli("ticket", "update", "T-1")
    world.approve("T-1")
    world.cli("--gate", world.gate, "merge", "T-1", cwd=tmp_path)
    world.configure(merge__strategy="squash")
    world.cli("revert", "T-1")
    world.approve("T-3", "--accept=undoes-landed")
    world.cli("merge", "T-3")
    assert world.gate_git("log", BOTH, f"{seed}..main").split("\n") == [f"{WORK}, {WORK}"] * 6
    assert "Co-authored-by" not in world.gate_git("log", "main")


def test_a_teammates_commit_keeps_its_author(world):
    world.git("config", "user.email", "dev@work.example")
    world.write({"a": "a"})
    world.git("add", "a")
    world.git("commit", "-qm", "Add a", f"--author={WORK}")
    world.accepted("HEAD:refs/for/main")
    world.approve("T-1")
    world.cli("merge", "T-1")
    assert world.gate_git("log", "-1", BOTH, "main") == f"{WORK}, Dev <dev@work.example>"
