"""What the gate adds to a check in a warm directory: python -m tests.benchmarks.checks

Set-up leaves 20,000 files, as a Node project's does. Each round checks a new tree with the whole command,
Python's start included, and the check's own time is taken off.
"""

import sys

from tests.benchmarks.clone import generated_files, measured, report
from tests.benchmarks.scratch import scratch
from tests.support.world import World

TRACKED_FILES = 2000
ROUNDS = 7
LIMIT_SECONDS = 1
SETUP = "for n in $(seq 200); do mkdir -p node_modules/$n; (cd node_modules/$n; seq 100 | xargs touch); done"
CHECK = "test -e node_modules/200/100"


def main():
    with scratch() as folder:
        world = World.create(folder / "world", generated_files(TRACKED_FILES))
        world.configure(runner__setup=SETUP, checks__tests__run=CHECK)
        command, times = (sys.executable, "-m", "gatekeeper", "--gate", world.gate, "check"), []
        for number in range(ROUNDS + 1):
            times.append(measured(*command, world.ticket({"change.txt": str(number)})))
    report("cold, with set-up", times[0])
    alone = report("a shell alone", *(measured("sh", "-c", "test -e /") for _ in range(ROUNDS)))
    added = report("warm", *times[1:]) - alone
    print(f"a warm check adds {added:.2f} s; the target is at most {LIMIT_SECONDS} s")
    return int(added > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
