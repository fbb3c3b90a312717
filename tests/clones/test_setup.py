import os
import signal
import subprocess
import sys

from gatekeeper.clones import furnishing, workspace
from gatekeeper.core.progress import Progress
from tests.support.runs import until
from tests.support.sandbox import commit, git, nap, refusal, running, write

SETUP = "mkdir -p env/lib src; echo x > env/lib/a; echo x > 'src/made [1]'; echo x >> count; echo x | tee -a app.*"


def test_set_up_is_cached_and_is_never_a_change(either_shop):
    shop = either_shop
    shop.land({"src/code": "x", "package.json": "{}"})
    shop.configure(f'[runner]\nsetup = "{SETUP}; cat package.json"')
    ticket, clone = shop.start()
    assert shop.snapshot(ticket) == shop.gate.tip("main")
    assert git(clone, "status", "--porcelain") == ""

    write(clone, {"src/new": "x", "src/code": "y", ".git/info/exclude": ""})
    workspace.prepare_clone(shop.gate, ticket)
    assert (clone / "count").read_text() == "x\n"
    assert shop.files(shop.snapshot(ticket)) == {"app.txt", "package.json", "src/code", "src/new"}

    write(clone, {"package.json": "{ }", "app.txt": "mine\n"})
    workspace.prepare_clone(shop.gate, ticket)
    assert ((clone / "count").read_text(), (clone / "app.txt").read_text()) == ("x\nx\n", "mine\n")

    git(clone, "clean", "-fdx", "env")
    workspace.prepare_clone(shop.gate, ticket)
    assert (clone / "env/lib/a").exists()


def test_a_failed_set_up_stops_a_fresh_ticket_but_not_one_that_may_mend_it(shop):
    shop.configure('[runner]\nsetup = "touch half-made; echo no such package; exit 3"')
    ticket = shop.ticket()
    error = refusal(workspace.prepare_clone, shop.gate, ticket)
    assert error.code == "setup-failed"
    assert "exited with 3" in error.message and "no such package" in error.message
    assert shop.snapshot(ticket) == shop.gate.tip("main")
    write(shop.gate.layout.clone(1), {"mine": "x"})
    warnings = []
    workspace.prepare_clone(shop.gate, ticket, progress=Progress.into(warnings))
    assert "exited with 3" in warnings[0]


def test_the_output_of_a_killed_set_up_is_told_from_later_work(shop, monkeypatch):
    length = nap()
    shop.configure(f'[runner]\nsetup = "touch half-made; sleep {length}"')
    ticket = shop.ticket()
    code = (
        "import sys; from gatekeeper.clones.workspace import *; from gatekeeper.store.tickets import *;"
        "gate = Gate(sys.argv[1]); prepare_clone(gate, get_ticket(gate, 1))"
    )
    pulse = workspace.agent_data(shop.gate, ticket).parent / "setup.pulse"
    with subprocess.Popen([sys.executable, "-c", code, shop.repo]) as owner:
        until(lambda: running(length))
        seen = pulse.stat().st_mtime_ns
        until(lambda: pulse.stat().st_mtime_ns > seen)
        os.kill(owner.pid, signal.SIGKILL)
    until(lambda: not running(length))
    monkeypatch.setattr(furnishing, "_PULSE_SLACK_SECONDS", 0)
    later = pulse.parents[2] / "T-1" / "later-work"
    until(lambda: later.write_text("x") and later.stat().st_ctime > pulse.stat().st_mtime)
    assert shop.files(shop.snapshot(ticket)) == {"app.txt", "later-work"}


def test_copied_files_never_enter_a_revision(shop, home):
    shop.land({".gitignore": "!.env\n"})
    write(shop.checkout, {".env": "KEY=dummy", "local/a.json": "1", "app.txt": "the user's own edit"})
    write(home, {"extra.cfg": "2"})
    shop.configure('[runner]\ncopy = [".env", "local", "~/extra.cfg", "app.txt", "absent"]')
    ticket, warnings = shop.ticket(), []
    clone = workspace.prepare_clone(shop.gate, ticket, progress=Progress.into(warnings))
    assert [(clone / name).read_text() for name in (".env", "local/a.json", "extra.cfg")] == [
        "KEY=dummy",
        "1",
        "2",
    ]
    assert "absent" in warnings[0]
    git(clone, "add", "-f", "extra.cfg")
    assert shop.snapshot(ticket, commit=True) == shop.gate.tip("main")

    commit(clone, {"mine": "x"})
    error = refusal(shop.snapshot, ticket, commit=True)
    assert error.code == "copied-file-committed"
    subprocess.run(error.next_step.partition(": ")[2], shell=True, check=True)
    assert shop.files(shop.snapshot(ticket, commit=True)) == {".gitignore", "app.txt", "mine"}


def test_a_link_in_the_clone_does_not_redirect_a_copy(shop, tmp_path):
    ticket, clone = shop.start()
    (tmp_path / "outside").mkdir()
    (clone / "local").symlink_to(tmp_path / "outside")
    write(shop.checkout, {"local/a.json": "1"})
    shop.configure('[runner]\ncopy = ["local/*.json"]')
    workspace.prepare_clone(shop.gate, ticket)
    assert (os.listdir(tmp_path / "outside"), (clone / "local/a.json").read_text()) == ([], "1")


def test_the_users_global_ignores_hold_in_a_clone(shop, home):
    write(home, {".config/git/ignore": "*.private\n"})
    ticket, _ = shop.start()
    assert shop.inside(ticket, "touch a.private b; git add -A; git commit -qm Add") == (0, "")
    assert shop.files(shop.snapshot(ticket)) == {"app.txt", "b"}


def test_a_clone_is_set_up_again_when_a_file_that_it_once_read_changes(shop):
    shop.land({"patches/dep.patch": "one"})
    setup = "test made -nt patches/dep.patch || cat patches/dep.patch > made; echo x >> count"
    shop.configure(f'[runner]\nsetup = "{setup}"')
    ticket, clone = shop.start()
    for files, made, count in (
        ({"app.txt": "mine"}, "one", 1),
        ({"patches/new.patch": "x"}, "one", 2),
        ({"patches/dep.patch": "two"}, "two", 3),
    ):
        write(clone, files)
        os.utime(clone / "made", (0, 0) if made == "two" else (2**32, 2**32))
        workspace.prepare_clone(shop.gate, ticket)
        assert ((clone / "made").read_text(), (clone / "count").read_text()) == (made, "x\n" * count)


def test_a_new_copy_in_a_clone_is_rewritten_by_set_up_too(shop):
    write(shop.checkout, {".env": "DB=real"})
    shop.configure('[runner]\ncopy = [".env"]\nsetup = "sed -i s/real/scratch/ .env"')
    ticket, clone = shop.start()
    write(shop.checkout, {".env": "DB=real PORT=1"})
    workspace.prepare_clone(shop.gate, ticket)
    assert (clone / ".env").read_text() == "DB=scratch PORT=1"
