"""What a run costs beyond its agent: python -m tests.benchmarks.runner [speed] [memory]

speed: a three-step tool turn through `run-agent` on a new ticket, against `opencode run` in a new clone.
       The agent has the gate's tools, and an open or a listed network.
memory: on a listed network, the peak size of our processes, and their CPU time,
        as a turn grows to 100,000 deltas and 50 MB of tool output.
"""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from gatekeeper.store.runs import list_runs
from tests.benchmarks.scratch import scratch
from tests.support.model import ScriptedModel, bash, calls, says, write
from tests.support.opencode import opencode_env, use_opencode
from tests.support.runs import pid_of
from tests.support.world import World

REPEATS = 7
MOST_RATIO = 1.3
MOST_MEGABYTES = 100
SIZES = ((25_000, 12), (50_000, 25), (100_000, 50))  # deltas, and megabytes of tool output
CALL_BYTES = 1_000_000


def timed(command, cwd, env=None):
    began = time.perf_counter()
    env = {**os.environ, "PWD": str(cwd), **(env or {})}
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - began


def speed(world, model):
    model.script("Greet", calls(write("hello.txt", "hi\n")), calls(bash("cat hello.txt")), says("Done."))
    times = {"opencode run": [], "open": [], "listed": []}
    for repeat in range(REPEATS + 1):
        plain = world.root / f"plain-{repeat}"
        world.git("clone", "-q", str(world.gate), str(plain))
        command = ["opencode", "run", "--title", "Greet", "Greet"]
        times["opencode run"].append(timed(command, plain, opencode_env(model)))
        for network in ("open", "listed"):
            world.configure(sandbox__network=network)
            ticket = world.json("ticket", "new", "Greet")["id"]
            times[network].append(timed(["gatekeeper", "run-agent", ticket], world.checkout))
            assert "gatekeeper_" in model.requests[-1].text, "the agent was not given the gate's tools"
            made = world.show("hello.txt", f"refs/gatekeeper/tickets/{ticket}/1")
            assert (plain / "hello.txt").read_text() == made + "\n"
    ratios = []
    for name, (_, *seconds) in times.items():  # the first warms caches
        median = statistics.median(seconds)
        ratios.append(median / statistics.median(times["opencode run"][1:]))
        print(
            f"{name:13} median {median:.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}: {ratios[-1]:.2f}x"
        )
    print(f"(at most {MOST_RATIO}x)")
    return max(ratios) <= MOST_RATIO


def memory(world, model):
    """OpenCode shortens tool output before we see it, so a `command` agent also sends it all straight to us."""
    world.configure(agents__sh__command=["sh"], sandbox__network="listed")
    print("agent     deltas  output MB  worker MB  terminal MB  worker CPU s  wall s  stored MB")
    largest = 0
    for deltas, megabytes in SIZES:
        prints = [calls(bash(f"yes line {n} | head -c {CALL_BYTES}")) for n in range(megabytes)]
        model.script("Flood", *prints, says(*(f"word{n} " for n in range(deltas))))
        script = (
            f"yes line | head -c {megabytes * CALL_BYTES}; for n in $(seq {deltas}); do printf 'word '; done"
        )
        for agent, prompt in (("opencode", "Flood"), ("sh", script)):
            ticket = world.json("ticket", "new", "Flood")["id"]
            began = time.perf_counter()
            worker, terminal, stored = watched_run(world, ticket, prompt, "--agent", agent)
            sizes = f"{agent:8}  {deltas:6}  {megabytes:9}  {worker[0]:9.0f}  {terminal[0]:11.0f}"
            print(f"{sizes}  {worker[1]:12.1f}  {time.perf_counter() - began:6.1f}  {stored:9.1f}")
            largest = max(largest, worker[0], terminal[0])
    return largest < MOST_MEGABYTES


def watched_run(world, ticket, *words):
    """The usage of the worker and of the command that shows the run, and the megabytes of stored events."""
    command = subprocess.Popen(
        ["gatekeeper", "run-agent", ticket, *words], cwd=world.checkout, stdout=subprocess.DEVNULL
    )
    usages = {}
    with world.open() as gate:
        while command.poll() is None:
            workers = [pid_of(run) for run in list_runs(gate, ticket=int(ticket[2:])) if run.started_at]
            for pid in (command.pid, *workers):
                with suppress(psutil.Error, OSError, IndexError):  # it has just ended
                    usages[pid] = usage(pid)
            time.sleep(0.05)
        assert command.returncode == 0
        run = list_runs(gate)[-1]
        (stored,) = gate.db.execute(
            "SELECT total(length(data)) FROM events WHERE run = ?", [run.id]
        ).fetchone()
    return usages[pid_of(run)], usages[command.pid], stored / 1e6


def usage(pid):
    """The kernel's own high-water mark in megabytes, which no sampling can miss, and CPU seconds."""
    peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    return int(peak) * 1024 / 1e6, sum(psutil.Process(pid).cpu_times()[:2])


def main():
    benchmarks = {"speed": speed, "memory": memory}
    with scratch() as folder, ScriptedModel() as model:
        home = Path.home()
        # An installed package has its bytecode, so no start should pay for compiling it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        world = World.create(Path(folder, "world"))
        use_opencode(world.config_file, home, model)
        met = [benchmarks[name](world, model) for name in sys.argv[1:] or benchmarks]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
