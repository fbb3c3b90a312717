"""A real Temporal server, and real workers that share neither a network nor a folder with their gate.

    with Temporal(folder) as temporal, ServeCommand(world) as server, Fleet(server, temporal, folder) as fleet:
        worker = fleet.add("w1")
        worker.wire.cut()

Each worker has a network namespace with only loopback. Its ports there are wired to those of this process.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from gatekeeper.sandbox.ports import join
from tests.support.programs import require
from tests.support.runs import RunBench, until

TOOLS = Path(__file__).resolve().parents[2] / ".tools" / "conda" / "bin"
# Runs first in the namespaces: hands out listening sockets, then becomes the worker.
_LAUNCHER = """
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as out:
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[2].split()]
    socket.send_fds(out, [b"."], [each.fileno() for each in listeners])
os.execv(sys.executable, [sys.executable, "-m", "gatekeeper", *sys.argv[3:]])
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Temporal:
    def __init__(self, folder):
        self.program = str(TOOLS / "temporal") if (TOOLS / "temporal").exists() else require("temporal")
        self.folder, self.port = Path(folder), free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, database="temporal.db"):
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port), "-f", self.folder / database]
        printed = self.folder / "temporal.txt"
        with printed.open("w") as output:
            self.process = subprocess.Popen(
                [self.program, "server", "start-dev", *options], stdout=output, stderr=subprocess.STDOUT
            )
        until(lambda: "Server:" in printed.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, printed.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stored(self):
        """All that it has written down."""
        return b"".join(file.read_bytes() for file in self.folder.glob("temporal.db*"))


class Wire:
    """Carries a worker's outgoing connections. Nothing can connect to the worker."""

    def __init__(self, listeners):
        self._listeners, self._open, self.is_cut = listeners, set(), False
        for listener in listeners:
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def cut(self):
        self.is_cut = True
        for each in list(self._open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = False

    def close(self):
        self.cut()
        while self._listeners:
            listener = self._listeners.pop()
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(listener.accept()[0],), daemon=True).start()

    def _carry(self, near):
        with near, suppress(OSError), socket.create_connection(near.getsockname()) as far:
            self._open |= {near, far}
            for each in (near, far):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not self.is_cut:
                join(near, far)
            self._open -= {near, far}


class Worker:
    def __init__(self, fleet, name, slots):
        self.fleet, self.name, self.slots = fleet, name, slots
        self.token = fleet.server.token(name, "worker")
        self.folder = fleet.folder / name / "work"
        self.home = fleet.folder / name / "home"
        self.home.mkdir(parents=True)
        self._printed = fleet.folder / name / "printed.txt"

    def start(self, wait=True):
        fleet, (ours, theirs) = self.fleet, socket.socketpair()
        ports = [fleet.server.port, fleet.temporal.port, *fleet.ports]
        isolate = '"$1" link set lo up && "$2" -t tmpfs none "$3" && shift 3 && exec "$@"'
        command = [require("unshare"), "--map-root-user", "--net", "--mount", "sh", "-c", isolate, "sh"]
        command += [require("ip"), require("mount"), fleet.server.world.root]
        command += [sys.executable, "-c", _LAUNCHER, theirs.fileno(), " ".join(map(str, ports))]
        command += ["worker", "--url", fleet.server.url, "--temporal", fleet.temporal.address]
        command += ["--dir", self.folder, "--slots", self.slots]
        env = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")}
        with ours, self._printed.open("w") as output:
            with theirs:
                self.process = subprocess.Popen(
                    list(map(str, command)),
                    env={**env, "HOME": str(self.home), "GATEKEEPER_TOKEN": self.token},
                    cwd=self.home,
                    pass_fds=[theirs.fileno()],
                    stdout=output,
                    stderr=subprocess.STDOUT,
                )
            self.wire = Wire([socket.socket(fileno=each) for each in socket.recv_fds(ours, 1, len(ports))[1]])
        return self.until_printed("takes jobs") if wait else self

    @property
    def printed(self):
        return self._printed.read_text()

    def until_printed(self, words):
        until(lambda: words in self.printed or self.process.poll() is not None)
        assert words in self.printed, self.printed
        return self

    def sandboxed(self):
        """All that runs in its clones and check directories."""
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [process] if process.name() in ("sh", "sleep") else []
        return found

    def release(self, name):
        (self.folder / "mirror.clones" / name / ".git" / "go").touch()

    def end(self, number=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.send_signal(number)
        status = self.process.wait()
        self.wire.close()
        return status


class ServedBench(RunBench):
    def processes(self):
        """Without `serve`, which outlives the runs."""
        found = []
        for process in super().processes():
            with suppress(psutil.Error):
                found += [] if "serve" in process.cmdline() else [process]
        return found


class Fleet(dict):
    """`ports` are other servers of the test that workers may reach, such as a scripted model."""

    def __init__(self, server, temporal, folder, ports=()):
        self.server, self.temporal, self.folder, self.ports = server, temporal, Path(folder), ports
        server.world.configure(workers__temporal=temporal.address)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.values():
            worker.end(signal.SIGKILL)

    def add(self, *names, slots=1):
        for name in names:
            self[name] = Worker(self, name, slots).start(wait=False)
        return [self[name].until_printed("takes jobs") for name in names]
