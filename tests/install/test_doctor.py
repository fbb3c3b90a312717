"""Each way in which a gate can be off is found, shown by a real push, and repaired."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from gatekeeper.core.resources import PACKAGE, shipped
from gatekeeper.install.health import quick_problems, require_healthy
from gatekeeper.policy.problem import GateError
from tests.support.installs import codes, files_under, script


def each_lock(damage):
    return lambda site: [damage(site.gate / "hooks" / name) for name in ("pre-receive", "update")]


def dangle(hook):
    hook.unlink()
    hook.symlink_to("nowhere")


def global_hooks_path(site):
    site.gate_git("config", "--unset", "core.hooksPath")
    site.git("config", "--global", "core.hooksPath", str(site.root / "none"))


def included_hooks_path(site):
    site.write({"extra": "[core]\nhooksPath = none\n"}, cwd=site.gate)
    site.gate_git("config", "include.path", "extra")


def worktree_hooks_path(site):
    site.gate_git("config", "extensions.worktreeConfig", "true")
    site.gate_git("config", "--worktree", "core.hooksPath", "none")


def inner_repository(site):
    site.git("init", "-q", "--bare", str(site.gate / ".git"))


SILENTLY_OFF = {
    "missing": ("hook-missing", each_lock(Path.unlink)),
    "dangling": ("hook-missing", each_lock(dangle)),
    "no folder": ("hook-missing", lambda site: shutil.rmtree(site.gate / "hooks")),
    "empty": ("hook-empty", each_lock(lambda hook: hook.write_text(""))),
    "edited": (
        "hook-edited",
        each_lock(lambda hook: hook.write_text(hook.read_text().replace("\n", "\nexit\n", 1))),
    ),
    "replaced": ("hook-edited", each_lock(lambda hook: script(hook, "exit 0"))),
    "not executable": ("hook-not-executable", each_lock(lambda hook: hook.chmod(0o644))),
    "hook-env": ("hook-env", lambda site: Path(site.layout.hook_env).write_text("exit 0\n")),
    "global hooksPath": ("hooks-path", global_hooks_path),
    "included hooksPath": ("hooks-path", included_hooks_path),
    "worktree hooksPath": ("hooks-path", worktree_hooks_path),
    "git init inside": ("not-bare", inner_repository),
}


@pytest.mark.parametrize(("code", "damage"), SILENTLY_OFF.values(), ids=SILENTLY_OFF)
def test_a_gate_that_is_silently_off(gated, code, damage):
    push, refs = gated.unreviewed(), gated.refs()
    damage(gated)

    assert quick_problems(gated.layout)[0].code == code
    found = codes(gated.doctor()["problems"])
    assert (found[0], found[-1]) == (code, "probe-not-refused")
    assert gated.refs() == refs  # the proof did no harm...
    gated.accepted(push)  # ...though nothing was there to stop it

    repaired = gated.doctor("--fix")
    assert repaired["ok"] and code in codes(repaired["fixed"])
    assert code in gated.ledger("repair")[0]["problems"]
    assert len(gated.ledger("landing")) == 1
    gated.assert_guarded()


def test_a_sound_gate_passes_and_is_left_as_it_was(gated):
    before = files_under(gated.gate / "objects"), gated.refs()
    result = gated.cli("doctor", "--fix")
    assert "unreviewed push to main was refused" in result.out and "The gate is on." in result.out
    assert (files_under(gated.gate / "objects"), gated.refs()) == before
    assert gated.ledger("refusal") == gated.ledger("repair") == []


def test_the_proof_creates_no_branch_in_a_gate_that_awaits_its_seed(site):
    site.install(site.gate, "--await-seed")
    shutil.rmtree(site.gate / "hooks")
    assert "probe-not-refused" in codes(site.doctor()["problems"])
    assert site.refs() == ""


def test_commands_that_need_a_working_gate_are_told_the_repair(gated):
    require_healthy(gated.layout)
    (gated.gate / "hooks" / "update").unlink()
    with pytest.raises(GateError, match="update hook is missing") as raised:
        require_healthy(gated.layout)
    assert raised.value.next_step in gated.try_cli("doctor").out
    subprocess.run(raised.value.next_step, shell=True, cwd="/", check=True, capture_output=True)
    require_healthy(gated.layout)


def test_the_quick_check_loads_no_heavy_library():
    code = "import sys, gatekeeper.install.health; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"sqlite_utils", "pygit2", "tomlkit", "filelock", "click"}.isdisjoint(loaded.split())


def test_loosened_settings_are_found_and_tightened(gated):
    loose = {
        "core.bare": "false",
        "core.useReplaceRefs": "yes",
        "receive.denyDeletes": "0",
        "receive.denyNonFastForwards": "off",
        "receive.hideRefs": "!refs/gatekeeper",
        "receive.maxInputSize": "0",
    }
    for key, value in loose.items():
        gated.gate_git("config", "--add", key, value)
    fixed = gated.doctor("--fix")["fixed"]
    assert [finding["message"].split()[0] for finding in fixed] == list(loose)
    gated.commit({"a": "a"})
    gated.accepted("HEAD:refs/heads/free")
    assert gated.push("--force", "HEAD~:refs/heads/free").status
    assert gated.tip("free") == gated.head()


def test_a_pushers_global_settings_loosen_nothing(gated, home):
    with open(home / ".gitconfig", "a") as config:
        config.write(
            "[core]\nhooksPath = /nowhere\n[receive]\ndenyNonFastForwards = false\nshallowUpdate = true\n"
            'fsckObjects = false\n[receive "fsck"]\nhasDotgit = ignore\n'
        )
    gated.assert_guarded()
    blob = gated.git("rev-parse", "HEAD:README.md")
    tree = gated.git("mktree", data=f"100644 blob {blob}\t.git\n".encode())
    assert "hasDotgit" in gated.push(f"{gated.git('commit-tree', tree, '-m', '.')}:refs/heads/evil").err
    for name in "ab":
        gated.commit({name: name})
    gated.git("clone", "-q", "--depth=1", f"file://{gated.checkout}", str(gated.root / "shallow"))
    assert gated.push("HEAD:refs/heads/cut", cwd=gated.root / "shallow").status
    assert not (gated.gate / "shallow").exists()


def test_refs_and_files_that_mislead_git_are_set_aside(gated):
    tip = gated.tip()
    other = gated.gate_git("commit-tree", f"{tip}^{{tree}}", "-m", "Other")
    gated.write({"info/grafts": f"{other} {tip}\n", "HEAD": "ref: refs/heads/gone\n"}, cwd=gated.gate)
    gated.gate_git("symbolic-ref", "refs/alias", "refs/heads/main")
    gated.gate_git("symbolic-ref", "refs/heads/later", "refs/heads/unborn")
    gated.gate_git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    gated.gate_git("update-ref", f"refs/replace/{other}", tip)
    gated.gate_git("update-ref", "refs/tags/main", other)

    report = gated.doctor("--fix")

    expected = ["grafts", "symbolic-ref", "symbolic-ref", "replace-ref", "look-alike-ref", "bad-head"]
    assert (codes(report["fixed"]), report["ok"]) == (expected, True)
    assert gated.gate_git("rev-parse", f"refs/gatekeeper/set-aside/{other[:12]}/tags/main") == other
    assert gated.push("--force", f"{gated.commit({'a': 'a'})}:refs/alias").status
    assert gated.tip() == tip


def test_a_worktree_of_the_gate_is_left_for_a_person_to_remove(gated):
    gated.gate_git("worktree", "add", "-q", str(gated.root / "tree"), "main")
    assert codes(gated.doctor("--fix")["problems"]) == ["linked-worktree"]


def test_an_adopted_repository_stops_borrowing_objects(site):
    site.bare_copy("--shared")
    assert codes(site.install(site.gate)["notes"]) == ["borrowed-objects"]
    shutil.rmtree(site.checkout)
    assert site.show("README.md") == "# Project"


def set_format(site, version):
    with closing(sqlite3.connect(site.layout.database)) as connection:
        connection.execute(f"PRAGMA user_version = {version}")


def spoil_a_page(site):
    with closing(sqlite3.connect(site.layout.database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'ledger'").fetchone()
    with open(site.layout.database, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


BROKEN = {
    "database-missing": lambda site: os.remove(site.layout.database),
    "database-corrupt": spoil_a_page,
    "bad-config": lambda site: site.config_file.write_text("version = "),
}


@pytest.mark.parametrize("code", BROKEN)
def test_hooks_are_repaired_beside_what_only_a_person_can_repair(gated, code):
    BROKEN[code](gated)
    (gated.gate / "hooks" / "update").unlink()
    report = gated.doctor("--fix")
    assert (codes(report["problems"])[0], codes(report["fixed"])) == (code, ["hook-missing"])
    assert not any("--fix" in problem["next"] for problem in report["problems"])


def test_an_emptied_database_does_not_pass_for_a_new_one(gated):
    Path(gated.layout.database).write_bytes(b"")
    assert "is empty" in gated.fails("database-missing", "ticket", "new", "Work").err
    assert codes(gated.doctor("--fix")["problems"])[0] == "database-missing"
    assert os.path.getsize(gated.layout.database) == 0


def test_a_misspelt_protected_branch_is_noticed_at_once(gated):
    gated.config_file.write_text('version = 1\nprotected = ["mian"]\n')
    for command in (["status"], ["audit"], ["doctor"], ["run-agent", "--new", "Work"]):
        gated.fails("no-branch", *command)


def test_unreadable_git_settings_are_named(gated):
    (gated.gate / "config").write_text("[core\n")
    assert codes(gated.doctor("--fix")["problems"]) == ["git-config", "probe-failed"]


def test_doctor_migrates_an_older_database(gated):
    set_format(gated, 0)
    assert codes(gated.doctor("--fix")["fixed"]) == ["database-older"]
    gated.assert_guarded()


def test_a_newer_releases_gate_is_not_touched(gated):
    set_format(gated, 99)
    hook = script(gated.gate / "hooks" / "update", "# from the future")
    assert "database-newer" in codes(gated.doctor("--fix")["problems"])
    gated.install_fails("database-newer")
    assert "future" in hook.read_text()


def test_a_missing_agent_or_sandbox_is_only_a_warning(gated, home):
    gated.configure(sandbox__mode="off", agents__opencode__command=["no-such-agent"])
    gated.write({".config/opencode/opencode.json": '{"default_agent": "retired"}'}, cwd=home)
    report = gated.doctor()
    assert report["ok"]
    assert codes(report["warnings"]) == ["no-sandbox", "agent-not-installed", "stale-default-agent"]
    assert "opencode.json" in report["warnings"][2]["message"]


def test_checks_are_tried_only_on_request(gated):
    assert "no-checks" in codes(gated.doctor("--checks")["warnings"])
    gated.configure(checks__there__run="test -f README.md", checks__absent__run="echo not here; false")
    assert gated.doctor()["ok"]
    (problem,) = gated.doctor("--checks")["problems"]
    assert problem["message"].startswith("absent did not pass on main")
    assert b"not here" in subprocess.run(problem["next"], shell=True, capture_output=True).stdout


class TestAfterAMove:
    def test_the_gate_holds_and_install_reconnects_the_checkout_and_clones(self, gated):
        gated.json("ticket", "new", "Work")
        gated.gate = gated.gate.rename(gated.root / "moved.git")
        gated.assert_guarded()
        assert "gate-moved" in codes(gated.doctor()["warnings"])
        gated.install_fails("gate-missing")

        gated.install(gated.gate)

        for folder in (gated.checkout, gated.root / "moved.clones" / "T-1"):
            assert gated.git("remote", "get-url", "gate", cwd=folder) == str(gated.gate)
        assert "gate-moved" not in codes(gated.doctor()["warnings"])

    def test_no_new_clone_takes_the_place_of_one_that_stayed_behind(self, gated):
        gated.write({"work": "x"}, gated.json("ticket", "new", "Work")["clone"])
        gated.gate = gated.gate.rename(gated.root / "moved.git")
        assert codes(gated.json("--gate", gated.gate, "status")["warnings"]) == ["gate-moved"]
        gated.fails("gate-moved", "--gate", gated.gate, "shell", "T-1")
        gated.obey(gated.fails("gate-moved", "--gate", gated.gate, "submit", "T-1").err)
        gated.cli("submit", "T-1")
        assert gated.show("work", "refs/gatekeeper/tickets/T-1/1") == "x"

    def test_a_copy_takes_nothing_from_the_original(self, gated):
        clone, original = gated.json("ticket", "new", "Work")["clone"], gated.gate
        gated.gate = shutil.copytree(original, gated.root / "copy.git")
        assert codes(gated.doctor("--fix")["fixed"]) == ["gate-moved"]
        for folder in (gated.checkout, clone):
            assert gated.git("remote", "get-url", "gate", cwd=folder) == str(original)

    @pytest.mark.parametrize(
        ("name", "code"),
        [("python", "interpreter-gone"), ("package_root", "package-gone"), ("git", "git-gone")],
    )
    def test_of_the_environment_pushes_are_refused_with_the_repair(self, gated, name, code):
        programs = Path(gated.layout.hook_env)
        programs.write_text(programs.read_text().replace(f"{name}=/", f"{name}=/gone/"))
        assert "doctor --fix" in gated.refused("gate-broken", gated.unreviewed()).err
        assert codes(gated.doctor("--fix")["fixed"]) == [code]
        gated.assert_guarded()


def test_hooks_of_an_older_release_keep_working_until_they_are_upgraded(site, tmp_path):
    release = tmp_path / "older release"
    shutil.copytree(PACKAGE, release / "gatekeeper")
    for folder in ("hooks", "templates"):
        shutil.copytree(shipped(folder), release / "gatekeeper" / folder, dirs_exist_ok=True)
    with open(release / "gatekeeper" / "hooks" / "update", "a") as hook:
        hook.write("# as it used to be\n")
    command = [sys.executable, "-m", "gatekeeper", "install", site.gate, "--from", site.checkout]
    subprocess.run(command, cwd=release, check=True, capture_output=True)

    site.assert_guarded()
    report = site.doctor("--fix")

    assert (codes(report["fixed"]), report["notes"]) == (["hook-older", "other-installation"], [])
    assert (site.gate / "hooks" / "update").read_bytes() == (shipped("hooks") / "update").read_bytes()
