"""Starts programs inside a described space."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.layout import Layout
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Problem, Shell
from gatekeeper.sandbox import environment, mounts, ports
from gatekeeper.sandbox.home import furnish
from gatekeeper.sandbox.limits import Limits
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.process import Process, start
from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.toolchains import interpreter_of, program_paths, toolchain_paths
from gatekeeper.sandbox.untrusted import unlink_links
from gatekeeper.sandbox.watchdog import watchdog_for

if TYPE_CHECKING:  # they need Linux
    from gatekeeper.sandbox.namespace import Namespace
    from gatekeeper.sandbox.network import ListedNetwork


def shell_command(line: str) -> list[str]:
    return [os.environ.get("COMSPEC", "cmd"), "/c", line] if os.name == "nt" else ["/bin/sh", "-c", line]


class Confinement:
    """Holds no database connection, so any thread may use it."""

    def __init__(self, spec: SandboxSpec, config: SandboxConfig, layout: Layout) -> None:
        self.spec = spec
        self.protection = demand(config)
        self.confined = self.protection.confined
        self.registry = Registry(layout)
        self._config = SandboxConfig() if spec.bare else config
        self._gate = (Path(layout.repo), Path(layout.clones).resolve())
        self._user_home = Path.home() if Path.home() != Path("/") else Path("/home/user")
        self.network = self._listed_network()
        self.withheld: set[Path] = set()  # of the spec's paths, those that programs are not shown after all
        self._namespace: Namespace | None = None  # of the program that started last
        spec.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        if self.confined and not spec.bare:
            furnish(spec.home, self._user_home, spec.git_config)

    def spawn(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        terminal: bool = False,
        **popen: Any,
    ) -> Process:
        """Start a program in the working folder. `env` adds variables; the rest goes to Popen.

        `terminal` is for a caller that gives the program a pseudo-terminal of its own to control.
        """
        variables = self.variables(env or {})
        program = self._find(argv[0], variables["PATH"])
        command = [str(program), *argv[1:]]
        folder = str(popen.pop("cwd", None) or self.spec.work)
        limits, namespace = Limits.of(self._config, self.spec.home), None
        popen["watchdog"] = watchdog_for(
            self.spec, limits, self._configured("write", self._config.write) if self.confined else ()
        )
        if self.confined:
            options = [*self._bubblewrap(program, limits), "--chdir", str(self.spec.work_at or folder)]
            options += [] if terminal else ["--new-session"]
            command = [*self.protection.ceiling(limits), *command]
            if self.network:
                namespace = self._namespace = self.network.new_namespace()
                options, command = options + namespace.options, namespace.launcher + command
                popen["pass_fds"] = (*popen.get("pass_fds", ()), *namespace.descriptors)
            command = [*options, "--", *command]
        popen.pop("start_new_session", None)
        popen.setdefault("stdin", subprocess.DEVNULL)
        entry = Entry(ticket=self.spec.ticket, purpose=self.spec.purpose)
        process = None
        try:
            process = start(command, variables, self.registry, entry, self.confined, cwd=folder, **popen)
            if self.network and namespace:
                self.network.open(namespace)
        except OSError as error:
            if namespace:
                namespace.close()
            if process:
                process.kill_tree()
            reason = f"Cannot start {argv[0]} in {folder}: {error.strerror or error}."
            raise GateError("cannot-start", reason, Command("doctor")) from error
        if not self.spec.bare:
            about = {**entry.about, "confined": self.confined}
            self.registry.log.info("process.spawned", program=str(program), child=process.pid, **about)
        return process

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        input: bytes | None = None,
        timeout: float | None = None,
        **popen: Any,
    ) -> subprocess.CompletedProcess[bytes]:
        """Like subprocess.run with its output captured, and nothing that it started is left."""
        streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if input is not None:
            streams["stdin"] = subprocess.PIPE
        with self.spawn(argv, env, **{**streams, **popen}) as process:
            output, errors = process.communicate(input, timeout)
        return subprocess.CompletedProcess(list(argv), process.returncode, output, errors)

    def serve(self, handle: ports.Handler) -> ports.Port:
        """A port of 127.0.0.1 for programs that start from now on. `handle` gets each connection, in a thread.

        Unless the network is listed, anyone on this machine can reach it.
        """
        if self.network:
            return self.network.serve(handle)
        return ports.serve(socket.create_server((ports.LOOPBACK, 0)), handle, self.registry.log)

    def reach(self, number: int) -> int:
        """The port of this machine's loopback that leads to one where the last program listens."""
        return self._namespace.expose(number, self.registry.log) if self._namespace else number

    def refusals(self) -> list[Problem]:
        """What a listed network has refused since this was last asked."""
        return self.network.refusals() if self.network else []

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """All that a program would start with."""
        proxy = self.network.variables() if self.network else {}
        return {**self._environment(), **self.spec.env, **env, **proxy}

    def shows(self, path: Path) -> bool:
        """Whether a confined program finds this file or folder of the user's, at the same path."""
        return mounts.shows(self._plan(Path(self.spec.command[0])), path)

    def passes(self, variable: str) -> bool:
        return variable in self._environment()

    def _listed_network(self) -> ListedNetwork | None:
        if self._config.network != "listed":
            return None
        if not self.confined:
            reason = f'sandbox.network is "listed", which needs the sandbox, but: {self.protection.reason}'
            step = Advice("Make the sandbox work, or else:", Command("config set sandbox.network open"))
            raise GateError("no-sandbox", reason, step)
        if not self.spec.network:
            return None
        from gatekeeper.sandbox.network import ListedNetwork

        return ListedNetwork(self._config.allow, self._user_home, self.registry.log)

    def _environment(self) -> dict[str, str]:
        path = environment.search_path()
        if self.spec.bare:
            return {"PATH": os.pathsep.join(map(str, path))}
        variables = environment.inherited(
            [*self._config.pass_env, *self.spec.pass_env], confined=self.confined
        )
        path = [*environment.project_programs(self.spec.work_at or self.spec.work), *path]
        if self.confined:
            path = [*self.spec.path, *path]
            variables.update(HOME=str(self._user_home), SHELL=shutil.which("bash") or "/bin/sh")
        return {**variables, "PATH": os.pathsep.join(map(str, path))}

    def _find(self, name: str, path: str) -> Path:
        wanted = str(self.spec.work / os.path.expanduser(name)) if os.sep in name else name
        if not (found := shutil.which(wanted, path=path)):
            raise _not_found(name, Path(wanted), self.spec.work)
        program = Path(os.path.abspath(found))
        _require_interpreter(program)
        # Shown alone, a link would become a plain file, and git would look for its libraries beside that.
        return program.resolve() if self.spec.bare and program.resolve().name == program.name else program

    def _bubblewrap(self, program: Path, limits: Limits) -> list[str]:
        plan, home = self._plan(program), self._user_home
        for mount in plan:
            if home in mount.target.parents:  # bubblewrap would follow a link when it makes the mount point
                unlink_links(self.spec.home, mount.target.relative_to(home))
        network = [] if self.spec.network else ["--unshare-net"]
        shown_at = {self.spec.work: self.spec.work_at or self.spec.work, self.spec.home: home}
        overlays = [word for overlay in self.spec.overlays for word in overlay.arguments(shown_at)]
        shown = mounts.arguments(plan, self.protection.scratch_bytes(limits))
        return [self.protection.program, *mounts.ISOLATION, *network, *shown, *overlays]

    def _plan(self, program: Path) -> list[mounts.Mount]:
        spec, home = self.spec, self._user_home
        named = [Path(word) for word in map(os.path.expanduser, spec.command) if os.path.isabs(word)]
        # Links that confined programs can write must not decide what the sandbox shows.
        untrusted = [*self._gate, spec.work, spec.home]
        trusted = [path for path in (program, *named) if not mounts.is_within(path, untrusted)]
        interpreters = filter(None, map(interpreter_of, trusted))
        trusted += [path for path in interpreters if not mounts.is_within(path, untrusted)]
        trusted += [self.network.python] if self.network else []
        tools = {path for file in trusted for path in program_paths(file, home)}
        if not spec.bare:
            folders = [path for path in environment.search_path() if not mounts.is_within(path, untrusted)]
            tools |= toolchain_paths(folders, home) | set(environment.locations())
        private = [home, *spec.hide]
        read = [
            path
            for path in tools
            if not mounts.is_within(path, self._gate) and path not in private and path not in home.parents
        ]
        read += self._configured("read", self._config.read)
        plan = mounts.plan(spec, home, read, self._configured("write", self._config.write), self._gate)
        return [mount for mount in plan if mount.source not in self.withheld]

    def _configured(self, key: str, names: tuple[str, ...]) -> list[Path]:
        paths = [Path(os.path.normpath(os.path.expanduser(name))) for name in names]
        for name, path in zip(names, paths, strict=True):
            if not path.is_absolute():
                problem = "is not a full path, like /data or ~/data"
            elif mounts.is_within(path.resolve(), self._gate):
                problem = "is part of the gate, which no sandbox may reach"
            elif path in (Path("/"), self._user_home):
                problem = "would open everything: name the folders in it that are needed"
            else:
                continue
            raise GateError("bad-config", f"sandbox.{key}: {name} {problem}.", Command("config edit"))
        return paths


def _not_found(name: str, wanted: Path, work: Path) -> GateError:
    if os.sep not in name:
        problem, cure = f"Cannot find a program named {name}.", "Install it, or put its folder on PATH."
    elif os.path.isfile(wanted):
        problem, cure = f"{name} is not executable.", Shell(f"chmod +x {shell_word(str(wanted))}")
    else:
        problem = (
            f"There is no {name} in {work}." if mounts.is_within(wanted, [work]) else f"There is no {name}."
        )
        cure = "Give its full path, or land it in the project first."
    return GateError("no-program", problem, cure)


def _require_interpreter(script: Path) -> None:
    """The system would say only that the script itself does not exist."""
    interpreter = interpreter_of(script)
    if interpreter is None or os.path.exists(interpreter):
        return
    if str(interpreter).endswith("\r"):
        problem, cure = "it has Windows line endings", f"Save {script} with Unix (LF) line endings."
    else:
        problem, cure = (
            f"its first line names {interpreter}, which is missing",
            f"Correct that line in {script}.",
        )
    raise GateError("cannot-start", f"Cannot start {script}: {problem}.", cure)
