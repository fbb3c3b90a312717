"""Adopting, converting and replacing what is already at the gate's place."""

import os

import pytest

from tests.support.installs import Site, codes, files_under, script


@pytest.fixture
def stub(site):
    """The gate's place holds a bare repository with a history of its own. Returns that history's tip."""
    other = Site.with_checkout(site.root / "stub")
    other.gate = site.gate
    other.git("tag", "v1")
    other.bare_copy()
    return other.head()


def test_a_bare_repository_is_adopted_with_its_own_history(site):
    site.bare_copy("--mirror")
    before = site.refs()
    site.commit({"unpushed": "work"})

    report = site.install(site.gate)

    assert (report["action"], report["seeded"], site.refs()) == ("adopted", [], before)
    assert codes(report["notes"]) == ["mirror-fetch", "unlanded"]
    assert site.git("remote", "get-url", "gate") == str(site.gate)
    site.try_git("--git-dir", str(site.gate), "fetch", "origin")
    assert site.refs() == before
    site.assert_guarded()


def test_history_rules_out_starting_from_nothing(site, stub):
    site.install_fails("has-history", site.gate, "--empty")
    site.install_fails("has-history", site.gate, "--await-seed")


def test_different_history_is_replaced_only_on_request_and_is_kept(site, stub):
    site.git("tag", "v1/final")
    site.gate_git("config", "receive.denyNonFastForwards", "true")
    site.install_fails("history-differs", site.gate, "--from", site.checkout)

    report = site.install(site.gate, "--from", site.checkout, "--replace-history")

    assert site.tip() == site.head()
    assert sorted(report["kept"]) == ["refs/heads/main", "refs/tags/v1"]
    assert [site.gate_git("rev-parse", ref) for ref in report["kept"].values()] == [stub, stub]
    site.assert_guarded()


def test_history_under_another_default_name_also_differs(site, stub):
    site.gate_git("branch", "-m", "main", "master")
    site.install_fails("history-differs", site.gate, "--from", site.checkout)


def test_an_installed_gate_never_takes_another_history_or_other_rules(gated):
    other = Site.with_checkout(gated.root / "other")
    gated.install_fails("already-installed", gated.gate, "--from", other.checkout, "--replace-history")
    gated.install_fails("history-differs", gated.gate, "--from", other.checkout)
    gated.install_fails("not-protected", "--branch", "release")
    os.remove(gated.layout.database)
    gated.install_fails("already-installed", gated.gate, "--from", other.checkout, "--replace-history")


def test_rules_that_were_there_first_are_kept(site):
    site.git("branch", "release")
    site.bare_copy()
    rules = 'version = 1\nprotected = ["release", "main"]  # mine\n'
    site.write({"gatekeeper/gate.toml": rules}, cwd=site.gate)
    assert site.install(site.gate)["branch"] == "release"
    assert site.config_file.read_text() == rules
    assert [entry["branch"] for entry in site.ledger("landing")] == ["release", "main"]


def test_a_folder_that_holds_only_dot_git_is_made_bare(site):
    site.git("init", "-q", str(site.gate))
    site.git("config", "core.hooksPath", ".husky/_", cwd=site.gate)
    site.git("config", "core.worktree", str(site.gate), cwd=site.gate)

    assert site.install(site.gate)["action"] == "converted"

    assert sorted(os.listdir(site.root)) == ["auth.git", "checkout"]
    assert not (site.gate / ".git").exists()
    assert site.try_git("--git-dir", str(site.gate), "rev-parse", "--is-bare-repository").text == "true\n"
    assert site.tip() == site.head()
    site.assert_guarded()


