import json
import os
import signal
import subprocess
import sys
import threading
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


def outcomes(report):
    return {branch["branch"]: branch["outcome"] for branch in report["branches"]}


def test_pull_imports_on_the_record(world, forge):
    forge.land({"a.txt": "a\n"})
    theirs = forge.land({"b.txt": "b\n"})
    assert "2 commits from upstream" in world.cli("upstream", "pull").out
    assert world.tip() == theirs
    assert outcomes(world.json("upstream", "pull")) == {"main": "up-to-date"}
    world.land({"c.txt": "c\n"})
    assert outcomes(world.json("upstream", "pull")) == {"main": "ahead"}
    assert world.json("audit")["clean"]


def test_our_tip_may_be_off_upstreams_first_parent_line(world, forge):
    forge.commit({"mate.txt": "mate\n"})
    world.land({"ours.txt": "ours\n"})
    world.cli("upstream", "publish")
    forge.git("pull", "-q", "--no-rebase", "origin", "main")
    theirs = forge.push()
    world.cli("upstream", "pull")
    assert world.tip() == theirs
    world.land({"later.txt": "later\n"})
    assert world.json("audit")["clean"]


def test_each_protected_branch_is_pulled_by_itself(world, forge):
    world.configure(protected=["main", "stable", "local"])
    forge.commit({"stable.txt": "stable\n"})
    stable = forge.push("HEAD:refs/heads/stable", "HEAD:refs/heads/feature")
    world.land({"ours.txt": "ours\n"})
    forge.land({"mate.txt": "mate\n"})
    result = world.fails("upstream-diverged", "upstream", "pull", "--json")
    assert outcomes(json.loads(result.out)) == {"main": "diverged", "stable": "imported", "local": "missing"}
    assert world.tip("stable") == stable
    assert "refs/heads/feature" not in world.refs()
    assert world.json("audit")["clean"]


def test_tags_come_only_for_landed_work_and_never_move(world, forge):
    world.accepted("HEAD:refs/tags/v0")
    seed = world.tip()
    forge.land({"a.txt": "a\n"})
    for tag in (("v0",), ("v1",), ("-a", "-m", "Release", "v2"), ("Main",)):
        forge.git("tag", *tag)
    forge.commit({"draft.txt": "draft\n"})
    forge.git("tag", "draft")
    forge.push("--tags")
    report = world.json("upstream", "pull")
    assert report["tags"] == ["v1", "v2"]
    assert world.gate_git("tag").split() == ["v0", "v1", "v2"]
    assert world.gate_git("rev-parse", "v0") == seed
    assert world.gate_git("cat-file", "-t", "v2") == "tag"
    assert [note.rpartition("tag ")[2] for note in report["notes"]] == ["v0.", "Main."]


def test_a_force_push_stops_pull_and_publish_until_someone_rejoins(world, forge):
    seed = world.tip()
    leak = forge.land({"leak.txt": "oops\n"})
    world.cli("upstream", "pull")
    forge.push(f"+{seed}:refs/heads/main")
    for command in ("pull", "publish", "publish"):
        assert "lost 1 commit" in world.fails("upstream-rewritten", "upstream", command).err
    assert (world.tip(), forge.tip()) == (leak, seed)
    forge.land({"fixed.txt": "fixed\n"})
    assert "sends them back" in world.fails("upstream-diverged", "upstream", "pull", "--rejoin").out
    world.approve("T-1", "--merge")
    world.cli("upstream", "publish")
    assert forge.tip() == world.tip()


def test_a_missing_branch_is_named_and_publish_creates_it(world, forge):
    world.git("--git-dir", str(forge.repo), "branch", "-m", "main", "master")
    assert "It has master" in world.fails("upstream-no-branch", "upstream", "pull").err
    world.cli("upstream", "publish")
    assert forge.tip() == world.tip()


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("", "no-upstream"),
        ("origin", "bad-upstream"),
        ("--upload-pack=true:x", "bad-upstream"),
        ("{root}/auth.git", "bad-upstream"),
        ("file://{root}/auth", "bad-upstream"),
        ("{root}/auth.clones/T-1", "bad-upstream"),
        ("{root}/nowhere.git", "upstream-unreachable"),
    ],
)
def test_a_bad_address_changes_nothing(world, url, code):
    set_by_hand(world, url.format(root=world.root))
    before = world.refs()
    for command in ("pull", "publish"):
        world.fails(code, "upstream", command)
    assert world.refs() == before


def set_by_hand(world, url):
    with open(world.config_file, "a") as config:
        config.write(f'\n[upstream]\nurl = "{url}"\n')


