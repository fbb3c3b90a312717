"""The merge queue against landing one at a time, and a tall stack: python -m tests.benchmarks.merge"""

import subprocess
import sys
import time

from tests.benchmarks.scratch import scratch
from tests.support.workflow import approved, attempts
from tests.support.world import World

TICKETS, PARALLEL, CHECK_SECONDS, FAILING = 20, 4, 5, (6, 13)
MOST_CLEAN, MOST_FAILING = 0.35, 0.5
STACKS, MOST_GROWTH = (3, 30), 12


def timed_merge(world, names, landing):
    command = [sys.executable, "-m", "gatekeeper", "--gate", world.gate, "merge", *names]
    started = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.monotonic() - started
    assert int(world.gate_git("rev-list", "--count", "main")) == landing + 1, done.stderr
    world.cli("audit")
    return seconds


def compare(folder, failing, most):
    world = World.create(folder / "scene")
    files = ["broken" if number in failing else "fine" for number in range(TICKETS)]
    names = [approved(world, {f"{file}-{number}": "x"}) for number, file in enumerate(files)]
    world.configure(checks__tests__run=f"sleep {CHECK_SECONDS}; ! ls broken-*")
    seconds, runs = {}, {}
    for parallel in (1, PARALLEL):
        copy = world.copy_to(folder / str(parallel))
        copy.configure(merge__parallel=parallel)
        seconds[parallel] = timed_merge(copy, names, TICKETS - len(failing))
        runs[parallel] = len(attempts(copy))
    ratio = seconds[PARALLEL] / seconds[1]
    print(
        f"{TICKETS} tickets, {len(failing)} failing: {seconds[1]:.1f} s and {runs[1]} check runs one at a time; "
        f"{seconds[PARALLEL]:.1f} s and {runs[PARALLEL]} with {PARALLEL}: {ratio:.2f}x (limit {most}x)",
        flush=True,
    )
    return ratio <= most and bool(failing or runs[PARALLEL] == TICKETS)


def stack(folder):
    seconds = []
    for height in STACKS:
        world = World.create(folder / str(height))
        names = [approved(world, {f"{number}.txt": "x"}, on="HEAD") for number in range(height)]
        seconds.append(timed_merge(world, names[::-1], height))
    growth = seconds[1] / seconds[0]
    print(
        f"stacks of {STACKS[0]} and {STACKS[1]}, top first: {seconds[0]:.1f} s and {seconds[1]:.1f} s: ",
        end="",
    )
    print(f"{growth:.1f}x (limit {MOST_GROWTH}x)", flush=True)
    return growth <= MOST_GROWTH


def main():
    with scratch() as folder:
        met = [
            stack(folder / "stack"),
            compare(folder / "clean", (), MOST_CLEAN),
            compare(folder / "failing", FAILING, MOST_FAILING),
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
