import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gatekeeper.clones import history, workspace
from gatekeeper.clones.sizes import size_of
from gatekeeper.core.progress import Progress
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import get_ticket, set_waits
from tests.support.sandbox import commit, git, refusal, write


def test_a_clone_shares_nothing_with_the_gate(shop):
    ticket = shop.ticket()
    clone = workspace.create_clone(shop.gate, ticket)
    assert str(clone) == shop.gate.layout.clone(1)
    assert git(clone, "branch", "--format=%(HEAD)%(refname)") == "*refs/heads/T-1"
    assert git(clone, "status", "--porcelain") == ""
    assert git(clone, "rev-parse", "HEAD") == shop.gate.tip("main") == get_ticket(shop.gate, 1).started_from
    assert {file.stat().st_nlink for file in clone.parent.rglob("*") if file.is_file()} == {1}
    assert (clone / ".git/objects/info/alternates").read_text() == "../../../.history\n"
    assert (
        git(clone, "config", "remote.gate.url") == git(clone, "config", "remote.origin.url") == str(shop.repo)
    )


def test_a_clone_has_no_other_tickets_work_and_nothing_can_take_its_history(shop):
    failed, folder = shop.start()
    write(folder, {"big.bin": os.urandom(300_000)})
    big = git(shop.repo, "rev-parse", f"{shop.snapshot(failed)}:big.bin")
    git(shop.repo, "tag", "doomed", tagged := shop.propose({"tagged": "x"}))
    git(shop.repo, "repack", "-adq")
    ticket, clone = shop.start()
    shared = history.history_folder(shop.gate.layout)
    assert size_of(clone) + size_of(shared) < 100_000
    harm = f"chmod -R u+w '{shared}'; rm -rf '{shared}'/*; touch '{shared}/new'"
    assert shop.inside(ticket, f"git fetch -q; git cat-file -e {big} || ({harm})")[0] == 1
    assert not (shared / "new").exists()

    git(clone, "branch", "own", "doomed")
    for ref in ("refs/tags/doomed", f"refs/proposed/{tagged}"):
        git(shop.repo, "update-ref", "-d", ref)
    git(shop.repo, "gc", "-q", "--prune=now")
    assert shop.gate.git.commit_of(tagged) is None
    assert shop.inside(ticket, "git gc -q --prune=now && git fsck && git show own:tagged")[1].endswith("x")


def test_the_history_joins_its_packs_and_comes_back_if_it_is_deleted(shop, monkeypatch):
    monkeypatch.setattr(history, "_MOST_PACKS", 2)
    ticket, clone = shop.start()
    shared = history.history_folder(shop.gate.layout)
    for number in range(3):
        shop.land({"app.txt": str(number)})
        history.update_history(shop.gate.layout)
    assert len(list(shared.glob("pack/*.pack"))) == 2
    assert git(clone, "log", "--format=%s", "-p", shop.gate.tip("main")).count("diff --git") == 4

    shutil.rmtree(shared)
    write(clone, {".git/objects/info/alternates": None, "new.txt": "new"})
    assert shop.files(shop.snapshot(ticket)) == {"app.txt", "new.txt"}
    git(clone.parent.rename(clone.parent.with_name("moved")) / "T-1", "fsck")


def test_a_clone_appears_whole_or_not_at_all(shop, monkeypatch):
    ticket = shop.ticket()

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(workspace, "write_ignores", full_disk)
        assert "No space left" in refusal(workspace.create_clone, shop.gate, ticket).message
    assert not os.path.exists(shop.gate.layout.clone(1))

    def create(_):
        with Gate(shop.repo) as gate:
            return git(workspace.create_clone(gate, ticket), "status", "--porcelain")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(create, range(3))) == ["", "", ""]


def test_a_ticket_that_arrived_by_push_starts_at_its_revision(shop):
    ticket = shop.ticket()
    pushed = shop.submit(ticket, shop.propose({"pushed": "x"}))
    assert git(workspace.create_clone(shop.gate, ticket), "rev-parse", "T-1") == pushed


