"""Caches: what landed trees leave in them, and that nothing else stays."""

import json
import os
from pathlib import Path

import pytest

from gatekeeper.checks import caches
from gatekeeper.checks.warming import run_warming
from gatekeeper.clones import downloads, workspace
from gatekeeper.clones.shelves import Shelf, contents_of
from gatekeeper.core.config_values import cache_folders
from gatekeeper.core.progress import SILENT
from gatekeeper.sandbox.overlays import can_overlay
from gatekeeper.store.jobs import Job
from tests.checks.test_run import check
from tests.support.programs import require
from tests.support.runs import until
from tests.support.sandbox import Workshop, write


@pytest.fixture(params=["overlay", "copy", "unconfined"])
def any_shop(request, tmp_path, monkeypatch):
    shop = Workshop(tmp_path, mode="off" if request.param == "unconfined" else "required")
    if request.param == "overlay" and not can_overlay(require("bwrap"), tmp_path):
        pytest.skip("this bubblewrap, kernel or file system has no overlays")
    if request.param == "copy":
        for module in (caches, downloads):
            monkeypatch.setattr(module, "can_overlay", lambda *_: False)
    yield shop
    shop.gate.close()


def define(shop, run, cache, setup=""):
    tables = f"[runner]\nsetup = {json.dumps(setup)}\n[checks.tests]\nrun = {json.dumps(run)}\n"
    shop.configure(f"{tables}cache = {json.dumps(cache)}")


def warm(shop):
    run_warming(shop.gate, Job(id=1, ticket=0, kind="warm", arguments={"branch": "main"}), None, SILENT)


def passes(shop, files):
    attempt, log = check(shop, shop.propose(files), again=True)
    assert attempt.passed, log
    return log


def test_each_check_gets_what_the_landed_tree_left_whatever_others_did(any_shop, tmp_path):
    shop = any_shop
    folders = ["out/cache", *["~/.cache/tool"] * (shop.mode != "off")]
    each = f"for cache in {' '.join(folders)}; do"
    define(shop, f"{each} mkdir -p $cache; cache=$cache sh -e app.txt || exit; done", folders)
    shop.land({"app.txt": "cd $cache; mkdir -p sub; echo landed >> sub/a; echo b > b; ln -sf b link"})
    assert "none yet" in passes(shop, {"app.txt": "echo cold > $cache/early"})
    warm(shop)

    found = "$(find . | sort | xargs) $(cat sub/a link | xargs)"
    intact = f'cd $cache; test "{found}" = ". ./b ./link ./sub ./sub/a landed b"\n'
    write(outside := tmp_path / "outside", {"mine": "mine"})
    for harm in (
        "touch -r b /tmp/$$; echo c > b; touch -r /tmp/$$ b; rm /tmp/$$; rm -r sub; mkdir sub; touch sub/new",
        f"rm -r sub; ln -s {outside} sub; ln -sf sub link",
        f"here=$PWD; cd ..; rm -rf $here || :; ln -s {outside} $here || :",
        ":",
    ):
        assert "cache: out/cache" in passes(shop, {"app.txt": intact + harm})
    assert os.listdir(outside) == ["mine"]

    shop.land({"more": "x"})
    warm(shop)
    passes(shop, {"app.txt": 'test "$(xargs < $cache/sub/a)" = "landed landed"'})
    assert "project has files there" in passes(
        shop, {"out/cache/own": "x", "app.txt": "test ! -e out/cache/b"}
    )


BUILD = """mkdir -p out
for name in src/* made; do
    built=out/${name#src/}
    if [ ! -e $built -o $name -nt $built ]; then cp $name $built; echo "built $name."; fi
done
if [ ! -e out/list -o src -nt out/list ]; then ls src > out/list; fi
[ -e out/place ] || pwd > out/place
test "$(cat out/place)" = "$PWD" && test "$(cat out/list)" = "$(ls src)" && cmp made out/made
"""


def test_a_tool_that_goes_by_times_builds_all_that_differs_and_nothing_else(any_shop):
    shop = any_shop
    shop.land({"build": BUILD, "src/a": "a", "src/b": "b", "src/c": "c", "schema": "one"})
    define(shop, "sh build && cmp src/a out/a && cmp src/b out/b", ["out"], setup="cat schema > made")
    change = {"src/a": "changed", "src/c": None, "schema": "two"}
    passes(shop, change)  # its files, and what set-up makes of them, are now older than the cache will be
    warm(shop)
    log = passes(shop, change)
    assert ("built src/a." in log, "built src/b." in log) == (True, False)

    hidden_edit = "touch -r src/b out/when; printf x > src/b; touch -r out/when src/b; cp src/b out/b"
    passes(shop, {"build": BUILD + hidden_edit})
    assert "built src/" not in passes(shop, {"build": BUILD + 'test $? = 0 -a "$(cat src/b)" = b'})


def test_a_link_that_leads_to_another_old_file_gets_no_cache(shop):
    (link := shop.checkout / "source").symlink_to("good")
    shop.land({"good": "good", "bad": "bad"})
    define(shop, "mkdir -p out; [ out/built -nt source ] || cp source out/built; cat out/built", ["out"])
    warm(shop)
    assert "cache: out" in passes(shop, {"app.txt": "x"})
    link.unlink()
    link.symlink_to("bad")
    log = passes(shop, {})
    assert "link source is new" in log
    assert log.rstrip().endswith("bad")


