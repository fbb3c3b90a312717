"""`verify` of 10,000 signed landings, in a clone with no gate: python -m tests.benchmarks.receipts"""

import contextlib
import json
import sys

from gatekeeper.policy.names import RECEIPTS
from tests.benchmarks.big_gate import fill
from tests.benchmarks.clone import measured, report, seconds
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
        report(f"signing {LANDINGS:,} at once", seconds(lambda: key.write_text(world.cli("key").out)))
        world.git("clone", "-q", "--no-local", str(world.gate), str(clone))
        world.git("fetch", "-q", "origin", f"{RECEIPTS}:{RECEIPTS}", cwd=clone)
        world.git("remote", "remove", "origin", cwd=clone)
        result = json.loads(world.cli("verify", "--key", key, "--json", cwd=clone).out)
        assert result["receipts"]["landing"] == LANDINGS, result
        with contextlib.chdir(clone):
            times = [
                measured(sys.executable, "-m", "gatekeeper", "verify", "--key", key) for _ in range(ROUNDS)
            ]
    return int(report(f"verifying them (limit: {LIMIT:g} s)", *times) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
