"""`status` and `review` against a Python that only imports click: python -m tests.benchmarks.commands"""

import statistics
import sys
from pathlib import Path

from tests.benchmarks.clone import timed
from tests.benchmarks.scratch import scratch
from tests.support.world import World

TICKETS, ROUNDS = 5, 21
LIMITS = {"status": 3.5, "review": 5.5}


def small_gate(folder):
    world = World.create(folder)
    world.configure(checks__tests__run="true")
    for number in range(TICKETS):
        code = "".join(f"def step_{line}():\n    return {line}\n\n\n" for line in range(25))
        ticket = world.json("ticket", "new", f"Part {number}")
        world.write({f"part_{number}.py": code}, cwd=ticket["clone"])
        world.cli("submit", ticket["id"])
        world.cli("check", ticket["id"])
    return world


def main():
    with scratch() as folder:
        gatekeeper = [sys.executable, "-m", "gatekeeper", "--gate", small_gate(Path(folder)).gate]
        commands = {
            "import click": [sys.executable, "-c", "import click"],
            "status": [*gatekeeper, "status"],
            "review": [*gatekeeper, "review", "T-1"],
        }
        times = {name: [] for name in commands}
        for _ in range(ROUNDS):
            for name, command in commands.items():
                times[name].append(timed(*command))
    medians = {name: statistics.median(each) for name, each in times.items()}
    ratios = {name: median / medians["import click"] for name, median in medians.items()}
    for name, median in medians.items():
        limit = f"  limit: {LIMITS[name]}x" if name in LIMITS else ""
        print(f"{name:13} {median * 1000:5.0f} ms  {ratios[name]:.2f}x{limit}")
    return int(any(ratios[name] > limit for name, limit in LIMITS.items()))


if __name__ == "__main__":
    sys.exit(main())
