"""The merge queue against landing one at a time, and a tall stack: python -m tests.benchmarks.merge"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.scratch import scratch
from tests.support.workflow import approved, attempts
from tests.support.world import World

TICKETS, PARALLEL, CHECK_SECONDS = 20, 4, 5
LIMITS = {(): 0.35, (6, 13): 0.5}  # by the tickets that fail
STACKS, MOST_GROWTH = (3, 30), 12


def timed_merge(world, names, landing):
    command = [sys.executable, "-m", "gatekeeper", "--gate", world.gate, "merge", *names]
    started = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.monotonic() - started
    assert int(world.gate_git("rev-list", "--count", "main")) == landing + 1, done.stderr
    return seconds


def compare(folder):
    scene = World.create(folder / "scene")
    names = [approved(scene, {f"file-{number}": "x"}) for number in range(TICKETS)]

    def copy(failing, parallel):
        world = scene.copy_to(folder / f"{len(failing)}-{parallel}")
        check = [f"sleep {CHECK_SECONDS}", *(f"test ! -e file-{number}" for number in failing)]
        world.configure(checks__tests__run=" && ".join(check), merge__parallel=parallel)
        return world

    def measure(world, failing):
        return timed_merge(world, names, TICKETS - len(failing)), len(attempts(world))

    with ThreadPoolExecutor() as pool:  # both mostly sleep, so they need not wait for each other
        singly = list(pool.map(measure, [copy(failing, 1) for failing in LIMITS], LIMITS))
    met = True
    for (failing, most), (slow, slow_runs) in zip(LIMITS.items(), singly, strict=True):
        seconds, runs = measure(copy(failing, PARALLEL), failing)
        print(
            f"{TICKETS} tickets, {len(failing)} failing: {slow:.1f} s and {slow_runs} check runs one at a time; "
            f"{seconds:.1f} s and {runs} with {PARALLEL}: {seconds / slow:.2f}x (limit {most}x)",
            flush=True,
        )
        met &= seconds / slow <= most and bool(failing or runs == TICKETS)
    return met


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
        met = [compare(folder / "queue"), stack(folder / "stack")]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
