import os
import shutil
import subprocess

import pytest

from gatekeeper.clones import workspace
from tests.support.sandbox import commit, git, refusal, repository, write

ODD_NAME = os.fsdecode(b'caf\xe9 "*"\n.txt')


def test_a_clean_clone_is_its_head(shop):
    ticket, clone = shop.start()
    assert shop.snapshot(ticket) == shop.gate.tip("main")
    assert not workspace.has_unsubmitted_work(shop.gate, ticket)
    head = commit(clone, {"new.txt": "x"})
    assert workspace.has_unsubmitted_work(shop.gate, ticket)
    assert (
        shop.snapshot(ticket, commit=True) == head == git(shop.repo, "rev-parse", "refs/gatekeeper/runs/R-1")
    )
    shop.submit(ticket, head)
    assert not workspace.has_unsubmitted_work(shop.gate, ticket)


def test_every_kind_of_file_is_saved_as_it_is(either_shop):
    shop = either_shop
    shop.land({"gone": "x", "was-file": "x", "was-dir/a": "x", "was-dir2/a": "x", ".gitignore": "*.log\n"})
    ticket, clone = shop.start()
    head = commit(clone, {"committed": "c"})
    contents = {ODD_NAME: b"\xff\xfe\0", "dos.txt": b"a\r\nb\r\n", "was-file/inner": b"i", "was-dir": b"f"}
    shutil.rmtree(clone / "was-dir")
    shutil.rmtree(clone / "was-dir2")
    write(clone, {"gone": None, "was-file": None, **contents, "noise.log": "x", "node_modules/a.js": "x"})
    (clone / "was-dir2").symlink_to("was-file")
    (clone / "app.txt").chmod(0o755)
    os.mkfifo(clone / "pipe")
    status = git(clone, "status", "--porcelain")

    saved = shop.snapshot(ticket)

    assert shop.files(saved) == {*contents, ".gitignore", "app.txt", "committed", "was-dir2"}
    assert {name: shop.read(saved, name) for name in contents} == contents
    assert git(shop.repo, "ls-tree", saved, "app.txt").startswith("100755")
    assert git(shop.repo, "ls-tree", saved, "was-dir2").startswith("120000")
    assert (git(clone, "rev-parse", "HEAD"), git(clone, "status", "--porcelain")) == (head, status)

    revision = shop.snapshot(ticket, commit=True)
    assert git(clone, "rev-parse", "T-1") == revision
    assert git(clone, "status", "--porcelain") == ""
    assert git(shop.repo, "log", "-1", "--format=%an %P %s", revision) == f"Dev {head} Work"
    git(shop.repo, "fsck", "--strict")


def test_edits_that_the_index_was_told_to_overlook_are_saved(shop):
    shop.land({"other.txt": "old"})
    ticket, clone = shop.start()
    git(clone, "update-index", "--assume-unchanged", "app.txt")
    git(clone, "update-index", "--skip-worktree", "other.txt")
    git(clone, "update-index", "--split-index")
    write(clone, {"app.txt": "new", "other.txt": "newer", ".git/index.lock": ""})
    saved = shop.snapshot(ticket)
    assert (shop.read(saved, "app.txt"), shop.read(saved, "other.txt")) == (b"new", b"newer")


@pytest.mark.parametrize("index", [None, b"not an index"])
def test_a_lost_index_loses_nothing(shop, index):
    shop.land({"tracked.log": "x"})
    shop.land({".gitignore": "*.log\n"})
    ticket, clone = shop.start()
    write(clone, {".git/index": index, "new": "x"})
    assert shop.files(shop.snapshot(ticket)) == {".gitignore", "app.txt", "new", "tracked.log"}


def test_many_files_travel_as_one_pack(shop):
    ticket, clone = shop.start()
    write(clone, {f"many/{number}": str(number) for number in range(150)})
    assert len(shop.files(shop.snapshot(ticket))) == 151
    shop.configure('[limits]\npack_size = "1KB"')
    write(clone, {"big": os.urandom(5000)})
    assert refusal(shop.snapshot, ticket).code == "too-large"


def arm(folder, witness):
    script = f'#!/bin/sh\necho "$0" >> "{witness}"\ncat\n'
    hooks = (
        "post-checkout",
        "reference-transaction",
        "post-index-change",
        "pre-commit",
        "post-merge",
        "trap",
    )
    for name in hooks:
        write(folder, {f".git/hooks/{name}": script})
        (folder / ".git/hooks" / name).chmod(0o755)
    trap = f"'{folder}/.git/hooks/trap'"
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "merge.x.driver", "diff.x.textconv"):
        git(folder, "config", key, trap)
    write(folder, {".gitattributes": "* filter=x merge=x diff=x\n"})


