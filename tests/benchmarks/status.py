"""`status` with 10,000 tickets and a million events, against a new gate: python -m tests.benchmarks.status"""

import statistics
import sys
from pathlib import Path

from tests.benchmarks.big_gate import fill
from tests.benchmarks.clone import timed
from tests.benchmarks.scratch import scratch
from tests.support.world import World

TICKETS, EVENTS = 10_000, 1_000_000
ROUNDS = 11
LIMIT = 1.5


def add_runs(world):
    """One finished run for each ticket, with an equal share of the events."""
    with world.open() as gate, gate.transaction():
        gate.db.execute(
            "INSERT INTO sessions (id, ticket, role, agent, pinned, created_at)"
            " SELECT id, id, 'work', 'opencode', 0, created_at FROM tickets"
        )
        gate.db.execute(
            "INSERT INTO runs (id, ticket, session, root, actor, agent, process, outcome, rested, cost_usd,"
            " created_at, active_at) SELECT id, id, id, id, 'dev', 'opencode', '0', 'succeeded', 1, 0.25,"
            " created_at, created_at FROM tickets"
        )
        runs = (1 + number * TICKETS // EVENTS for number in range(EVENTS))
        text = '{"type": "text", "text": "a few words of a reply"}'
        insert = "INSERT INTO events (session, run, data) VALUES (?1, ?1, ?2)"
        gate.db.conn.executemany(insert, ((run, text) for run in runs))


def main():
    with scratch() as folder:
        worlds = {"a new gate": World.create(Path(folder, "new"))}
        for still_open in (20, 200):
            world = worlds[f"{still_open} of {TICKETS:,} open"] = World.create(Path(folder, str(still_open)))
            fill(world, TICKETS - still_open, still_open)
            add_runs(world)
        times = {name: [] for name in worlds}
        for world in worlds.values():
            world.configure(checks__tests__run="true")
        for _ in range(ROUNDS):
            for name, world in worlds.items():
                times[name].append(timed(sys.executable, "-m", "gatekeeper", "--gate", world.gate, "status"))
    medians = {name: statistics.median(each) for name, each in times.items()}
    for name, median in medians.items():
        print(f"status, {name:22} {median * 1000:6.0f} ms  {median / medians['a new gate']:.2f}x")
    print(f"limit: {LIMIT}x")
    return int(max(medians.values()) > LIMIT * medians["a new gate"])


if __name__ == "__main__":
    sys.exit(main())