def test_what_set_up_puts_in_a_cache_folder_is_this_trees(any_shop):
    shop = any_shop
    shop.land({"version": "landed", "app.txt": "touch out/object"})
    define(shop, "cmp version out/tool && sh app.txt", ["out"], setup="mkdir out; cp version out/tool")
    warm(shop)
    assert "set-up:" in passes(shop, {"version": "new", "app.txt": "test -e out/object && echo x > out/tool"})
    assert "set-up:" not in passes(shop, {"version": "new", "app.txt": "test -e out/object"})


FETCH = """for folder in ~/.npm ~/go/pkg/mod; do
    mkdir -p $folder; echo "had $(cat $folder/* | xargs)."; cp wanted $folder/$(cat name)
done"""


@pytest.mark.parametrize("any_shop", ["overlay", "copy"], indirect=True)
def test_downloads_come_from_landed_trees_only(any_shop):
    shop = any_shop
    shop.land({"fetch": FETCH, "name": "package", "wanted": "good"})
    define(shop, "cat ~/go/pkg/mod/*", ["~/.npm"], setup="sh fetch")
    warm(shop)
    assert passes(shop, {"wanted": "poison"}).count("had good.") == 2
    assert passes(shop, {"name": "other", "wanted": "poison"}).count("had good.") == 2

    for number in (1, 2):
        ticket = shop.ticket()
        write(workspace.create_clone(shop.gate, ticket), {"wanted": f"own{number}"})
        workspace.prepare_clone(shop.gate, ticket)
        assert Path(shop.gate.layout.logs, "setup", f"{ticket.name}.log").read_text().count("had good.") == 2
        assert shop.inside(ticket, "cat ~/go/pkg/mod/* ~/.npm/* 2>/dev/null")[1] == f"own{number}"


def test_with_no_cache_a_directory_keeps_only_the_downloads_that_a_landed_tree_would_make(shop):
    shop.land({"fetch": FETCH, "name": "package", "wanted": "good"})
    define(shop, "true", [], setup="sh fetch")
    assert "had ." in passes(shop, {"wanted": "poison"})
    assert "had ." in passes(shop, {"app.txt": "only code"})
    assert "had good." in passes(shop, {"name": "other", "wanted": "poison"})
    assert "had good." in passes(shop, {"name": "third"})


def test_an_edition_stays_while_it_is_read_and_shares_what_is_unchanged(shop, tmp_path):
    shelf, source = Shelf(shop.gate, "shelf"), tmp_path / "source"
    write(source, {"same": "x", "changed": "1"})
    shelf.publish({"part": contents_of(source)}, {})
    with shelf.reading() as first:
        before = (source / "changed").stat().st_mtime_ns
        write(source, {"changed": "2"})
        os.utime(source / "changed", ns=(before, before))
        shelf.publish({"part": contents_of(source)}, {})
        with shelf.reading() as second:
            assert [(each.part("part") / "changed").read_text() for each in (first, second)] == ["1", "2"]
            assert (first.part("part") / "same").samefile(second.part("part") / "same")
    assert shelf.tidy()
    assert (first.folder.exists(), second.folder.exists()) == (False, True)


def test_a_bubblewrap_without_overlays_is_found_out(tmp_path):
    write(tmp_path, {"bwrap": "#!/bin/sh\necho 'bwrap: Unknown option --overlay-src' >&2; exit 1"})
    (tmp_path / "bwrap").chmod(0o755)
    assert not can_overlay(str(tmp_path / "bwrap"), tmp_path)
    assert os.listdir(tmp_path) == ["bwrap"]


@pytest.mark.parametrize(
    "names",
    [["/var/cache"], ["../up"], ["~"], ["~/"], ["."], [""], [".git/x"], ["*/out"], ["$HOME/x"], ["a", "a/b"]],
)
def test_a_cache_must_be_a_plain_folder_of_the_project_or_the_home(names):
    with pytest.raises(ValueError, match="must"):
        cache_folders(names)
    assert cache_folders(["./target/", "target", "~/.cache/go-build"]) == ("target", "~/.cache/go-build")


def test_the_queue_warms_after_each_landing_and_status_tells_why_it_could_not(world):
    require("bwrap")

    def checked(files):
        until(lambda: not world.jobs())
        return world.cli("check", world.ticket(files)).text

    def warnings():
        until(lambda: not world.jobs())
        return [warning["code"] for warning in world.json("status")["warnings"]]

    run = "mkdir -p out; echo had $(cat out/*).; cp README.md out/$(wc -c < README.md)"
    world.cli("queue", "pause")
    world.configure(checks__tests__run=run, checks__tests__cache=["out"])
    assert [(job["kind"], job["title"]) for job in world.jobs()] == [("warm", "Caches of main")]
    world.cli("queue", "resume")
    assert "had # Project." in checked({"README.md": "Two"})
    world.approve("T-1", "--merge")
    assert "had # Project Two." in checked({"README.md": "Three"})
    assert [item["kind"] for item in world.json("gc")["freed"]] == []

    assert "cache" in [item["kind"] for item in world.json("gc", "--caches")["freed"]]
    assert "had ." in checked({"a": "a"})
    assert "had Two." in checked({"b": "b"})

    world.write({"mended": ""}, tools := world.root / "tools")
    world.cli("queue", "pause")
    world.configure(sandbox__read=[str(tools)], checks__tests__run=f"test -s '{tools}/mended' || absent")
    world.cli("queue", "resume")
    assert warnings() == ["warming-failed"]
    world.write({"mended": "x"}, tools)
    assert "could not be warmed" in checked({"c": "c"})
    assert "warmed again" in world.cli("queue", "retry", "--all").text
    assert warnings() == []
