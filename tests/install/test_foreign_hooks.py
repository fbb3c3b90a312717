"""Hooks that were there before the gate's own."""

import os

import pytest

from tests.support.installs import codes, script

RECEIVE_HOOKS = ("pre-receive", "update", "post-receive", "post-update")


@pytest.fixture
def site(site):
    site.bare_copy()
    return site


def listeners(site, folder):
    for name in RECEIVE_HOOKS:
        reads = "" if "update" in name else "$(cat)"
        script(folder / name, f'echo {name} "$@" {reads} >> {site.root}/heard')


def assert_all_hear_a_push(site):
    site.accepted("HEAD:refs/heads/free")
    zero, new, ref = "0" * 40, site.head(), "refs/heads/free"
    assert (site.root / "heard").read_text().splitlines() == [
        f"pre-receive {zero} {new} {ref}",
        f"update {ref} {zero} {new}",
        f"post-receive {zero} {new} {ref}",
        f"post-update {ref}",
    ]
    site.assert_guarded()


def test_they_keep_running_once_each_with_the_same_input(site):
    listeners(site, site.gate / "hooks")
    assert codes(site.install(site.gate)["notes"]) == ["foreign-hook"] * 3
    assert site.install(site.gate)["notes"] == []
    assert_all_hear_a_push(site)


@pytest.mark.parametrize("way", ["local", "global", "symlink"])
def test_so_do_those_in_a_shared_folder_which_is_left_alone(site, way):
    shared = site.root / "shared hooks"
    listeners(site, shared)
    if way == "symlink":
        os.rename(site.gate / "hooks", site.root / "samples")
        os.symlink(shared, site.gate / "hooks")
    else:
        script(site.gate / "hooks" / "update", "exit 1  # switched off by core.hooksPath")
        site.gate_git("config", f"--{way}", "core.hooksPath", str(shared))

    site.install(site.gate)

    assert sorted(os.listdir(shared)) == sorted(RECEIVE_HOOKS)
    assert way == "symlink" or "exit 1" in (site.gate / "gatekeeper" / "set-aside" / "update").read_text()
    assert_all_hear_a_push(site)


def test_one_that_refuses_through_a_helper_beside_it_still_does(site):
    script(site.gate / "hooks" / "rules.d" / "frozen", "echo frozen for the release; exit 1")
    script(site.gate / "hooks" / "dispatch", 'exec "$(dirname "$0")/rules.d/frozen"')
    os.symlink("dispatch", site.gate / "hooks" / "pre-receive")
    site.install(site.gate)
    result = site.push("HEAD:refs/heads/free")
    assert result.status and "frozen for the release" in result.err


@pytest.mark.parametrize("working_files", [False, True])
def test_relative_links_to_hooks_survive_a_conversion(site, working_files):
    site.gate = site.root / "plain.git"
    site.git("clone", "-q", *([] if working_files else ["--no-checkout"]), str(site.checkout), str(site.gate))
    listeners(site, site.root / "shared")
    for name in RECEIVE_HOOKS:
        os.symlink(f"../../../shared/{name}", site.gate / ".git" / "hooks" / name)
    site.install(site.gate, "--convert")
    (site.root / "heard").unlink(missing_ok=True)  # the seeding push
    assert_all_hear_a_push(site)


def test_a_proc_receive_in_use_is_never_silenced(site):
    script(site.gate / "hooks" / "proc-receive", "exit 0")
    site.gate_git("config", "receive.procReceiveRefs", "refs/drafts")
    site.install_fails("foreign-proc-receive", site.gate)

    site.gate_git("config", "--unset-all", "receive.procReceiveRefs")
    assert codes(site.install(site.gate)["notes"]) == ["hook-set-aside"]
