"""What 1,000 waiting jobs cost, and how soon a freed place is filled: python -m tests.benchmarks.queue"""

import statistics
import sys
import time
from contextlib import closing
from datetime import datetime

from gatekeeper.jobs.control import explain_and_wake
from gatekeeper.runs.start import start_run
from gatekeeper.store.tickets import get_ticket
from tests.benchmarks.scratch import scratch
from tests.support.runs import RunBench, until
from tests.support.world import World

JOBS, IDLE_SECONDS, HANDOVERS = 1000, 30, 15
MOST_MEGABYTES, MOST_CPU, MOST_SECONDS = 60, 0.01, 0.2


def add_runs(bench, number, **ticket):
    with bench.gate.transaction():
        for _ in range(number):
            start_run(bench.gate, get_ticket(bench.gate, bench.ticket(**ticket)), "echo done")
    explain_and_wake(bench.gate)


def main():
    with scratch() as folder, closing(RunBench(World.create(folder / "world"))) as bench:
        bench.world.configure(runner__parallel=1)
        add_runs(bench, JOBS, after=[bench.ticket()])
        time.sleep(3)
        (dispatcher,) = bench.processes()
        before = sum(dispatcher.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        cpu = (sum(dispatcher.cpu_times()[:2]) - before) / IDLE_SECONDS
        megabytes = dispatcher.memory_info().rss / 1e6

        add_runs(bench, HANDOVERS + 1)
        until(lambda: bench.now(JOBS + HANDOVERS + 1).follow_up_done)
        log = [entry for entry in bench.world.log() if entry["event"] in ("job.started", "job.ended")]
        moments = [datetime.fromisoformat(entry["time"]).timestamp() for entry in log]
        gaps = [start - end for end, start in zip(moments[1::2], moments[2::2], strict=False)]
    print(f"{JOBS:,} waiting jobs: 1 process, {megabytes:.0f} MB (limit {MOST_MEGABYTES}), ", end="")
    print(f"{cpu:.2%} of a core (limit {MOST_CPU:.0%})")
    print(f"a freed place is filled in {statistics.median(gaps) * 1000:.0f} ms, ", end="")
    print(f"at worst {max(gaps) * 1000:.0f} ms (limit {MOST_SECONDS * 1000:.0f})")
    return int(megabytes > MOST_MEGABYTES or cpu > MOST_CPU or statistics.median(gaps) > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
