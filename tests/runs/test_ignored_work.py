"""Files that git ignores, but that somebody wrote."""

import json
from pathlib import Path

import pytest

from tests.support.workbench import Workbench

IGNORES = "lib/\nbuild/\ndist/\n.env*\n*.log\ngenerated/\nenv/\n"
WORK = "mkdir -p web/lib; echo api > web/lib/api.js; echo use > web/app.js; echo hush > .env.local"
SETUP = "mkdir -p generated api/generated; touch generated/a.py api/schema.py api/generated/d.py"
OUTPUT = (
    "mkdir -p dist web/build web/lib/__pycache__ node_modules/x env; echo {} > web/package.json; "
    "touch dist/a.js web/build/b.js web/lib/__pycache__/c.pyc node_modules/x/d.js e.log env/pyvenv.cfg"
)


@pytest.fixture(autouse=True)
def project(world):
    world.land({".gitignore": IGNORES})


def finish(world, name):
    flags = world.json("ticket", "show", name)["revisions"][-1]["flags"]
    world.approve(name, *(f"--accept={flag['code']}" for flag in flags), "--merge")


def test_they_are_named_and_outlive_gc_without_entering_the_gate(bench, world):
    run = bench.run(
        "T-2", f"{WORK}; {OUTPUT}; mkdir -p tools/build; echo gen > tools/build/gen.py; echo Done"
    )
    names = ": .env.local, tools/build/gen.py, web/lib/api.js."
    assert names in json.dumps(bench.events(run))
    assert names in " ".join(world.cli("review", "T-2").out.split())
    assert names in world.json("review", "T-2")["warnings"][0]
    with Workbench(world) as served:
        assert names in served.client("reader", "push").get("/tickets/T-2/review").text
    finish(world, "T-2")
    plan = world.json("gc", "--dry-run")["freed"][0]
    assert not Path(plan["ignored_in"]).exists()
    assert names in " ".join(world.cli("gc").err.split())
    kept = Path(plan["ignored_in"], "1")
    assert not bench.clone("T-2").exists()
    assert (
        sorted(str(path.relative_to(kept)) for path in kept.rglob("*") if path.is_file()) == plan["ignored"]
    )
    assert (kept / "web/lib/api.js").read_text() == "api\n"
    secret = world.git("hash-object", str(kept / ".env.local"))
    assert world.try_git("cat-file", "-e", secret, cwd=world.gate).status == 1
    assert plan["ignored_in"] in world.json("ticket", "show", "T-2")["warnings"][0]
    assert "hush" not in bench.view(bench.run(bench.ticket(), f"cat {kept}/.env.local; echo Done"))["answer"]


def test_what_was_copied_or_set_up_makes_no_noise_and_hides_no_work(bench, world):
    world.write({".env": "mine\n"})
    world.configure(runner__copy=[".env"], runner__setup=SETUP)
    quiet = bench.run("T-2", f"{OUTPUT}; echo Done")
    assert "ignores" not in json.dumps(bench.events(quiet))
    assert world.json("review", "T-2")["warnings"] == []
    bench.run("T-2", "echo mine > generated/b.py; echo Done")
    world.configure(runner__setup="touch generated/a.py generated/b.py generated/c.py")
    assert ": generated/b.py." in json.dumps(bench.events(bench.run("T-2", "echo Done")))


def test_what_was_written_among_the_output_of_setup_outlives_gc(bench, world):
    world.configure(runner__setup="mkdir -p vendor; cd vendor; seq 300 | xargs touch")
    bench.run("T-2", "echo work > vendor/mine; echo Done")
    world.cli("ticket", "close", "T-2")
    freed = world.json("gc")["freed"][0]
    assert freed["ignored"] == ["vendor/mine"]
    assert Path(freed["ignored_in"], "1/vendor/mine").read_text() == "work\n"


@pytest.mark.parametrize("incoming", ["web/lib/api.js", "web/lib", "web/lib/api.js/inner"])
@pytest.mark.parametrize("submitted", [True, False], ids=["reset", "merge"])
def test_an_update_does_not_overwrite_them(bench, world, incoming, submitted):
    clone = Path(world.json("ticket", "new", "Work")["clone"])
    world.write({"web/lib/api.js": "mine\n", "lib/stays.js": "", "b.txt": "b\n"}, cwd=clone)
    if submitted:
        world.cli("submit", "T-3")
    world.land({".gitignore": "/lib/\n", incoming: "theirs\n"})
    said = world.cli("ticket", "update", "T-3").text
    assert ".kept/T-3" in said + world.cli("ticket", "show", "T-3").text
    assert (clone / incoming).read_text() == "theirs\n"
    assert (clone / "lib/stays.js").exists()
    assert (clone.parent / ".kept/T-3/1/web/lib/api.js").read_text() == "mine\n"
