"""Real git against the served gate."""

import random

from gatekeeper.store.checks import attempts_of
from gatekeeper.store.jobs import unfinished_jobs
from gatekeeper.web import git_http
from tests.support.runs import until

NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}


def refused_push(world, remote, *refspecs, env=None):
    before = world.refs()
    result = world.try_git("push", remote, *refspecs, env={**NO_PROMPT, **(env or {})})
    assert result.status != 0
    assert world.refs() == before
    return result.err


def test_a_reader_clones_but_cannot_push(bench, world, tmp_path):
    remote = bench.remote("reader", "read")
    for version in ("0", "2"):
        world.git("-c", f"protocol.version={version}", "clone", "-q", remote, str(tmp_path / version))
        assert world.head(tmp_path / version) == world.tip()
    world.commit({"a.txt": "a"})
    assert "[forbidden]" in refused_push(world, remote, "HEAD:refs/for/main")


def test_git_needs_a_valid_token(bench, world):
    for credentials in ("", "member:wrong@"):
        remote = f"http://{credentials}127.0.0.1:{bench.port}/auth.git"
        assert world.try_git("ls-remote", remote, env=NO_PROMPT).status != 0
    for service in git_http.ROLES:
        assert bench.client().post(f"/auth.git/{service}").status_code == 401
    assert bench.client("reader", "read").post("/auth.git/git-receive-pack").status_code == 403


def test_the_hooks_know_who_pushes(bench, world, monkeypatch):
    monkeypatch.setenv("GATEKEEPER_CLONE", "T-9")  # the server's environment must not reach the hooks
    remote = bench.remote("评审员", "push")
    commit = world.commit({"a.txt": "a"}, "Add a")
    refusal = refused_push(world, remote, "HEAD:main", env={"GATEKEEPER_ACTOR": "somebody-else"})
    assert "[unreviewed]" in refusal
    assert f"{bench.url}/auth.git" in refusal.partition("next:")[2].splitlines()[0]
    world.git("push", remote, "HEAD:refs/for/main", "HEAD:refs/heads/topic")
    assert world.tip("topic") == commit
    assert world.json("ticket", "show", "T-1")["revisions"][0]["author"] == "评审员"
    world.approve("T-1")
    world.git("push", remote, "HEAD:main")
    assert world.json("ticket", "show", "T-1")["landing"]["actor"] == "评审员"
    history = bench.client("reader", "read").get("/history").text
    assert "Refused 评审员's push to main" in history
    assert "approved by reviewer" in history


def test_checks_after_a_push_have_the_servers_environment(bench, world, monkeypatch):
    monkeypatch.setenv("SERVER_SETTING", "set")
    world.configure(sandbox__pass_env=["SERVER_SETTING"], checks__env__run='test "$SERVER_SETTING" = set')
    world.commit({"a.txt": "a"})
    world.git("push", bench.remote("member", "push"), "HEAD:refs/for/main")
    with world.open() as gate:
        until(lambda: not unfinished_jobs(gate, 1))
        assert [(attempt.status, attempt.actor) for attempt in attempts_of(gate, 1)] == [("passed", "member")]


def test_chunked_pushes_and_compressed_fetches(bench, world, tmp_path):
    remote, content = bench.remote("member", "push"), random.Random(1).randbytes(3_000_000)
    world.commit({"large.bin": content})
    world.git("push", remote, "HEAD:refs/heads/large")
    for number in range(30):  # git compresses a request for this many
        world.commit({}, f"Commit {number}")
        world.git("branch", f"many-{number}")
    world.git("push", remote, "refs/heads/many-*:refs/heads/many-*")
    world.git("clone", "-q", "--branch", "large", remote, str(tmp_path / "copy"))
    assert (tmp_path / "copy" / "large.bin").read_bytes() == content


def test_a_push_past_the_limit_leaves_nothing(bench, world, monkeypatch):
    monkeypatch.setitem(git_http.LARGEST_BODY, git_http.PUSH, 1_500_000)
    world.commit({"large.bin": random.Random(2).randbytes(3_000_000)})
    refused_push(world, bench.remote("member", "push"), "HEAD:refs/heads/large")
    assert list(world.gate.glob("objects/*incoming*")) == []
    assert "too-large" in [entry.get("code") for entry in world.log()]


def test_a_gate_without_its_hooks_takes_no_push(bench, world):
    for hook in ("pre-receive", "update"):
        (world.gate / "hooks" / hook).unlink()
    world.commit({"a.txt": "a"})
    assert "[hook-missing]" in refused_push(world, bench.remote("member", "admin"), "HEAD:main")


def test_the_gates_own_files_are_not_served(bench):
    admin = bench.client("member", "admin")
    for path in ("HEAD", "config", "info/refs", "gatekeeper/gate.db", "objects/info/packs"):
        assert admin.get(f"/auth.git/{path}").status_code == 404
    assert admin.get("/other.git/info/refs?service=git-upload-pack").status_code == 404
    assert admin.get("/static/%2e%2e/page.html").status_code == 404


def test_the_address_works_without_its_ending(bench, world):
    remote = bench.remote("member", "push").removesuffix(".git")
    assert world.tip() in world.git("ls-remote", remote, env=NO_PROMPT)
    world.commit({"a.txt": "a"})
    assert "[unreviewed]" in refused_push(world, remote, "HEAD:main")
