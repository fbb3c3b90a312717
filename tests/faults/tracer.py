"""Runs a command under ptrace, and sends SIGKILL at a chosen step.

The process at that step is stopped when the kill is sent, so it lands there however busy the machine is. Only
traced processes are signalled: the command and its descendants, whose PIDs stay ours until we collect them.
"""

import ctypes
import os
import signal
import struct
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.faults import launcher
from tests.faults.steps import Step, file_name, role_of

VICTIMS = ("itself", "parent", "command", "tree")
_CONTINUE, _SET_OPTIONS, _GET_CALL = 7, 0x4200, 0x420E
_FOLLOW_FORKS_EXECS_AND_FILTER, _DIE_WITH_TRACER = 0x9E, 0x100000
_EXEC, _FILTER = 4, 7
_ALL_OF_THIS_THREAD = 0x40000000 | 0x20000000
_GONE = (FileNotFoundError, ProcessLookupError)


@dataclass(frozen=True)
class Kill:
    step: Step
    occurrence: int  # from 1
    victim: str  # one of VICTIMS, as seen from the process at that step

    def __str__(self):
        return f"kill {self.victim} at [{self.step}] #{self.occurrence}"


@dataclass
class _Process:
    pid: int
    role: str
    parent: "_Process | None"


class Trace:
    """Leaving its `with` block ends whatever is still running."""

    def __init__(self, argv, cwd, root, output, kill=None):
        self.steps = []
        self.killed = []  # the roles of the processes that were sent the signal
        self.status = None
        self._root, self._kill, self._calls = str(root), kill, launcher.watched_calls()
        self._seen = Counter()
        self._tasks = {}  # every living thread, with its process
        self._guard = threading.RLock()
        self._ending = False
        self._command_ended = threading.Event()
        self._thread = threading.Thread(target=self._serve, args=(argv, cwd, output), daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._kill_all()
        self._thread.join()

    def command_ends(self, seconds):
        return self._command_ended.wait(seconds)

    def survivors(self, seconds):
        """The roles of the processes that are still running after that long."""
        self._thread.join(seconds)
        with self._guard:
            return sorted(process.role for process in self._living())

    def _living(self):
        return [process for task, process in self._tasks.items() if task == process.pid]

    def _serve(self, argv, cwd, output):
        """In a thread of its own, since only the thread that started a traced process may direct it."""
        try:
            with open(output, "wb") as file:
                start = [sys.executable, "-IS", launcher.__file__, *argv]
                streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
                self._command = subprocess.Popen(start, cwd=cwd, start_new_session=True, **streams)
            with suppress(ChildProcessError):  # none is left
                while True:
                    # Only a look: a dead process is collected under the guard, so that no kill can race with it.
                    task = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT | _ALL_OF_THIS_THREAD).si_pid
                    with self._guard:
                        self._handle(*os.waitpid(task, _ALL_OF_THIS_THREAD))
        finally:
            self._command_ended.set()

    def _handle(self, task, status):
        if not os.WIFSTOPPED(status):
            self._tasks.pop(task, None)
            if task == self._command.pid:
                self.status = self._command.returncode = os.waitstatus_to_exitcode(status)
                self._command_ended.set()
            return
        event, passed_on = status >> 16, os.WSTOPSIG(status)
        with suppress(*_GONE):
            if task not in self._tasks:
                self._adopt(task)
                event = _EXEC if task == self._command.pid else -1
            if self._ending:
                os.kill(task, signal.SIGKILL)
            elif step := self._step(task, event):
                self._take(self._tasks[task], step)
        launcher.libc.ptrace(_CONTINUE, task, 0, 0 if event else passed_on)

    def _adopt(self, task):
        if task == self._command.pid:
            launcher.libc.ptrace(_SET_OPTIONS, task, 0, _FOLLOW_FORKS_EXECS_AND_FILTER | _DIE_WITH_TRACER)
        lines = Path(f"/proc/{task}/status").read_text().splitlines()
        facts = dict(line.split(":", 1) for line in lines)
        parent = self._tasks.get(int(facts["PPid"]))
        own = _Process(task, parent.role if parent else "command", parent)
        self._tasks[task] = self._tasks.get(int(facts["Tgid"]), own)

    def _step(self, task, event):
        process = self._tasks[task]
        if event == _EXEC:
            argv = os.fsdecode(Path(f"/proc/{task}/cmdline").read_bytes()).removesuffix("\0").split("\0")
            process.role = role_of(argv, process.role)
            return Step(process.role, "start")
        if event != _FILTER or process.role == "sandbox":
            return None
        call = ctypes.create_string_buffer(88)
        if launcher.libc.ptrace(_GET_CALL, task, len(call), ctypes.addressof(call)) <= 0:
            return None  # it has just been killed
        number, *arguments = struct.unpack_from("7Q", call, 24)
        action, place = self._calls[number]
        name = "" if place is None else file_name(_path_of(task, place, arguments), self._root)
        return None if name is None else Step(process.role, action, name)

    def _take(self, process, step):
        self._seen[step] += 1
        if not self._kill or (step, self._seen[step]) != (self._kill.step, self._kill.occurrence):
            self.steps.append(step)
            return
        line = [process]
        while line[-1].parent in self._living():
            line.append(line[-1].parent)
        if self._kill.victim == "tree":
            self.killed = [each.role for each in self._living()]
            self._kill_all()
        else:
            victim = {"itself": process, "parent": line[:2][-1], "command": line[-1]}[self._kill.victim]
            self.killed = [victim.role]
            os.kill(victim.pid, signal.SIGKILL)
            if victim is not process:
                self.steps.append(step)

    def _kill_all(self):
        with self._guard:
            self._ending = True  # for a child that is being born just now
            for process in self._living():
                os.kill(process.pid, signal.SIGKILL)


def _path_of(task, place, arguments):
    if place == "fd":
        return os.readlink(f"/proc/{task}/fd/{arguments[0]}")
    with open(f"/proc/{task}/mem", "rb", buffering=0) as memory:
        path = os.fsdecode(os.pread(memory.fileno(), 1024, arguments[place]).partition(b"\0")[0])
    folder = ctypes.c_int(arguments[0]).value if place else -1
    start = os.readlink(f"/proc/{task}/fd/{folder}" if folder >= 0 else f"/proc/{task}/cwd")
    return os.path.normpath(os.path.join(start, path))
