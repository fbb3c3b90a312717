"""A check that a test can hold and release, for landings that overlap."""

import json
import subprocess
import sys

from tests.support.workflow import add_check, approved, wait_until


class HeldCheck:
    """A tree is known by its one-letter files: "ab". It fails if it has the file `x`."""

    def __init__(self, world):
        self.folder = folder = world.root / "held"
        folder.mkdir()
        add_check(
            world,
            f"tree=$(ls ? | tr -d '\\n'); echo $tree >> {folder}/started; "
            f"until test -e {folder}/go-$tree -o -e {folder}/go-all; do sleep 0.05; done; test ! -e x",
        )
        (folder / "started").touch()

    @property
    def started(self):
        return sorted((self.folder / "started").read_text().split())

    def awaits(self, *trees):
        wait_until(lambda: set(trees) <= set(self.started))

    def release(self, *trees):
        for tree in trees or ["all"]:
            (self.folder / f"go-{tree}").touch()


def lettered(world, letters, **fields):
    """An approved ticket for each letter, which is its title and its file."""
    return [approved(world, {letter: "x"}, letter, **fields) for letter in letters]


def landed(world):
    """Titles, oldest first."""
    return world.gate_git("log", "--first-parent", "--reverse", "--format=%s", "main").split("\n")[1:]


def start_merge(world, *words):
    command = [sys.executable, "-m", "gatekeeper", "--gate", world.gate, "merge", "--json", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def refusals(process):
    results = json.loads(process.communicate()[0])["results"]
    return {one["id"]: [each["code"] for each in one["blockers"]] for one in results if not one["commit"]}


def come_to_rest(world):
    wait_until(lambda: not world.jobs() and not world.jobs())  # a command's end may queue a landing
