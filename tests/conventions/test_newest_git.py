import subprocess
from contextlib import closing

import pytest

from tests.support.installs import Site
from tests.support.runs import RunBench

pytestmark = pytest.mark.usefixtures("git_3")


def project(root):
    site = Site(root)
    site.checkout.mkdir(parents=True)
    site.git("init", "-q", "--object-format=sha1")
    site.commit({"README.md": "# Project\n"}, "Start")
    assert site.git("rev-parse", "--show-ref-format") == "reftable"
    return site


def test_the_main_flow_from_a_reftable_checkout_with_a_submodule(tmp_path):
    site, library = project(tmp_path / "app"), project(tmp_path / "library")
    site.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.checkout), "lib")
    site.commit({}, "Add the library")
    site.git("config", "fetch.prune", "true")
    site.install()
    site.assert_guarded()
    site.configure(checks__both__run="test -f lib/README.md && git log -1")
    with closing(RunBench(site)) as bench:
        for name in ("a", "b"):
            ticket = bench.ticket()
            assert bench.run(ticket, f"git fetch -q && cp lib/README.md {name}").outcome == "succeeded"
        site.cli("review", "T-1")
        site.git("fetch", "gate")
        site.refused("not-approved", "gate/T-1:main")
        site.approve("T-1")
        site.accepted("gate/T-1:main")
        site.commit({"b": "by hand\n"}, cwd=bench.clone("T-2"))
        site.git("push", cwd=bench.clone("T-2"))
        site.cli("ticket", "update", "T-2")
        site.approve("T-2")
        site.cli("merge", "T-2")
    site.git("pull", "-q", "gate", "main")
    assert (site.checkout / "a").read_text() == "# Project\n"
    assert "T-2" in site.cli("why", "b:1").out
    site.cli("backup", tmp_path / "backup")
    site.cli("gc")
    site.cli("audit")
    assert site.doctor()["ok"]


def test_a_bare_reftable_repository_is_adopted_and_only_sha256_is_refused(tmp_path):
    site = project(tmp_path)
    site.git("tag", "v1")
    site.bare_copy()
    before = site.refs()
    site.install(site.gate)
    assert site.refs() == before
    site.assert_guarded()
    site.land({"a": "a"})
    site.install(tmp_path / "from-url.git", "--from", f"file://{site.gate}", cwd=tmp_path)
    site.assert_guarded()

    new = Site.with_checkout(tmp_path / "new")
    new.install_fails("sha256")
    new.git("update-ref", "-d", "HEAD")
    new.install_fails("sha256", "--empty")


def test_the_demo(tmp_path):
    done = subprocess.run(["gatekeeper", "demo", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "T-1 landed on main" in done.stdout
