"""Real runs for tests. The agent is `sh`, so a prompt is a shell script.

run = bench.start("T-1", f"echo half > a.txt; echo started; {PAUSE}")
bench.until_said(run, "started")
bench.release("T-1")
bench.wait_until_done(run)
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from gatekeeper.core.database import get_meta
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.core.view import plain
from gatekeeper.jobs.control import explain_and_wake
from gatekeeper.jobs.run_control import stop_runs
from gatekeeper.review.tickets import create_ticket
from gatekeeper.runs.start import start_run
from gatekeeper.runs.views import RunView
from gatekeeper.store.events import read_events
from gatekeeper.store.jobs import running_jobs
from gatekeeper.store.runs import get_run, list_runs
from gatekeeper.store.tickets import get_ticket

PATIENCE = 120
PAUSE = "while [ ! -e .git/go ]; do sleep 0.05; done; rm .git/go"
STRAY = "(setsid sleep 600 >/dev/null 2>&1 </dev/null &)"  # as a tool's process: orphaned, in its own session


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return result


def pid_of(run):
    assert run.started_at, "it has no process yet"
    return int(run.process.partition("-")[0])


def kill(process, number=signal.SIGKILL):
    """`process` is a token, as the gate stores them."""
    if is_alive(process):
        os.kill(int(process.partition("-")[0]), number)
        until(lambda: not is_alive(process))


def kill_everything(gate):
    """As a reboot does. Under the write lock, so that none of them starts another first."""
    with gate.transaction():
        kill(get_meta(gate.db.conn, "dispatcher") or "0-none")
        for job in running_jobs(gate):
            if job.process != process_token():
                kill(job.process)


class RunBench:
    def __init__(self, world):
        self.world = world
        world.configure(agents__sh__command=["sh"], runner__agent="sh")
        self.gate = world.open()
        self._commands = []

    def close(self):
        for command in self._commands:
            command.kill()
            command.communicate()
        stop_runs(self.gate, list_runs(self.gate))
        self.gate.db.execute("DELETE FROM warm_workers")
        self.gate.db.execute("UPDATE jobs SET state = 'cancelled' WHERE state = 'waiting'")
        until(lambda: not self.processes())
        self.gate.close()

    def ticket(self, title="Do it", **fields):
        return create_ticket(self.gate, title, **fields).name

    def clone(self, name="T-1"):
        return Path(self.gate.layout.clone(get_ticket(self.gate, name).id))

    def start(self, name, prompt=None, **options):
        run = start_run(self.gate, get_ticket(self.gate, name), prompt, **options)
        explain_and_wake(self.gate)
        return self.now(run)

    def run(self, name, prompt=None, **options):
        return self.wait_until_done(self.start(name, prompt, **options))

    def paused(self, name, script=":", **options):
        """A run that has done `script`, and now waits for `release`."""
        run = self.start(name, f"{script}\necho paused\n{PAUSE}", **options)
        self.until_said(run, "paused")
        return self.now(run)

    def release(self, name="T-1"):
        (self.clone(name) / ".git" / "go").touch()

    def now(self, run):
        return get_run(self.gate, getattr(run, "id", run))

    def wait_until_done(self, run):
        until(lambda: self.now(run).follow_up_done)
        return self.now(run)

    def view(self, run):
        return plain(RunView(self.gate, self.now(run)))

    def events(self, run):
        return [event.data for event in read_events(self.gate, run=run.id)]

    def until_said(self, run, words):
        until(lambda: words in self.view(run)["answer"] or self.now(run).outcome)
        assert words in self.view(run)["answer"], self.view(run)

    def until_asked(self, run):
        until(lambda: self.now(run).asks or self.now(run).outcome)
        assert self.now(run).asks, self.view(run)
        return self.now(run).asks[0]

    def command(self, *words, **popen):
        """The real program, from the checkout, with both of its streams in one pipe."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(
            [sys.executable, "-m", "gatekeeper", *words],
            cwd=self.world.checkout,
            text=True,
            **{**streams, **popen},
        )
        self._commands.append(process)
        return process

    def processes(self):
        """The gate's workers, and all that runs in its clones."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                in_clone = process.cwd().startswith(self.gate.layout.clones)
                if process.pid != os.getpid() and (in_clone or self.gate.layout.repo in process.cmdline()):
                    found.append(process)
        return found

    def agent_processes(self):
        names = []
        for process in self.processes():
            with suppress(psutil.Error):
                words = process.cmdline()  # none once it is exiting
                if words and not {"gatekeeper.jobs.worker", "gatekeeper.jobs.dispatcher"} & {*words}:
                    names.append(process.name())
        return names

    def logged(self, run):
        return [entry["event"] for entry in self.world.log() if entry.get("run") == run.name]


def read_until(process, words):
    """Its output up to the line that holds `words`."""
    text = ""
    while words not in text:
        line = process.stdout.readline()
        assert line, f"it ended without saying {words!r}:\n{text}"
        text += line
    return text