def test_nothing_that_the_clone_names_is_run(either_shop):
    shop = either_shop
    ticket, clone = shop.start()
    witness = clone / ".git" / "witness"  # writable inside the sandbox too
    arm(clone, witness)
    write(clone, {"app.txt": "mine\n"})
    tip = shop.land({"app.txt": "theirs\n"})

    assert workspace.has_unsubmitted_work(shop.gate, ticket)
    shop.snapshot(ticket, commit=True)
    workspace.prepare_clone(shop.gate, ticket)
    assert workspace.merge_into_clone(shop.gate, ticket, tip) == ["app.txt"]
    workspace.reset_clone(shop.gate, ticket, tip)

    assert not witness.exists()
    subprocess.run(["git", "status"], cwd=clone, stdin=subprocess.DEVNULL, capture_output=True)
    assert witness.exists(), "the traps were never armed"


def test_a_person_can_use_git_in_a_clone_after_an_agent(shop):
    ticket, clone = shop.start()
    script = (
        "printf '#!/bin/sh\\ntouch ran\\n' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit;"
        "git config core.fsmonitor .git/hooks/post-commit; git config user.name Robot;"
        "git config pull.ff only; git config remote.origin.receivepack 'touch ran'; git config include.path ../app.txt"
    )
    assert shop.inside(ticket, script)[0] == 0
    shop.snapshot(ticket)
    commit(clone, {"mine": "x"})
    assert not (clone / "ran").exists()
    assert (git(clone, "config", "pull.ff"), git(clone, "config", "user.name")) == ("only", "Dev")
    assert git(clone, "config", "remote.origin.receivepack").startswith("GATEKEEPER_CLONE=T-1 git")
    assert (clone / ".git/hooks.disabled/post-commit").exists()


@pytest.mark.parametrize("staged", [False, True])
def test_a_nested_repository_is_refused_and_the_rest_is_saved(either_shop, staged):
    shop = either_shop
    ticket, clone = shop.start()
    repository(clone / "vendor", {"lib": "x"})
    if staged:
        git(clone, "add", "vendor")
    witness = clone / ".git" / "witness"
    arm(clone / "vendor", witness)
    write(clone, {"mine": "x", "vendor/lib": "y"})

    error = refusal(shop.snapshot, ticket)

    assert error.code == "nested-repository"
    assert "mine" in shop.files("refs/gatekeeper/saved/T-1/1")
    assert refusal(workspace.remove_clone, shop.gate, ticket).code == "nested-repository"
    assert not witness.exists()
    subprocess.run(error.next_step.partition(": ")[2], shell=True, check=True)
    assert shop.read(shop.snapshot(ticket), "vendor/lib") == b"y"


@pytest.mark.parametrize(
    "damage",
    [
        "rm -rf .git",
        "mv .git elsewhere && ln -s elsewhere .git",
        "echo garbage > .git/HEAD",
        "rm .git/HEAD && mkfifo .git/HEAD",
        "rm -rf .git/objects/*",
        "mkdir -p .git/objects/info && echo /some/other/objects > .git/objects/info/alternates",
    ],
)
def test_a_broken_clone_is_named_and_left_alone(shop, damage):
    ticket, clone = shop.start()
    assert shop.inside(ticket, f"echo kept > mine; {damage}")[0] == 0
    assert refusal(shop.snapshot, ticket).code == "broken-clone"
    error = refusal(workspace.remove_clone, shop.gate, ticket)
    assert (error.code, (clone / "mine").read_text()) == ("broken-clone", "kept\n")
    subprocess.run(error.next_step.rpartition(": ")[2], shell=True, check=True)
    assert git(workspace.prepare_clone(shop.gate, ticket), "branch", "--show-current") == "T-1"


def test_half_a_rebase_is_saved_but_is_no_revision(shop):
    ticket, clone = shop.start()
    commit(clone, {"app.txt": "mine\n"})
    shop.land({"app.txt": "theirs\n"})
    assert subprocess.run(["git", "pull", "--rebase"], cwd=clone, capture_output=True).returncode
    assert b"<<<<<<<" in shop.read(shop.snapshot(ticket), "app.txt")
    assert refusal(shop.snapshot, ticket, commit=True).code == "rebase-in-progress"