def test_converting_a_checkout_loses_nothing(site):
    gate, linked = site.checkout, site.root / "linked"
    site.commit({".gitignore": ".env\n"})
    site.git("worktree", "add", "-q", "-b", "feature", str(linked))
    site.git("notes", "add", "-m", "A note")
    for text in ("one", "two"):
        site.write({"README.md": text})
        site.git("stash", "-q")
    site.write({"README.md": "edited", "staged": "s", ".env": "ignored", "新 文件": "untracked"})
    site.git("add", "staged")
    script(gate / ".git" / "hooks" / "post-receive", f"cat >> {site.root}/heard")
    state = [("status", "--porcelain", "--ignored"), ("stash", "list"), ("branch",), ("diff", "HEAD")]
    before, files = [site.git(*command) for command in state], files_under(gate)
    site.install_fails("needs-convert", gate)

    report = site.install(gate, "--convert", cwd=site.root)

    site.checkout = site.root / "checkout.checkout"
    assert (report["action"], report["checkout"]) == ("converted", str(site.checkout))
    assert [site.git(*command) for command in state] == before
    assert files.keys() <= files_under(site.checkout).keys()
    assert site.git("branch", "--show-current", cwd=linked) == "feature"
    assert site.tip("feature") == site.head()
    assert site.gate_git("notes", "show", "main") == "A note"
    site.assert_guarded()
    site.accepted("HEAD:refs/heads/free")
    assert "refs/heads/free" in (site.root / "heard").read_text()


def test_converting_a_checkout_whose_dot_git_is_a_file(site):
    linked = site.root / "linked"
    site.git("worktree", "add", "-q", "-b", "feature", str(linked))
    site.install(linked, "--convert", cwd=linked)
    assert str(site.root / "linked.checkout") in site.git("worktree", "list")
    assert site.git("status", "--porcelain", "-b", cwd=site.root / "linked.checkout") == "## feature"
    site.assert_guarded()


def test_a_bare_repository_with_worktrees_is_parted_from_them(site):
    site.bare_copy()
    site.gate_git("worktree", "add", "-q", str(site.root / "tree"), "main")
    site.install_fails("needs-convert", site.gate)
    site.install(site.gate, "--convert")
    site.commit({"a": "a"}, cwd=site.root / "tree")
    assert site.tip() == site.head()
    site.assert_guarded()


def test_clones_with_no_work_are_brought_in_step_and_the_others_reported(site, stub):
    clones = {name: site.root / "auth.clones" / name for name in ("T-1", "dirty", "committed", "stashed")}
    for clone in clones.values():
        site.git("clone", "-q", str(site.gate), str(clone))
    site.git("config", "core.fsmonitor", f"touch {site.root}/ran", cwd=clones["T-1"])
    site.write({"new": "work"}, cwd=clones["dirty"])
    own = site.commit({"new": "work"}, cwd=clones["committed"])
    site.write({"README.md": "work"}, cwd=clones["stashed"])
    site.git("stash", "-q", cwd=clones["stashed"])

    report = site.install(site.gate, "--from", site.checkout, "--replace-history")

    assert not (site.root / "ran").exists()
    assert codes(report["notes"]) == ["clone-updated", *["clone-has-work"] * 3]
    assert [site.head(clone) for clone in clones.values()] == [site.head(), stub, own, stub]
    assert (clones["dirty"] / "new").read_text() == "work"
    assert site.json("ticket", "new", "Takes nobody's folder")["id"] == "T-2"


def test_a_second_install_brings_idle_tickets_in_step(gated):
    idle, busy = (gated.json("ticket", "new", title)["clone"] for title in ("Idle", "Busy"))
    gated.write({"new": "work"}, cwd=busy)
    seed = gated.tip()
    gated.land({"a.txt": "a"})
    assert codes(gated.install()["notes"]) == ["clone-updated", "clone-has-work"]
    assert (gated.head(idle), gated.head(busy)) == (gated.tip(), seed)


def test_a_lost_database_is_restarted_openly_and_reuses_no_number(gated):
    gated.ticket({"a.txt": "a"})
    os.remove(gated.layout.database)
    assert "database-restarted" in codes(gated.install()["notes"])
    assert gated.ledger("install")[0]["restarted"] is True
    assert gated.ticket({"b.txt": "b"}) == "T-2"