def test_the_clone_follows_revisions_from_elsewhere_and_keeps_its_own_work(shop):
    ticket, clone = shop.start()
    first = shop.submit(ticket, shop.propose({"theirs": "1"}))
    workspace.prepare_clone(shop.gate, ticket)
    assert git(clone, "rev-parse", "T-1") == first

    own = commit(clone, {"committed": "x"})
    write(clone, {"uncommitted": "x"})
    amended = shop.submit(ticket, shop.propose({"theirs": "2"}))
    warnings = []
    workspace.prepare_clone(shop.gate, ticket, progress=Progress.into(warnings))

    assert git(clone, "rev-parse", "T-1") == amended
    saved = shop.snapshot(ticket)
    assert shop.files(saved) == {"app.txt", "theirs", "committed", "uncommitted"}
    assert shop.read(saved, "theirs") == b"2"
    assert "refs/gatekeeper/saved/T-1/1" in warnings[0]
    assert git(shop.repo, "rev-parse", "refs/gatekeeper/saved/T-1/1^") == own


def test_own_work_that_conflicts_with_a_newer_revision_is_kept_beside_it(shop):
    ticket, clone = shop.start()
    write(clone, {"app.txt": "mine\n"})
    shop.submit(ticket, shop.propose({"app.txt": "theirs\n"}))
    warnings = []
    workspace.prepare_clone(shop.gate, ticket, progress=Progress.into(warnings))
    assert {"mine", "theirs"} <= set((clone / "app.txt").read_text().split())
    assert "conflicts in app.txt" in warnings[0]


def test_amending_the_clones_own_revision_is_not_undone(shop):
    ticket, clone = shop.start()
    write(clone, {"a": "1"})
    shop.submit(ticket, shop.snapshot(ticket, commit=True))
    git(clone, "commit", "--amend", "-m", "Better words")
    head = git(clone, "rev-parse", "HEAD")
    workspace.prepare_clone(shop.gate, ticket)
    assert git(clone, "rev-parse", "HEAD") == head


def test_a_rewind_saves_first_and_stays_rewound(shop):
    ticket, clone = shop.start()
    first = shop.submit(ticket, shop.propose({"a": "1"}))
    shop.submit(ticket, shop.propose({"a": "2"}, first))
    workspace.prepare_clone(shop.gate, ticket)
    write(clone, {"draft/notes": "x", "a": "3", "node_modules/kept.js": "x"})

    (saved,) = workspace.reset_clone(shop.gate, ticket, first)
    workspace.prepare_clone(shop.gate, ticket)

    assert (git(clone, "rev-parse", "T-1"), git(clone, "status", "--porcelain")) == (first, "")
    assert (shop.read(saved, "a"), shop.read(saved, "draft/notes")) == (b"3", b"x")
    assert (clone / "node_modules/kept.js").exists()
    assert workspace.reset_clone(shop.gate, ticket, first) == []
    assert refusal(workspace.reset_clone, shop.gate, ticket, "f" * 40).code == "no-commit"


def test_a_ticket_that_waited_starts_on_the_new_tip(shop):
    first, (second, clone) = shop.ticket(), shop.start()
    set_waits(shop.gate, second.id, [first.id])
    tip = shop.land({"groundwork": "x"})
    workspace.prepare_clone(shop.gate, get_ticket(shop.gate, second.id))
    assert git(clone, "rev-parse", "HEAD") == tip == get_ticket(shop.gate, second.id).started_from