@pytest.mark.parametrize(
    "url",
    [
        "{root}/checkout",
        "{root}/checkout/.git/",
        "file://localhost{root}/check%6Fut",
        "{root}/link",
        "team:checkout",
        "team:auth",
        "{root}/tree",
        "{root}/tree/.git",
        "{root}/bare",
        "{root}/bare.git/worktrees/tree",
    ],
)
def test_a_place_where_people_commit_is_no_upstream(world, url):
    world.commit({"unreviewed.txt": "mine"})
    (world.root / "link").symlink_to(world.checkout)
    world.git("config", "--global", f"url.{world.root}/.insteadOf", "team:")
    world.git("clone", "-q", "--bare", ".", "../bare.git")
    world.git("-C", "../bare.git", "worktree", "add", "-q", "../tree", "main")
    set_by_hand(world, url.format(root=world.root))
    before = world.refs()
    world.fails("bad-upstream", "upstream", "pull")
    assert world.refs() == before


def test_another_project_is_refused(world, forge):
    forge.git("checkout", "-q", "--orphan", "other")
    forge.commit({"other.txt": "other\n"})
    theirs, ours = forge.push("+HEAD:refs/heads/main"), world.tip()
    for command in ("pull", "publish"):
        world.fails("unrelated-history", "upstream", command)
    assert (world.tip(), forge.tip()) == (ours, theirs)


def test_a_gate_with_its_hooks_off_does_not_pull(world, forge):
    theirs = forge.land({"a.txt": "a\n"})
    (world.gate / "hooks" / "pre-receive").unlink()
    world.fails("hook-missing", "upstream", "pull")
    assert world.tip() != theirs


def test_the_users_git_settings_apply(world, forge):
    world.git("config", "--global", f"url.{forge.repo}.insteadOf", "team:app")
    world.git("config", "--global", "fetch.prune", "true")
    world.git("config", "--global", "fetch.pruneTags", "true")
    world.accepted("HEAD:refs/tags/mine")
    world.configure(upstream__url="team:app")
    theirs = forge.land({"a.txt": "a\n"})
    world.cli("upstream", "pull")
    assert (world.tip(), world.gate_git("tag")) == (theirs, "mine")


def test_credentials_are_used_and_never_recorded(world, forge, monkeypatch):
    class Private(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == f"Basic {b64encode(b'dev:right-horse').decode()}":
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

        def log_message(self, *_):
            pass

    theirs, said = forge.land({"a.txt": "a\n"}), ""
    world.git("--git-dir", str(forge.repo), "update-server-info")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Private, directory=world.root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for password, status in (("wrong-horse", 1), ("right-horse", 0)):
            world.configure(upstream__url=f"http://dev:{password}@127.0.0.1:{server.server_port}/forge.git")
            result = world.try_cli("upstream", "pull", "--json")
            assert result.status == status, result.text
            said += result.text
        server.shutdown()
    assert world.tip() == theirs
    assert "-horse" not in said
    files = [path for path in world.gate.rglob("*") if path.is_file() and b"-horse" in path.read_bytes()]
    assert files == [world.config_file]


def test_a_tree_that_git_calls_dangerous_is_not_imported(world, forge):
    blob = forge.git("rev-parse", "HEAD:README.md")
    tree = world.git("mktree", cwd=forge.mate, data=f"100644 blob {blob}\t.git\n".encode())
    forge.push(f"{forge.git('commit-tree', tree, '-p', 'HEAD', '-m', 'Broken')}:refs/heads/main")
    ours = world.tip()
    for _ in range(2):
        world.fails("upstream-fetch-failed", "upstream", "pull")
    assert world.tip() == ours


@pytest.mark.parametrize("hook", ["pre-receive", "update", "post-receive"])
def test_a_killed_pull_is_finished_by_the_next(world, pr_forge, hook):
    name = world.ticket({"a.txt": "a\n"})
    theirs = pr_forge.land({"a.txt": "a\n"})
    killer = world.gate / "hooks.foreign" / hook
    killer.parent.mkdir(exist_ok=True)
    killer.write_text("#!/bin/sh\nkill -9 0\n")  # the process group of the pull that is started below
    killer.chmod(0o755)
    command = [sys.executable, "-m", "gatekeeper", "--gate", os.fspath(world.gate), "upstream", "pull"]
    assert subprocess.run(command, start_new_session=True).returncode == -signal.SIGKILL
    killer.unlink()
    (next(world.gate.glob("refs/gatekeeper/upstream/*/seen")) / "main.lock").touch()
    os.utime(next(world.gate.glob("refs/gatekeeper/upstream/*/seen/main.lock")), (0, 0))
    world.cli("upstream", "pull")
    assert (world.tip(), world.state(name)) == (theirs, "merged")
    assert world.json("audit")["clean"]
