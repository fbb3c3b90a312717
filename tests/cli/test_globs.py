import json

import pytest

from gatekeeper.clones.setup import files_to_copy
from gatekeeper.core.globs import matcher, validate
from tests.support.sandbox import refusal

KEYS = ("runner.setup_inputs", "runner.copy", "flags.sensitive_paths")


@pytest.mark.parametrize(
    "pattern",
    ["", "!", "a.{b,c", "a}", "a[b", "../a", "src\\*.py", "src\\a", "a\nb", "{1..99999}", "[" * 5000],
    ids=lambda pattern: pattern[:12],
)
def test_a_glob_that_cannot_be_meant_is_refused(pattern):
    assert refusal(validate, [pattern], "here").code == "bad-glob"


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("deps.{txt,lock}", "deps.lock"), ("/a b/", "a b/.c"), (r"app/\[id\]", "app/[id]/x"), ("[{]*", "{名")],
)
def test_sound_globs_match(pattern, path):
    validate([pattern], "here")
    assert matcher([pattern])(path)


def test_every_setting_refuses_a_bad_glob_and_warns_of_an_idle_one(world):
    for key in KEYS:
        world.fails("bad-glob", "config", "set", key, '["lines.{txt,md"]')
        assert world.json("config", "get", key) == []
        assert world.cli("config", "set", key, '["lines.{txt,md}", "!other"]').err == ""
        assert '"lnes.*" matches no file' in world.cli("config", "set", key, '["lnes.*"]').err


def test_a_bad_glob_that_is_already_there_stands_in_nobodys_way(world):
    world.config_file.write_text('version = 1\nprotected = ["main"]\n[runner]\nsetup_inputs = ["a{"]\n')
    world.cli("config", "set", "review.approvals", "2")
    assert world.json("config", "get", "runner.setup_inputs") == ["a{"]
    assert "idle-glob" in [each["code"] for each in world.json("doctor")["warnings"]]


def test_a_tickets_paths_are_judged_when_typed(world, tmp_path):
    world.fails("bad-glob", "ticket", "new", "Work", "--paths", "src/{a")
    (file := tmp_path / "tickets.json").write_text(
        json.dumps([{"title": "A"}, {"title": "B", "paths": "a["}])
    )
    world.fails("bad-glob", "ticket", "import", file, "--dry-run")
    assert world.json("ticket", "list") == []
    assert '"scr" matches no file' in world.cli("ticket", "new", "Work", "--paths", "scr").err
    world.fails("bad-glob", "ticket", "edit", "T-1", "--paths", "../a")
    assert world.cli("ticket", "edit", "T-1", "--paths", "*.{md,rst}").err == ""


def test_copy_speaks_the_same_dialect(world):
    world.write(dict.fromkeys([".env.a", ".env.b", ".env.c", "local/.x/y", "local/big/z"], "x"))
    world.configure(runner__copy=["./.env.{a,b}", "local/", "!local/big"])
    with world.open() as gate:
        assert set(files_to_copy(gate, pytest.fail)) == {".env.a", ".env.b", "local/.x/y"}
