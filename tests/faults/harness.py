"""Sends kill -9 at random steps to one process, or to all of them at once, and checks what is left. Linux only.

    python -m tests.faults.harness --rounds 200 --seed 1
    python -m tests.faults.harness --seed 1 --replay 17     one round again; its files are kept
    python -m tests.faults.harness --only merge --at .lock  only that scenario, and steps that hold this text

A step is a program's start or exit, or the moment before it changes a file or writes to a pipe.
"""

import argparse
import random
import sys
import tempfile
import textwrap
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from gatekeeper.sandbox.untrusted import remove_tree
from tests.conftest import isolate
from tests.faults.bench import Bench
from tests.faults.scenarios import SCENARIOS
from tests.faults.steps import HOOKS
from tests.faults.tracer import VICTIMS, Kill


def choose_kill(steps, seed):
    """Each step draws its own lot, so a step that comes and goes does not change the choice among the rest."""
    step = min(steps, key=lambda step: random.Random(f"{seed} {step}").expovariate(_weight(step)))
    dice = random.Random(seed)
    victim = dice.choices(VICTIMS, weights=(4, 1, 1, 4))[0]
    return Kill(step, 1 + int(dice.random() * steps[step]), victim)


def _weight(step):
    """Some programs have few steps that matter much, and others many that are alike."""
    if step.role in ("update", "post-receive", "agent", "check.sh", "setup.sh"):
        return 12
    only_reads = step.role.startswith("git ") and (not step.file or step.file.startswith("pipe:"))
    if only_reads or step.role == "git clone" or step.file.endswith("-shm"):
        return 0.5
    return 5 if step.role in HOOKS or ".lock" in step.file or step.file.endswith("-wal") else 2


class Harness:
    def __init__(self, folder, seed, names=tuple(SCENARIOS), at=""):
        self.folder, self.seed, self.names, self.at = folder, seed, names, at
        self._benches = {}

    def play(self, number):
        """Returns the round's scenario, its kill and its outcome. Every third pass has no sandbox."""
        turn, position = divmod(number - 1, len(self.names))
        name, sandbox = self.names[position], "off" if turn % 3 == 2 else "auto"
        title = name + "-unconfined" * (sandbox == "off")
        if title not in self._benches:
            self._benches[title] = Bench(self.folder / title, name, sandbox)
        bench = self._benches[title]
        steps = {step: count for step, count in bench.steps.items() if self.at in str(step)}
        if not steps:
            raise SystemExit(f"No step of {name} holds {self.at!r}.")
        kill = choose_kill(steps, f"{self.seed} {number}")
        return title, kill, bench.play(kill)


def run(harness, numbers):
    failed, landed, victims = [], 0, Counter()
    for number in numbers:
        title, kill, outcome = harness.play(number)
        verdict = "FAILED" if outcome.failure else "ok" if outcome.killed else "missed"
        print(f"{number:4} {verdict:6} {title}: {kill}", flush=True)
        if outcome.failure:
            failed.append(number)
            print(textwrap.indent(outcome.failure, " " * 12), flush=True)
        landed += bool(outcome.killed)
        victims.update(set(outcome.killed))
    print("Killed:", ", ".join(f"{role} {count}" for role, count in victims.most_common()))
    print(f"{len(numbers)} rounds, {landed} kills landed mid-operation, {len(failed)} failed.")
    if failed:
        print(f"To see one again, give the same options and: --replay {failed[0]}")
    return not failed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replay", type=int, nargs="+", metavar="ROUND")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), metavar="SCENARIO")
    parser.add_argument("--at", default="", metavar="TEXT")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="gatekeeper-faults-"))
    (folder / "home").mkdir()
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        if options.replay:
            print(f"The files are in {folder}")
        else:
            stack.callback(remove_tree, folder)
        isolate(patch, folder / "home")
        harness = Harness(folder, options.seed, options.only, options.at)
        passed = run(harness, options.replay or range(1, options.rounds + 1))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
