"""`ticket new` against `git clone --no-hardlinks` on 20,000 files: python -m tests.benchmarks.clone"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gatekeeper.review.workspace import prepare_clone, snapshot
from gatekeeper.store.tickets import get_ticket
from tests.support.world import World

FILES = 20_000
ROUNDS = 5
LIMIT = 1.5


def generated_files(count):
    """About 3.5 KB each, and half as much packed."""
    chance = random.Random(1)
    return {f"src/part{n // 100}/file{n}.txt": chance.randbytes(1700).hex("\n", 40) for n in range(count)}


def seconds(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def timed(*argv):
    return seconds(subprocess.run, list(map(str, argv)), check=True, capture_output=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        world, plain = World.create(folder, generated_files(FILES)), Path(folder, "plain")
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
                times[name].append(timed(*commands[name]))
            shutil.rmtree(plain)
        baseline, ours = (statistics.median(each) for each in times.values())
        for name, each in times.items():
            print(f"{name:28} {statistics.median(each):6.2f} s")
        with world.open() as gate:
            ticket = get_ticket(gate, 1)
            print(f"{'preparing for a run':28} {seconds(prepare_clone, gate, ticket):6.2f} s")
            world.write({"new.txt": "x"}, gate.layout.clone(1))
            print(
                f"{'a snapshot':28} {seconds(snapshot, gate, ticket, 'refs/gatekeeper/runs/R-1', 'A'):6.2f} s"
            )
    print(f"ticket new takes {ours / baseline:.2f}x the plain clone; the target is at most {LIMIT}x")
    return int(ours / baseline > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
