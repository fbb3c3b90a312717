"""One scenario, set up once and played many times."""

import os
import shutil
import traceback
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from gatekeeper.core.detached import module_command
from gatekeeper.sandbox.untrusted import remove_tree
from tests.faults import invariants
from tests.faults.scenarios import PROJECT, SCENARIOS
from tests.faults.tracer import Trace
from tests.support.runs import until
from tests.support.world import World

PATIENCE = 60  # seconds; only a hang takes this long


@dataclass
class Outcome:
    killed: list[str]  # empty if the command never came to the step
    failure: str = ""


class Bench:
    def __init__(self, folder, name, sandbox="auto"):
        self.scenario = SCENARIOS[name]
        self.folder = folder.resolve()
        self.world = World.create(self.folder / "world", PROJECT)
        self.world.configure(sandbox__mode=sandbox)
        self.scenario.prepare(self.world)
        shutil.copytree(self.world.root, self.folder / "scene", symlinks=True)

    @cached_property
    def steps(self):
        """Every step of the command when nothing is killed, and how often it is taken."""
        with self.start() as trace:
            assert not trace.survivors(PATIENCE) and trace.steps, self.printed
        return Counter(trace.steps)

    @property
    def printed(self):
        return (self.folder / "printed.txt").read_text(errors="replace")

    def start(self, kill=None):
        # Always in the same place, since clones and environments name their own path.
        remove_tree(self.world.root)
        shutil.copytree(self.folder / "scene", self.world.root, symlinks=True)
        command = self.scenario.command
        argv = module_command(*command) if command[0] == "gatekeeper" else command
        (scratch := self.folder / "tmp").mkdir(exist_ok=True)
        argv = ["env", f"TMPDIR={scratch}", *map(os.fspath, argv)]  # a killed process cannot tidy up
        return Trace(argv, self.world.checkout, self.world.root, self.folder / "printed.txt", kill)

    def play(self, kill):
        with self.start(kill) as trace:
            try:
                self._judge(trace)
            except AssertionError as error:
                place = [
                    frame for frame in traceback.extract_tb(error.__traceback__) if "faults" in frame.filename
                ]
                return Outcome(trace.killed, f"{place[-1].line}\n{error}".strip())
        return Outcome(trace.killed)

    def _judge(self, trace):
        world, scenario = self.world, self.scenario
        assert trace.command_ends(PATIENCE), "The command hangs"
        invariants.assert_sound(world)
        if scenario.is_installed():
            invariants.assert_audit_clean(world)  # as the next command, it also ends what a dead run left
            until(lambda: not world.jobs(), PATIENCE)
        left = trace.survivors(PATIENCE)
        assert not left, f"Processes are left: {left}"
        invariants.assert_kept(world, scenario.written(trace.steps))
        changed = scenario.carry_on(world, trace.steps)
        invariants.assert_landed(world, {**PROJECT, **changed})
        invariants.assert_in_step(world)
        invariants.assert_audit_clean(world)
        invariants.assert_sound(world)
        invariants.assert_no_crash(world, self.printed)
