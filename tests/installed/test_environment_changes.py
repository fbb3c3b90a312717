"""A gate outlives the virtual environment that installed it."""

import json
import re
import shutil

import pytest

from gatekeeper import __version__
from tests.installed.environment import Environment, build, copy_source
from tests.support.world import SEED, World


@pytest.fixture
def world(environment, wheel, tmp_path):
    """Installed by `environment`, with an approved T-1 at the checkout's HEAD."""
    world = World(tmp_path / "The team's projects")
    world.checkout.mkdir(parents=True)
    world.git("init", "-q", "--template=")
    world.commit(SEED, "Start")
    environment.install(wheel).run("gatekeeper", "install", world.gate, cwd=world.checkout)
    world.approve(world.ticket({"a.txt": "a"}))
    return world


def assert_guards_and_lands(world):
    approved = world.head()
    world.commit({"b.txt": "b"})
    world.refused("unreviewed", "HEAD:main")
    result = world.accepted(f"{approved}:main")
    assert world.tip() == approved
    return result


@pytest.mark.parametrize("change", ["moved", "deleted", "uninstalled"])
def test_the_refusal_names_the_repair(world, environment, wheel, borrowed, tmp_path, change):
    new = Environment(tmp_path / "new")
    if change == "moved":
        environment.folder.rename(new.folder)
    else:
        shutil.rmtree(environment.folder if change == "deleted" else environment.site / "gatekeeper")
        Environment.create(new.folder, borrowed)

    for ref in ("main", "refs/for/main"):
        refusal = world.refused("gate-broken", f"HEAD:{ref}").err
    new.install("--force-reinstall", wheel)  # a moved environment's own `gatekeeper` names the old path too
    new.run("sh", "-c", re.search(r"next: (.*)", refusal)[1], cwd=tmp_path)
    assert_guards_and_lands(world)


def test_an_upgrade_in_place_leaves_the_gate_working(world, environment, tmp_path):
    source = copy_source(tmp_path / "source")
    for file, old, new in (
        ("gatekeeper/__init__.py", __version__, "99.0"),
        ("hooks/pre-receive", "#!/bin/sh\n", "#!/bin/sh\necho 'the new hook' >&2\n"),
    ):
        (source / file).write_text((source / file).read_text().replace(old, new))
    environment.install("--upgrade", build(source, "wheel", tmp_path / "dist"))

    def gatekeeper(*words):
        return environment.attempt("gatekeeper", *words, cwd=world.checkout).out

    assert "99.0" in gatekeeper("--version")
    assert "the new hook" not in assert_guards_and_lands(world).err
    assert "T-2" in world.accepted("HEAD:refs/for/main").err
    assert "hook-older" in [
        fixed["code"] for fixed in json.loads(gatekeeper("doctor", "--fix", "--json"))["fixed"]
    ]
    assert "the new hook" in world.refused("not-approved", "HEAD:main").err
    assert json.loads(gatekeeper("audit", "--json"))["clean"]
