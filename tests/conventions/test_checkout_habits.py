import json
import shlex

from tests.support.installs import Site, codes, script


def test_a_fetched_revision_outlasts_pruning(world):
    name = world.ticket({"a": "a"})
    world.git("config", "fetch.prune", "true")
    world.git("update-ref", "refs/remotes/gate/T-1", "HEAD~")  # as release 0.1 left it
    world.cli("review", name)
    world.git("fetch", "gate")
    world.git("remote", "prune", "gate")
    assert "[not-approved]" in world.try_git("push", "gate", "gate/T-1:main").err
    world.commit({"b": "b"})
    world.submit(name)
    world.cli("review", name)
    world.approve(name)
    world.git("fetch", "--all")
    world.git("push", "gate", "gate/T-1:main")
    assert world.tip() == world.head()


def test_install_proposes_huskys_hooks_as_a_check_that_sees_the_change(tmp_path):
    site = Site.with_checkout(tmp_path)
    site.commit({".husky/pre-commit": "git diff --cached --check\n"})
    report = site.install(site.gate)
    assert "project-hooks" in codes(report["notes"])
    (line,) = report["suggestions"]
    site.cli(*shlex.split(line)[1:])
    site.cli("check", site.ticket({"a": "tidy\n"}))
    name = site.ticket({"a": "space at the end \n"})
    assert "trailing whitespace" in site.try_cli("check", name).text
    assert "check-failed" in site.blockers(name)
    assert "project-hooks" not in codes(site.install()["notes"])


def test_install_names_every_kind_of_hook(tmp_path):
    site = Site.with_checkout(tmp_path)
    assert "project-hooks" not in codes(site.install(site.gate)["notes"])
    script(site.checkout / ".git" / "hooks" / "pre-commit", "true")
    (note,) = (note for note in site.install()["notes"] if note["code"] == "project-hooks")
    assert ".git/hooks/pre-commit" in note["message"]

    package = {"husky": {"hooks": {"pre-commit": "lint-staged"}}, "simple-git-hooks": {"commit-msg": "x"}}
    files = dict.fromkeys((".pre-commit-config.yaml", "lefthook.yml", ".githooks/pre-push"), "")
    site.land({**files, "package.json": json.dumps(package)})
    report = site.install()
    assert codes(report["notes"]).count("project-hooks") == 5
    keys = {shlex.split(line)[3] for line in report["suggestions"]} - {"runner.setup"}
    runs = {f"checks.{tool}.run" for tool in ("pre-commit", "git-hooks", "lefthook", "husky")}
    assert keys == {*runs, "checks.pre-commit.network"}
