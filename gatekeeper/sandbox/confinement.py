"""Starts programs inside a described space."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.layout import Layout
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command, GateError, Shell
from gatekeeper.sandbox import environment, mounts
from gatekeeper.sandbox.home import furnish
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.process import Process, start
from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.toolchains import interpreter_of, program_paths, toolchain_paths
from gatekeeper.sandbox.untrusted import unlink_links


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
        variables = {**self._environment(), **self.spec.env, **(env or {})}
        program = self._find(argv[0], variables["PATH"])
        command = [str(program), *argv[1:]]
        folder = str(popen.pop("cwd", None) or self.spec.work)
        if self.confined:
            session = [] if terminal else ["--new-session"]
            command = [*self._bubblewrap(program), *session, "--chdir", folder, "--", *command]
        popen.pop("start_new_session", None)
        popen.setdefault("stdin", subprocess.DEVNULL)
        entry = Entry(ticket=self.spec.ticket, purpose=self.spec.purpose)
        try:
            process = start(command, variables, self.registry, entry, self.confined, cwd=folder, **popen)
        except OSError as error:
            reason = f"Cannot start {argv[0]} in {folder}: {error.strerror}."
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

    def shows(self, path: Path) -> bool:
        """Whether a confined program finds this file or folder of the user's, at the same path."""
        return mounts.shows(self._plan(Path(self.spec.command[0])), path)

    def passes(self, variable: str) -> bool:
        return variable in self._environment()

    def _environment(self) -> dict[str, str]:
        path = environment.search_path()
        if self.spec.bare:
            return {"PATH": os.pathsep.join(map(str, path))}
        variables = environment.inherited(
            [*self._config.pass_env, *self.spec.pass_env], confined=self.confined
        )
        path = [*environment.project_programs(self.spec.work), *path]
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

    def _bubblewrap(self, program: Path) -> list[str]:
        plan, home = self._plan(program), self._user_home
        for mount in plan:
            if home in mount.target.parents:  # bubblewrap would follow a link when it makes the mount point
                unlink_links(self.spec.home, mount.target.relative_to(home))
        network = [] if self.spec.network else ["--unshare-net"]
        return [self.protection.program, *mounts.ISOLATION, *network, *mounts.arguments(plan)]

    def _plan(self, program: Path) -> list[mounts.Mount]:
        spec, home = self.spec, self._user_home
        named = [Path(word) for word in map(os.path.expanduser, spec.command) if os.path.isabs(word)]
        # Links that confined programs can write must not decide what the sandbox shows.
        untrusted = [*self._gate, spec.work, spec.home]
        trusted = [path for path in (program, *named) if not mounts.is_within(path, untrusted)]
        interpreters = filter(None, map(interpreter_of, trusted))
        trusted += [path for path in interpreters if not mounts.is_within(path, untrusted)]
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
        return mounts.plan(spec, home, read, self._configured("write", self._config.write), self._gate)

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
