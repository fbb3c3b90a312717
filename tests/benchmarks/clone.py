"""`ticket new` against `git clone --no-hardlinks` on 20,000 files: python -m tests.benchmarks.clone"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from gatekeeper.clones.workspace import prepare_clone, snapshot
from gatekeeper.store.tickets import get_ticket
from tests.benchmarks.scratch import scratch
from tests.support.world import World

FILES = 20_000
ROUNDS = 5
LIMIT = 1.5


def generated_files(count):
    """About 3.5 KB each, and half as much packed."""
    chance = random.Random(1)
    return {f"src/part{n // 100}/file{n}.txt": chance.randbytes(1700).hex("\n", 40) for n in range(count)}


def seconds(function, *args, **options):
    """Elapsed and processor time. The second leaves out what runs inside a sandbox."""
    start, used = time.perf_counter(), sum(os.times()[:4])
    function(*args, **options)
    return time.perf_counter() - start, sum(os.times()[:4]) - used


def report(name, *samples):
    """Prints the medians, and returns that of the elapsed time."""
    elapsed, processor = map(statistics.median, zip(*samples, strict=True))
    print(f"{name:28} {elapsed:6.2f} s elapsed {processor:6.2f} s of processor", flush=True)
    return elapsed


def measured(*argv):
    return seconds(subprocess.run, list(map(str, argv)), check=True, capture_output=True)


def timed(*argv):
    return measured(*argv)[0]


def main():
    with scratch() as folder:
        world, plain = World.create(folder / "world", generated_files(FILES)), Path(folder, "plain")
        commands = {
            "git clone --no-hardlinks": ("git", "clone", "-q", "--no-hardlinks", world.gate, plain),
            "gatekeeper ticket new": (
                sys.executable,
                "-m",
                "gatekeeper",
                "--gate",
                world.gate,
                "ticket",
                "new",
                "A",
            ),
        }
        times = {name: [] for name in commands}
        for number in range(ROUNDS):
            for name in sorted(commands, reverse=bool(number % 2)):
                times[name].append(measured(*commands[name]))
            shutil.rmtree(plain)
        baseline, ours = (report(name, *samples) for name, samples in times.items())
        with world.open() as gate:
            ticket = get_ticket(gate, 1)
            report("preparing for a run", seconds(prepare_clone, gate, ticket))
            world.write({"new.txt": "x"}, gate.layout.clone(1))
            report("a snapshot", seconds(snapshot, gate, ticket, "refs/gatekeeper/runs/R-1", "Work"))
    print(f"ticket new takes {ours / baseline:.2f}x the plain clone; the target is at most {LIMIT}x")
    return int(ours / baseline > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
