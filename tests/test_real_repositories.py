"""Repositories as people really have them, through the whole flow: install, agent, review, check, merge, publish."""

import os
from pathlib import Path

from gatekeeper.clones.workspace import prepare_clone
from gatekeeper.core.progress import Progress
from gatekeeper.store.tickets import get_ticket
from tests.support.forge import Forge
from tests.support.programs import require
from tests.support.world import World

LATIN = os.fsdecode(b"caf\xe9.txt")
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 12345\n"
LFS_RULE = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

# Run first by the user and then by the agent, each in a folder of their own.
MAKE_ODD_FILES = r"""
make() {
    mkdir "$1"
    printf 'one\r\ntwo\r\n' > "$1/crlf.txt"
    printf 'one\r\ntwo\nthree' > "$1/mixed.txt"
    printf 'caf\351\n' > "$1/$(printf 'caf\351.txt')"
    printf '\377\376h\000i\000' > "$1/utf 16 文.txt"
    printf '\000\001\r\n\377' > "$1/data.bin"
    printf 'name\n' > "$1/$(printf -- '-new\nline "quoted"')"
    printf '#!/bin/sh\n' > "$1/run.sh" && chmod +x "$1/run.sh"
    : > "$1/empty"
    ln -s crlf.txt "$1/link" && ln -s ../nowhere "$1/dangling" && ln -s .. "$1/folder"
}
"""
SAME_AS_MADE = MAKE_ODD_FILES + (
    'same() { want=$(mktemp -d)/want; make "$want"; diff -r --no-dereference "$want" "$1"'
    ' && test -x "$1/run.sh" && test ! -x "$1/crlf.txt"; }\n'
)


def new_checkout(root):
    world = World(root)
    world.checkout.mkdir(parents=True)
    world.git("init", "-q")
    return world


def shell(world, script, cwd):
    world.git("-c", f"alias.script=!{script}", "script", cwd=cwd)


def install(world, check):
    world.cli("install", world.gate, "--from", world.checkout)
    world.configure(agents__shell__command=["sh", "-e"], runner__agent="shell", checks__tests__run=check)


def work(world, script):
    """A new ticket, done by an agent that runs its prompt."""
    name = world.json("ticket", "new", "Work")["id"]
    world.cli("run-agent", name, script)
    return name


def land(world, name):
    world.cli("check", name)
    flags = world.json("ticket", "show", name)["revisions"][-1]["flags"]
    world.approve(name, *(f"--accept={flag['code']}" for flag in flags))
    world.cli("merge", name)
    world.cli("upstream", "publish")
    assert world.json("audit")["clean"]


def test_odd_files_survive(tmp_path):
    world = new_checkout(tmp_path / "我的 project")
    shell(world, MAKE_ODD_FILES + "make seeded", world.checkout)
    world.commit({"to-run": "x\n", "to-link": "x\n", LATIN: b"caf\xe9\n"})
    install(world, SAME_AS_MADE + "same seeded && same added")
    forge = Forge(world)
    for setting in (("core.autocrlf", "true"), ("core.symlinks", "false"), ("core.fileMode", "false")):
        world.git("config", "--global", *setting)  # the user's own habits must not reach the files

    edits = r"chmod +x to-run; ln -sf to-run to-link; printf 'th\351\r\n' >> $(printf 'caf\351.txt')"
    name = work(world, f"{SAME_AS_MADE}same seeded\nmake added\n{edits}")
    review = world.cli("review", name).out + world.cli("diff", name).out
    for shown in (r"caf\xe9.txt", "symbolic link", "mode 100644 to 100755", "data.bin", "not shown as text"):
        assert shown in review
    land(world, name)

    def published(*args):
        return world.git("--git-dir", str(forge.repo), *args)

    assert published("rev-parse", "main:added") == published("rev-parse", "main:seeded")
    assert published("rev-parse", "main:seeded") == world.git("rev-parse", "main:seeded")
    assert published("ls-tree", "--format=%(objectmode)", "main", "to-link", "to-run").split() == [
        "120000",
        "100755",
    ]
    assert world.try_git("--git-dir", str(forge.repo), "show", f"main:{LATIN}").out == os.fsdecode(
        b"caf\xe9\nth\xe9\r\n"
    )
    assert world.json("why", f"{LATIN}:2", "--branch", "main")["run"] == "R-1"
    undo = world.json("revert", name)["revisions"][0]["commit"]
    assert world.gate_git("rev-parse", f"{undo}^{{tree}}") == world.git("rev-parse", "main^{tree}")


