"""Making a gate from a checkout, a URL or nothing."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from gatekeeper.install.installer import InstallOptions, install
from gatekeeper.repo.remote_git import transfer
from tests.support.installs import Site, codes, files_under, script


def test_bare_install_guards_the_checkout_and_changes_only_its_remote(site, home):
    site.git("tag", "-a", "v1", "-m", "One")
    site.git("branch", "feature")
    site.write({"draft.txt": "not committed", "README.md": "edited"})
    before = files_under(site.checkout)

    report = site.install()

    assert site.gate.is_relative_to(home / ".local" / "share" / "gatekeeper")
    assert sorted(report["seeded"]) == ["refs/heads/feature", "refs/heads/main", "refs/tags/v1"]
    assert (report["action"], report["tip"]) == ("created", site.head())
    assert "README.md, draft.txt" in report["notes"][0]["message"]
    assert report["next"].startswith("gatekeeper ticket new")
    after = files_under(site.checkout)
    assert [name for name in after if after[name] != before.get(name)] == [".git/config"]
    assert site.git("remote", "get-url", "gate") == str(site.gate)
    assert site.ledger("install")[0]["refs"] == {"main": site.head(), "feature": site.head()}
    assert [(entry["how"], entry["new"]) for entry in site.ledger("landing")] == [("seed", site.head())]
    assert site.ledger("refusal") == []
    site.assert_guarded()


def test_the_hooks_and_denials_come_after_the_seeding_push(site, monkeypatch):
    seen = []

    def push_and_look(*arguments):
        failure = transfer(*arguments)
        denied = "deny" in (site.gate / "config").read_text()
        seen.append((site.tip(), denied, os.listdir(site.gate / "hooks")))
        return failure

    monkeypatch.setattr("gatekeeper.install.seed.transfer", push_and_look)
    install(InstallOptions(repo=site.gate, source=site.checkout))

    assert seen == [(site.head(), False, [])]
    assert site.gate_git("config", "receive.denyDeletes") == "true"
    assert site.gate_git("config", "receive.denyNonFastForwards") == "true"


def test_a_second_install_seeds_and_blesses_nothing(gated):
    seed = gated.tip()
    gated.commit({"a": "a"})
    gated.gate_git("fetch", "-q", str(gated.checkout), "main:main")  # behind the hooks' back
    sneaked = gated.tip()
    gated.commit({"b": "b"})

    for args in ((), (gated.gate, "--from", gated.checkout)):
        report = gated.install(*args)
        assert (report["action"], report["seeded"], gated.tip()) == ("verified", [], sneaked)
        assert report["notes"][0]["next"] == "git push gate main:refs/for/main"
    assert [entry["new"] for entry in gated.ledger("landing")] == [seed]
    assert len(gated.ledger("install")) == 1


def test_projects_with_one_folder_name_get_their_own_gates(site, tmp_path):
    other = Site.with_checkout(tmp_path / "other")
    first = site.install()["gate"]
    assert other.install()["gate"] != first

    shutil.rmtree(site.root)
    successor = Site.with_checkout(site.root)
    assert successor.install()["gate"] != first
    assert successor.tip() == successor.head()


def test_a_linked_worktree_and_its_subfolders_share_the_projects_gate(site):
    linked = site.root / "linked"
    site.git("worktree", "add", "-q", "-b", "feature", str(linked))
    (linked / "sub").mkdir()
    report = site.install(cwd=linked / "sub")
    assert (report["branch"], report["checkout"]) == ("main", str(linked))
    assert site.install()["gate"] == report["gate"]


def test_a_separate_git_directory_and_paths_in_any_script(tmp_path):
    site = Site.with_checkout(tmp_path / "我的 项目's: $x")
    site.git("init", "-q", f"--separate-git-dir={site.root / '仓 库'}")
    site.install(site.root / "门 gate.git")
    site.assert_guarded()


@pytest.mark.parametrize("branch", ["master", "主线/稳定"])
def test_any_default_branch_is_the_one_protected(tmp_path, branch):
    site = Site.with_checkout(tmp_path, branch)
    assert site.install(site.gate)["branch"] == branch
    assert site.gate_git("symbolic-ref", "HEAD") == f"refs/heads/{branch}"
    site.assert_guarded(branch)


def test_the_upstreams_default_branch_wins_over_the_feature_of_the_day(site):
    site.git("switch", "-q", "-c", "develop")
    develop = site.commit({"a": "a"})
    clone = site.root / "clone"
    site.git("clone", "-q", str(site.checkout), str(clone))
    site.git("switch", "-q", "-c", "feature", cwd=clone)
    site.git("branch", "-D", "develop", cwd=clone)
    site.git("remote", "set-url", "origin", "https://me:hunter2secret@example.invalid/app.git", cwd=clone)

    report = site.install(site.gate, cwd=clone)

    assert (report["branch"], report["tip"]) == ("develop", develop)
    assert site.meta("source_url") == "https://example.invalid/app.git"
    assert site.meta("checkout") == str(clone)


def test_a_detached_head_is_left_out_unless_it_is_all_there_is(site):
    main = site.head()
    site.git("switch", "-q", "--detach")
    loose = site.commit({"a": "a"})
    report = site.install(site.gate)
    assert (report["tip"], codes(report["notes"])) == (main, ["detached"])

    site.git("branch", "-D", "main")
    site.install_fails("no-branch", site.root / "second.git")
    assert site.install(site.root / "second.git", "--branch", "trunk")["tip"] == loose


def test_an_unborn_head_is_told_to_start_empty_and_can_then_open_tickets(tmp_path):
    site = Site(tmp_path)
    site.checkout.mkdir()
    site.git("init", "-q", "-b", "trunk")
    assert "--empty" in site.install_fails("empty-source").err

    assert site.install("--empty")["branch"] == "trunk"
    assert site.install("--empty")["action"] == "verified"
    assert os.path.isdir(site.json("ticket", "new", "First")["clone"])
    site.assert_guarded("trunk")


def test_an_awaited_seed_may_be_pushed_once(site):
    report = site.install(site.gate, "--await-seed")
    assert (report["tip"], report["next"]) == (None, f"git push {site.gate} main")
    assert codes(site.doctor()["warnings"])[0] == "awaiting-seed"
    assert site.refs() == ""

    site.accepted("main")

    site.assert_guarded()
    assert site.gate_git("config", "receive.fsckObjects") == "true"
    assert site.doctor()["ok"]


def test_a_url_or_a_bundle_is_a_source(site):
    site.git("bundle", "create", "-q", str(site.root / "app.bundle"), "--all")
    for name, source in (("a.git", f"file://{site.checkout}"), ("b.git", "app.bundle")):
        assert site.install(name, "--from", source, cwd=site.root)["tip"] == site.head()
        assert site.meta("source_url") == (source if name == "a.git" else None)
    assert site.git("remote") == ""


def test_refs_that_could_mislead_are_left_out_and_any_other_name_survives(site):
    odd = os.fsdecode(b"refs/heads/caf\xe9;$(x)")
    for ref in ("refs/tags/main", "refs/heads/Main", "refs/heads/origin/main", "refs/heads/T-1", odd):
        site.git("update-ref", ref, "HEAD")
    report = site.install(site.gate)
    assert site.gate_git("for-each-ref", "--format=%(refname)").split() == [odd, "refs/heads/main"]
    assert codes(report["notes"]) == ["refs-left-out"]


def test_faulty_old_commits_are_seeded_and_new_ones_are_not_accepted(site):
    def faulty(parent):
        who = "Old <old@example.com> 1 +99999999"
        text = f"tree {site.git('rev-parse', 'HEAD^{tree}')}\nparent {parent}\nauthor {who}x\ncommitter {who}\n\n.\n"
        return site.git("hash-object", "-t", "commit", "-w", "--literally", "--stdin", data=text.encode())

    site.git("update-ref", "refs/heads/main", faulty(site.head()))
    site.git("config", "--global", "transfer.fsckObjects", "true")
    assert site.install(site.gate)["tip"] == site.head()
    assert "badTimezone" in site.push(f"{faulty(site.head())}:refs/heads/free").err


def test_the_users_git_habits_do_not_reach_the_gate(site, home):
    for hook in ("pre-push", "pre-receive"):
        script(home / "hooks" / hook, "exit 1")
    script(home / "template" / "hooks" / "post-update", "exit 0")
    habits = {
        "core.hooksPath": home / "hooks",
        "init.templateDir": home / "template",
        "safe.bareRepository": "explicit",
        "push.pushOption": "ci.skip",
        "push.gpgSign": "true",
    }
    for key, value in habits.items():
        site.git("config", "--global", key, str(value))

    site.install(site.gate)

    assert sorted(os.listdir(site.gate / "hooks")) == [
        "post-receive",
        "pre-receive",
        "proc-receive",
        "update",
    ]
    site.refused("unreviewed", "--no-verify", "--no-signed", site.unreviewed())


def test_checks_are_proposed_as_lines_to_run_and_never_set_unasked(site):
    site.commit({"go.mod": "module example.com/app\n", "app_test.go": "package app\n"})
    lines = site.install(site.gate, "--from", site.checkout, cwd=site.root)["suggestions"]
    with site.open() as gate:
        assert not gate.config.checks and not gate.config.runner.setup
        for line in lines:
            site.cli(*shlex.split(line)[1:], cwd=site.root)
        assert "go test" in gate.config.checks["tests"].run
    assert site.install()["suggestions"] == []


def test_a_partial_clone_gives_a_whole_gate(site):
    site.commit({"README.md": "second"})
    site.git("config", "uploadpack.allowFilter", "true")
    site.git("clone", "-q", "--filter=blob:none", f"file://{site.checkout}", str(site.root / "partial"))
    site.install(site.gate, cwd=site.root / "partial")
    assert site.show("README.md", "main~") == "# Project"


def test_a_gate_inside_the_checkout_is_warned_of(site):
    report = site.install("auth.git")
    assert (report["notes"], codes(report["warnings"])[0]) == ([], "gate-inside-checkout")


def test_two_installs_at_once_seed_once(site):
    command = [sys.executable, "-m", "gatekeeper", "install", str(site.gate)]
    racers = [subprocess.Popen(command, cwd=site.checkout, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert len(site.ledger("install")) == 1


class TestRefusedBeforeAnythingChanges:
    def test_shallow(self, site):
        site.commit({"a": "a"})
        site.git("clone", "-q", "--depth=1", f"file://{site.checkout}", str(site.root / "shallow"))
        assert "--unshallow" in site.install_fails("shallow", site.gate, cwd=site.root / "shallow").err
        site.install_fails("shallow", site.gate, "--from", f"file://{site.root}/shallow")
        site.install_fails("shallow", site.root / "shallow", "--convert")

    def test_sha256(self, site):
        other = site.root / "other"
        site.git("init", "-q", "--object-format=sha256", str(other))
        site.commit({"a": "a"}, cwd=other)
        site.install_fails("sha256", site.gate, "--from", other)
        site.install_fails("sha256", site.gate, "--from", f"file://{other}")

    def test_reftable(self, site):
        site.bare_copy()
        for config in (site.gate / "config", site.checkout / ".git" / "config"):
            site.git("config", "--file", str(config), "core.repositoryFormatVersion", "1", cwd=site.root)
            site.git("config", "--file", str(config), "extensions.refStorage", "reftable", cwd=site.root)
        site.install_fails("reftable", site.gate, cwd=site.root)
        site.install_fails("reftable", site.root / "new.git")

    def test_lfs_rules_that_are_not_committed(self, site):
        site.write({".git/info/attributes": "*.bin filter=lfs\n"})
        site.install_fails("lfs", site.gate)

    def test_an_old_git(self, site, tmp_path, monkeypatch):
        monkeypatch.setenv("PATH", str(script(tmp_path / "bin" / "git", "echo git version 2.34.1").parent))
        assert "2.38" in site.install_fails("git-too-old").err

    def test_places_that_cannot_be_a_gate(self, site):
        site.write({"folder/gatekeeper/notes.txt": "mine"}, cwd=site.root)
        for place in (site.root / "folder", site.checkout / "README.md", site.checkout / ".git"):
            site.install_fails("bad-repo", place, "--empty")

    def test_sources_that_are_not_repositories(self, site):
        (site.checkout / "sub").mkdir()
        for source in (site.root / "absent", site.root, site.checkout / "sub", f"file://{site.root}/absent"):
            site.install_fails("bad-source", site.gate, "--from", source)
        site.install_fails("no-source", cwd=site.root)
        site.install_fails("no-source", site.gate, cwd=site.root)

    def test_a_second_repository_inside_or_a_twin_beside(self, gated):
        gated.install_fails("bad-repo", gated.root / "auth")
        for args in (("--bare", "two.git"), ("two.git",)):
            gated.git("init", "-q", *args, cwd=gated.root)
        gated.install_fails("bad-repo", gated.root / "two.git")

    def test_an_agents_clone_as_the_source(self, gated):
        clone = gated.json("ticket", "new", "Work")["clone"]
        gated.git("config", "core.fsmonitor", f"touch {gated.root}/ran", cwd=clone)
        gated.install_fails("bad-source", gated.root / "new.git", cwd=clone)
        assert gated.json("install", cwd=clone)["gate"] == str(gated.gate)
        assert not (gated.root / "ran").exists()

    def test_branch_names(self, site):
        assert "It has main" in site.install_fails("no-branch", site.gate, "--branch", "master").err
        for name in ("a b", "-x", "HEAD", "refs/heads/main", "T-1"):
            site.install_fails("bad-branch", site.gate, "--empty", f"--branch={name}")

    def test_a_remote_named_gate_that_is_something_else(self, site):
        site.git("remote", "add", "gate", "git@example.invalid:app.git")
        site.install_fails("remote-taken")

    @pytest.mark.parametrize("args", [("--empty", "--await-seed"), ("--empty", "--replace-history"), ("",)])
    def test_wrong_usage(self, site, args):
        assert site.try_cli("install", *args).status == 2


def test_lfs_pointers_with_no_committed_rule_are_warned_of(site):
    site.commit({"big.bin": f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"})
    assert "lfs" in codes(site.install(site.gate)["warnings"])
    assert "lfs" in codes(site.doctor()["warnings"])


@pytest.mark.parametrize("address", ["https://example.com/x.git", "git@example.com:x.git"])
def test_an_address_is_not_taken_for_a_folder(site, address):
    before = files_under(site.checkout)
    assert f"--from {address}" in site.fails("bad-repo", "install", address).err
    assert files_under(site.checkout) == before


def test_a_gate_that_awaits_its_seed_protects_the_checkouts_branch(site):
    site.git("branch", "-m", "master")
    site.obey(site.cli("install", site.gate, "--await-seed").out)
    site.assert_guarded("master")


def test_a_failed_seed_shows_its_cause_among_many_tags(site):
    site.git(
        "update-ref", "--stdin", data="".join(f"create refs/tags/v{n} HEAD\n" for n in range(60)).encode()
    )
    site.git("init", "-q", "--bare", str(site.gate))
    script(site.gate / "hooks" / "pre-receive", "echo the quota is used up; exit 1")
    said = site.fails("seed-failed", "install", site.gate, "--from", site.checkout).text
    assert "the quota is used up" in said
    assert said.count("[remote rejected]") == 1


def test_filters_are_named_wherever_their_rule_is(site):
    rules = "# old/** filter=gone\nvault/** filter=git-crypt diff=git-crypt\r\n"
    site.commit({".gitattributes": rules, "vault/a.yml": "a", "web/.gitattributes": "*.key filter=later\n"})
    site.write({".git/info/attributes": "*.ipynb filter=nbstripout\n"})

    def named(report):
        said = " ".join(found["message"] for found in report["warnings"] if found["code"] == "filter")
        return [word for word in ("git-crypt", "vault/a.yml", "later", "nbstripout", "gone") if word in said]

    assert named(site.install(site.gate)) == ["git-crypt", "vault/a.yml", "later", "nbstripout"]
    assert named(site.doctor()) == ["git-crypt", "vault/a.yml", "later"]
