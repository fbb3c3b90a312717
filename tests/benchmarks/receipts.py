"""`verify` of 10,000 signed landings, in a clone with no gate: python -m tests.benchmarks.receipts"""

import contextlib
import json
import statistics
import sys
import time

from gatekeeper.policy.names import RECEIPTS
from tests.benchmarks.big_gate import fill
from tests.benchmarks.clone import timed
from tests.benchmarks.scratch import scratch
from tests.support.world import World

LANDINGS = 10_000
ROUNDS = 3
LIMIT = 5.0  # seconds


def signed_gate(folder):
    """One real landing, by an agent and with two checks. The others are given its evidence."""
    world = World.create(folder)
    world.configure(receipts__sign=True, checks__tests__run="true", checks__lint__run="true")
    world.configure(agents__shell__command=["sh"], runner__agent="shell")
    world.cli("ticket", "new", "First")
    world.cli("run-agent", "T-1", "echo one > one.txt")
    world.approve("T-1", "--merge")
    fill(world, LANDINGS - 1, 0)
    with world.open() as gate:
        gate.db.execute(
            "INSERT INTO landing_grounds SELECT id, (SELECT grounds FROM landing_grounds) FROM landings"
            " WHERE ticket > 1"
        )
    return world


def main():
    with scratch() as folder:
        world, clone, key = signed_gate(folder / "world"), folder / "clone", folder / "gate.pem"
        start = time.perf_counter()
        key.write_text(world.cli("key").out)
        print(f"signing {LANDINGS:,} landings at once  {time.perf_counter() - start:5.1f} s")
        world.git("clone", "-q", "--no-local", str(world.gate), str(clone))
        world.git("fetch", "-q", "origin", f"{RECEIPTS}:{RECEIPTS}", cwd=clone)
        world.git("remote", "remove", "origin", cwd=clone)
        result = json.loads(world.cli("verify", "--key", key, "--json", cwd=clone).out)
        assert result["receipts"]["landing"] == LANDINGS, result
        with contextlib.chdir(clone):
            times = [timed(sys.executable, "-m", "gatekeeper", "verify", "--key", key) for _ in range(ROUNDS)]
    print(f"verifying them                   {statistics.median(times):5.1f} s  (limit: {LIMIT:g} s)")
    return int(statistics.median(times) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
