"""What a check directory keeps from one tree to the next."""

import json
import os

import pytest

from gatekeeper.checks.inputs import checks_folder
from gatekeeper.sandbox import reads
from tests.checks.test_run import check
from tests.support.messes import bound_by_modes, nest
from tests.support.programs import require
from tests.support.sandbox import write


def define(shop, run="true", **runner):
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in runner.items())
    shop.configure(f"[runner]\n{keys}[checks.tests]\nrun = {json.dumps(run)}")


def sets_up(shop, files=None, **options):
    attempt, log = check(shop, files and shop.propose(files), **options)
    assert attempt.passed, log
    return "set-up:" in log


def test_a_broken_patch_that_npm_applies_does_not_land(world):
    require("npm")
    about = {"name": "app", "version": "1.0.0"}
    project = {
        "package.json": json.dumps({**about, "scripts": {"postinstall": "cp patches/dep.patch applied"}}),
        "package-lock.json": json.dumps({**about, "lockfileVersion": 3, "packages": {"": about}}),
        "patches/dep.patch": "good",
    }
    first = world.ticket(project)
    world.approve(first)
    world.cli("merge", first)
    world.configure(runner__setup="npm ci --offline --no-audit", checks__tests__run="grep good applied")
    logs = [world.cli("check", world.ticket({"lines.txt": text})).text for text in "12"]
    assert ["set-up:" in log for log in logs] == [True, False]

    broken, tip = world.ticket({"patches/dep.patch": "broken"}), world.tip()
    world.approve(broken)
    result = json.loads(world.try_cli("merge", broken, "--json").out)["results"][0]
    assert ([each["code"] for each in result["blockers"]], world.tip()) == (["check-failed"], tip)


@pytest.mark.parametrize(
    ("setup", "change"),
    [
        ("cat deps/list > made", {"deps/list": "new"}),
        ("ln deps/list made", {"deps/list": "new"}),
        ("mv deps moved", {"deps/list": "new"}),
        ("cat deps/* > made", {"deps/more": "new"}),
        ("test -e deps/flag || touch made", {"deps/flag": "new"}),
        ("test -e app.txt && touch made; true", {"app.txt": None}),
        ("test -s deps/list && touch made; true", {"deps/list": ""}),
    ],
)
def test_set_up_is_reused_until_something_that_it_looked_at_changes(shop, setup, change):
    shop.land({"deps/list": "old", "code": "old"})
    define(shop, setup=setup)
    assert [sets_up(shop, files) for files in (None, {"code": "new"}, change)] == [True, False, True]


def test_with_no_evidence_only_setup_inputs_allow_reuse(either_shop, monkeypatch):
    shop = either_shop
    shop.land({"deps.lock": "old"})
    define(shop, setup="git show HEAD:deps.lock > made")
    assert [sets_up(shop, files) for files in (None, {"deps.lock": "new"})] == [True, True]

    monkeypatch.setattr(reads, "_OPEN", 0x400)  # as on a file system that reports nothing
    define(shop, setup="touch made")
    assert [sets_up(shop, files) for files in (None, {"app.txt": "new"})] == [True, True]
    define(shop, setup="touch made", setup_inputs=["deps.{txt,lock}"])
    assert [sets_up(shop, files) for files in (None, {"new": "x"}, {"deps.lock": "new"})] == [
        True,
        False,
        True,
    ]


def test_setup_inputs_do_not_hide_what_set_up_read(shop):
    shop.land({"deps.txt": "old"})
    define(shop, setup="cat app.txt > made", setup_inputs=["deps.txt", "absent"])
    assert '"absent" matches no file' in check(shop)[1]
    assert [sets_up(shop, files) for files in ({"new": "x"}, {"app.txt": "new"})] == [False, True]


def test_fresh_sets_up_once_and_leaves_no_older_set_up(shop):
    shop.configure('[runner]\nsetup = "true"\n[checks.a]\nrun = "true"\n[checks.b]\nrun = "true"')
    assert sets_up(shop)
    write(checks_folder(shop.gate), {"2/key": "older"})
    events = []
    assert sets_up(shop, fresh=True, on_event=events.append)
    assert "".join(event.text for event in events).count("set-up:") == 1
    assert not (checks_folder(shop.gate) / "2/key").exists()


@pytest.mark.parametrize("setup", ["sed -i s/real/scratch/ .env", "echo DB=scratch > .env", "rm .env"])
def test_checks_see_what_set_up_made_of_a_copied_file(shop, setup):
    shop.land({".gitignore": ".env\nother\n"})
    write(shop.checkout, {".env": "DB=real", "other": "one"})
    define(shop, "! grep real .env && cat other && sh app.txt", setup=setup, copy=[".env", "other"])
    assert sets_up(shop, {"app.txt": ":"})
    write(shop.checkout, {"other": "newer"})
    attempt, log = check(shop, shop.propose({"app.txt": "echo DB=real > .env"}))
    assert attempt.passed and "newer" in log and "set-up:" not in log
    sets_up(shop, {"app.txt": ": 2"})
    write(shop.checkout, {".env": "DB=real PORT=1"})
    assert sets_up(shop, {"app.txt": ": 3"})


def test_the_mess_that_a_check_leaves_costs_the_next_one_nothing(either_shop):
    shop = either_shop
    shop.land({".gitattributes": "* text\n", "src/.gitignore": "x\n", "src/code": "x"})
    setup = "mkdir -p env/lib; mkfifo src/.gitattributes"
    define(shop, "test -f .gitattributes -a -f src/.gitignore -a ! -e deep -a ! -e env/deep", setup=setup)
    assert sets_up(shop)
    folder = checks_folder(shop.gate) / "1"
    for place in ("tree", "tree/env", "tree/.git", "home"):
        nest(folder / place)
    for name in (".gitattributes", "src/.gitignore"):
        (folder / "tree" / name).unlink()
        os.mkfifo(folder / "tree" / name)
    for place in ("tree/deep/deep", "tree/env/lib", "tree/src", "tree", "home"):
        (folder / place).chmod(0)
    commit = shop.propose({"src/code": "new"})
    with bound_by_modes():
        attempt, log = check(shop, commit)
    assert attempt.passed and "set-up:" not in log, log


def test_a_set_up_that_nests_folders_without_end_costs_only_its_own_tree(shop):
    define(shop, setup="sh app.txt")
    deep = "/".join(["deep"] * 500)
    script = f"mkdir -p {deep}; mv deep first; mkdir -p {deep}; mv first {deep}"
    assert check(shop, shop.propose({"app.txt": script}))[0].status == "could-not-run"
    assert sets_up(shop, {"app.txt": ":"})