def test_a_conflict_is_handed_over_and_a_snapshot_concludes_the_merge(shop):
    ticket, clone = shop.start()
    write(clone, {"app.txt": "mine\n"})
    clean = shop.land({"other": "x"})
    assert workspace.merge_into_clone(shop.gate, ticket, clean) == []
    assert (git(clone, "rev-parse", "HEAD^1"), git(clone, "status", "--porcelain")) == (clean, "")

    tip = shop.land({"app.txt": "theirs\n"})
    for _ in range(2):
        assert workspace.merge_into_clone(shop.gate, ticket, tip) == ["app.txt"]
    assert ">>>>>>> main" in (clone / "app.txt").read_text()
    write(clone, {"app.txt": "both\n"})
    merged = shop.snapshot(ticket, commit=True)
    assert (git(shop.repo, "rev-parse", f"{merged}^1"), shop.read(merged, "app.txt")) == (tip, b"both\n")
    assert git(clone, "status", "--porcelain") == ""
    assert not (clone / ".git/MERGE_HEAD").exists()


def test_a_stacked_ticket_merges_from_its_own_base(shop):
    ticket = shop.ticket()
    below = shop.propose({"shared": "from below\n"})
    shop.submit(ticket, shop.propose({"shared": "from above\n"}, below))
    squashed = shop.land({"shared": "from below\n", "later": "x"})
    assert workspace.merge_into_clone(shop.gate, ticket, squashed, base=below) == []
    assert Path(shop.gate.layout.clone(1), "shared").read_text() == "from above\n"


def test_removal_saves_branches_stashes_and_loose_work(shop):
    ticket, clone = shop.start()
    git(clone, "checkout", "-b", "experiment")
    commit(clone, {"on-a-branch": "x"})
    git(clone, "checkout", "T-1")
    for text in ("older stash", "newer stash"):
        write(clone, {"app.txt": text})
        git(clone, "stash")
    write(clone, {"loose": "x", "node_modules/locked/a": "x"})
    (clone / "node_modules/locked").chmod(0o500)

    refs = workspace.remove_clone(shop.gate, ticket)

    assert not clone.exists()
    assert set().union(*map(shop.files, refs)) == {"app.txt", "on-a-branch", "loose"}
    assert {b"older stash", b"newer stash"} <= {shop.read(ref, "app.txt") for ref in refs}
    assert workspace.remove_clone(shop.gate, ticket) == []


def test_inside_the_sandbox_pull_works_and_push_is_answered(shop):
    ticket, clone = shop.start()
    tip = shop.land({"later": "x"})
    workspace.prepare_clone(shop.gate, ticket)
    status, output = shop.inside(
        ticket, "echo x > a; git add a; git commit -m A && git fetch gate && git pull"
    )
    assert status == 0, output
    assert git(clone, "rev-parse", "HEAD^2") == tip
    for push in ("git push", "git push gate HEAD:main", f"git push -f '{shop.repo}' HEAD:main"):
        status, output = shop.inside(ticket, push)
        assert status and "nothing was pushed" in output
    assert shop.gate.tip("main") == tip


def test_the_users_line_ending_setting_does_not_reach_a_clone(shop):
    subprocess.run(["git", "config", "--global", "core.autocrlf", "true"], check=True)
    ticket, clone = shop.start()
    commit(clone, {"dos.txt": b"a\r\n"})
    assert shop.read(shop.snapshot(ticket), "dos.txt") == b"a\r\n"


def test_submitting_from_a_clone_that_is_behind_takes_nothing_back(shop):
    ticket, clone = shop.start()
    write(clone, {"mine": "x"})
    first = shop.submit(ticket, shop.propose({"theirs": "x"}))
    assert shop.files(shop.snapshot(ticket, commit=True)) == {"app.txt", "mine", "theirs"}

    write(clone, {"app.txt": "mine\n"})
    shop.submit(ticket, shop.propose({"app.txt": "theirs\n"}, first))
    assert refusal(shop.snapshot, ticket, commit=True).code == "clone-behind"
    write(clone, {"app.txt": "both\n"})
    assert shop.files(shop.snapshot(ticket, commit=True)) == {"app.txt", "mine", "theirs"}
