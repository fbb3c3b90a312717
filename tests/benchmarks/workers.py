"""Real workers behind a real Temporal server: python -m tests.benchmarks.workers [scaling] [sending] [words]"""

import statistics
import sys
import time
from contextlib import closing, contextmanager

import psutil

from gatekeeper.checks.run import run_checks
from tests.benchmarks.merge import timed_merge
from tests.benchmarks.scratch import scratch
from tests.support.runs import PAUSE, pid_of, until
from tests.support.workbench import ServeCommand, chromium
from tests.support.workers import Fleet, ServedBench, Temporal
from tests.support.workflow import approved
from tests.support.world import World

TICKETS, CHECK_SECONDS, MOST_RATIO = 40, 3, 0.35
ROUNDS, MOST_ADDED = 7, 1.0
WORDS, MOST_DELAY = 100, 0.3
# Each word is the time at which the agent wrote it.
_NOTE_WORDS = """() => {
  window.delays = {};
  new MutationObserver(() => {
    for (const [, at] of document.body.textContent.matchAll(/w(\\d{13})/g)) delays[at] ??= Date.now() - at;
  }).observe(document.body, {childList: true, subtree: true, characterData: true});
}"""


@contextmanager
def fleet_of(world, temporal, size):
    with ServeCommand(world) as server, Fleet(server, temporal, f"{world.root}-machines") as fleet:
        fleet.add(*(f"w{number}" for number in range(size)))
        yield fleet


def cpu(pid):
    """Milliseconds, with those of the children that have ended."""
    return 1000 * sum(psutil.Process(pid).cpu_times()[:4])


def scaling(folder, temporal):
    scene = World.create(folder / "scene")
    names = [approved(scene, {f"file-{number}": "x"}) for number in range(TICKETS)]
    seconds = {}
    for size in (1, 4):
        world = scene.copy_to(folder / str(size))
        world.configure(checks__tests__run=f"sleep {CHECK_SECONDS}", merge__parallel=8)
        with fleet_of(world, temporal, size):
            seconds[size] = timed_merge(world, names, TICKETS)
    ratio = seconds[4] / seconds[1]
    print(f"{TICKETS} tickets: {seconds[1]:.0f} s on one worker, {seconds[4]:.0f} s on four: ", end="")
    print(f"{ratio:.2f}x (limit {MOST_RATIO}x)", flush=True)
    return ratio <= MOST_RATIO


def sending(folder, temporal):
    world, met = World.create(folder / "sending"), True
    with fleet_of(world, temporal, 1) as fleet, closing(ServedBench(world)) as bench:
        gate, serve = bench.gate, fleet.server.process.pid
        tickets = {remote: bench.ticket() for remote in (False, True)}

        def check(_):
            assert run_checks(gate, None, gate.tip("main"), again=True)[0].passed

        def run(remote):
            assert bench.run(tickets[remote], "date +%N > now.txt; echo done").revision

        for kind, job in (("run", run), ("check", check)):
            if job is check:
                world.configure(checks__tests__run="true")
            seconds, spent = {False: [], True: []}, []
            for remote in [False, True] * (ROUNDS + 1):
                world.configure(workers__jobs=[kind] * remote)
                began, before = time.monotonic(), cpu(serve)
                job(remote)
                seconds[remote].append(time.monotonic() - began)
                spent += [cpu(serve) - before] * remote
            here, there = (statistics.median(seconds[remote][1:]) for remote in (False, True))
            print(
                f"a {kind}: {here:.2f} s here, {there:.2f} s on a warm worker: {there - here:.2f} s more ",
                end="",
            )
            print(f"(limit {MOST_ADDED} s); {statistics.median(spent[1:]):.0f} ms of serve's CPU", flush=True)
            met &= there - here <= MOST_ADDED
    return met


def words(folder, temporal):
    world = World.create(folder / "words")
    with fleet_of(world, temporal, 1) as fleet, closing(ServedBench(world)) as bench, chromium() as browser:
        talk = f"for i in $(seq {WORDS}); do echo w$(date +%s%3N); sleep 0.1; done"
        run = bench.paused(
            name := bench.ticket(), f"echo paused; {PAUSE}; {talk}; echo over; {PAUSE}; {talk}"
        )
        pids = {"serve": fleet.server.process.pid, "the run's process": pid_of(run)}

        def spent_during(work):
            before, began = {who: cpu(pid) for who, pid in pids.items()}, time.monotonic()
            work()
            return {who: cpu(pid) - before[who] for who, pid in pids.items()}, time.monotonic() - began

        def talk_unwatched():
            fleet["w0"].release(name)
            time.sleep(WORDS / 10)
            bench.until_said(run, "over")

        (idle, waited), (busy, talked) = spent_during(lambda: time.sleep(10)), spent_during(talk_unwatched)
        for who in pids:
            each = (busy[who] - idle[who] * talked / waited) / WORDS
            print(
                f"CPU of {who}: {idle[who] / waited:.0f} ms a second while idle, {each:.1f} ms for an event"
            )
        memory = psutil.Process(pid_of(run)).memory_full_info()
        print(f"the run's process holds {memory.uss / 1e6:.0f} MB of its own; ", end="")
        print(f"the worker {psutil.Process(fleet['w0'].process.pid).memory_info().rss / 1e6:.0f} MB")

        page = fleet.server.page(browser, at=f"/tickets/{name}")
        page.get_by_text("over").first.wait_for()
        page.evaluate(_NOTE_WORDS)
        start = time.time() * 1000
        fleet["w0"].release(name)

        def delays():
            return [ms for at, ms in page.evaluate("delays").items() if int(at) >= start]

        time.sleep(WORDS / 10)
        until(lambda: len(delays()) == WORDS)
        median, p95 = statistics.median(delays()), statistics.quantiles(delays(), n=20)[-1]
        page.context.close()
        fleet.server._opened.clear()
    print(f"a word reaches Chromium in {median:.0f} ms; p95 {p95:.0f} ms (limit {MOST_DELAY * 1000:.0f} ms)")
    return p95 <= MOST_DELAY * 1000


def main():
    parts = {each.__name__: each for each in (sending, words, scaling)}
    with scratch() as folder, Temporal(folder) as temporal:
        met = [parts[name](folder, temporal) for name in sys.argv[1:] or parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