def test_submodules_are_there_for_agents_and_checks(tmp_path):
    world, library = new_checkout(tmp_path), tmp_path / "library"
    world.git("init", "-q", str(library))
    old = world.commit({"version": "one\n"}, cwd=library)
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "vendor/library")
    world.commit({"expected": "one\n"})
    new = world.commit({"version": "two\n"}, cwd=library)
    install(world, "cmp expected vendor/library/version")
    forge = Forge(world)

    name = work(world, f"cmp expected vendor/library/version\ngit -C vendor/library checkout -q {new}")
    review = world.cli("review", name).out + world.cli("diff", name).out
    for shown in ("vendor/library", "submodule", old[:12], new[:12]):
        assert shown in review
    assert "check-failed" in world.blockers(name)
    world.cli("run-agent", name, "cp vendor/library/version expected")
    land(world, name)
    assert world.git("--git-dir", str(forge.repo), "rev-parse", "main:vendor/library") == new
    clone = Path(world.json("ticket", "new", "Next")["clone"])
    assert (clone / "vendor" / "library" / "version").read_text() == "two\n"


def with_library(tmp_path, files):
    """A gate installed from a bare repository, beside which the submodule lies, and far from the gate."""
    team, world = new_checkout(tmp_path / "team"), World(tmp_path / "elsewhere")
    library = team.root / "library"
    team.git("init", "-q", str(library))
    team.commit(files, cwd=library)
    team.git("branch", "fix", cwd=library)
    team.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "library")
    team.commit({})
    team.git("clone", "-q", "--bare", ".", "../app.git")
    world.root.mkdir()
    world.cli("install", world.gate, "--from", f"file://{team.root}/app.git", cwd=world.root)
    world.git("clone", "-q", "--origin=gate", str(world.gate), str(world.checkout), cwd=world.root)
    return world, library


def test_a_relative_submodule_counts_from_the_source_and_survives_renamed_branches(tmp_path):
    world, library = with_library(tmp_path, {"version": "one\n"})
    assert Path(world.json("ticket", "new", "First")["clone"], "library/version").read_text() == "one\n"
    world.git("branch", "-m", "fix", "fix/one", cwd=library)
    newer = world.commit({"version": "two\n"}, cwd=library)
    world.git("update-index", "--cacheinfo", f"160000,{newer},library")
    world.approve(world.ticket({}, on=world.commit({})), "--accept=sensitive-path", "--merge")
    assert Path(world.json("ticket", "new", "Next")["clone"], "library/version").read_text() == "two\n"


def test_a_submodule_comes_with_its_lfs_content(tmp_path):
    require("git-lfs")
    World(tmp_path).git("lfs", "install", "--skip-repo", cwd=tmp_path)
    world, _ = with_library(tmp_path, {".gitattributes": LFS_RULE, "model.bin": "weights\n"})
    assert Path(world.json("ticket", "new", "Work")["clone"], "library/model.bin").read_text() == "weights\n"
    world.configure(checks__tests__run="grep -q weights library/model.bin")
    world.cli("check", world.ticket({"a.txt": "a\n"}))


def test_a_submodule_warns_of_its_pointers_and_gc_keeps_its_stash(tmp_path):
    world, _ = with_library(tmp_path, {".gitattributes": LFS_RULE, "model.bin": POINTER})
    library, warnings = Path(world.json("ticket", "new", "Work")["clone"], "library"), []
    with world.open() as gate:
        prepare_clone(gate, get_ticket(gate, 1), progress=Progress.into(warnings))
    assert "model.bin are only pointers" in warnings[0]
    world.write({"idea.txt": "only here\n"}, cwd=library)
    world.git("stash", "-u", cwd=library)
    world.cli("ticket", "close", "T-1")
    assert "library in it" in world.json("gc")["kept"][0]["reason"]
    assert world.git("stash", "list", cwd=library)
