"""Killed at any step, a second run finishes the job. KILL_STRIDE=1 tries every step instead of a sample."""

import itertools
import os
import shutil
import signal
import sys
import time
from contextlib import chdir

import pytest

from gatekeeper.core.progress import Progress
from gatekeeper.install.installer import InstallOptions, install
from tests.support.installs import Site, codes, script

STRIDE = int(os.environ.get("KILL_STRIDE", "6"))
ACTIONS = (
    "os.rename",
    "os.mkdir",
    "os.remove",
    "os.rmdir",
    "os.symlink",
    "os.posix_spawn",
    "subprocess.Popen",
)


def state_of(folder):
    walk = os.walk(folder)
    return {
        (path, name, os.lstat(f"{path}/{name}").st_size)
        for path, dirs, files in walk
        for name in dirs + files
    }


def install_and_die(site, options, step):
    """SIGKILL before the first action that follows `step` changes on disk. False if it finished first."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    states = [state_of(site.root)]

    def watch(event, _):
        if event in ACTIONS and (state := state_of(site.root)) != states[-1]:
            states.append(state)
            if len(states) > step:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        os.chdir(site.checkout)
        sys.addaudithook(watch)
        install(options)
        os._exit(0)
    finally:
        os._exit(1)


def new_gate(site):
    return {}


def replacing(site):
    """Also a folder that holds only .git, with a hook of its own."""
    site.git("init", "-q", "--template=", str(site.gate))
    site.commit({}, "Stub", cwd=site.gate)
    script(site.gate / ".git" / "hooks" / "update", "# foreign")
    return {"replace_history": True}


def converting(site):
    site.git("clone", "-q", "--template=", str(site.checkout), str(site.gate))
    site.write({"draft": "precious"}, cwd=site.gate)
    script(site.gate / ".git" / "hooks" / "update", "# foreign")
    return {"convert": True}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("prepare", [new_gate, replacing, converting])
def test_a_second_run_finishes(tmp_path, prepare):
    site = Site.with_checkout(tmp_path / "site")
    options = InstallOptions(repo=site.gate, **prepare(site))
    shutil.copytree(site.root, tmp_path / "start")

    for step in itertools.count(min(STRIDE, 2), STRIDE):
        shutil.rmtree(site.root)
        shutil.copytree(tmp_path / "start", site.root)
        if not install_and_die(site, options, step):
            break
        with chdir(site.checkout):
            report = install(options)
        assert report.tip == site.head(), step
        assert site.git("remote", "get-url", "gate", cwd=report.checkout) == str(site.gate)
        assert (len(site.ledger("install")), len(site.ledger("landing"))) == (1, 1)
        if prepare is not new_gate:
            assert "# foreign" in (site.gate / "hooks.foreign" / "update").read_text()
        if prepare is replacing:
            assert site.gate_git("log", "--format=%s", "--glob=refs/gatekeeper/replaced") == "Stub"
        if prepare is converting:
            assert sorted(os.listdir(site.root)) == ["auth.checkout", "auth.git", "checkout"]
            assert (site.root / "auth.checkout" / "draft").read_text() == "precious"
    assert step > 15


def test_locks_that_a_killed_git_left_do_not_stop_the_second_run(site):
    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        install(InstallOptions(repo=site.gate, source=site.checkout), Progress(stop))
    assert "install-unfinished" in codes(site.doctor("--fix")["problems"])
    for lock in ("config.lock", "HEAD.lock", "refs/heads/main.lock"):
        (site.gate / lock).touch()
        os.utime(site.gate / lock, (time.time() - 60,) * 2)

    assert site.install(site.gate)["tip"] == site.head()
    site.assert_guarded()
