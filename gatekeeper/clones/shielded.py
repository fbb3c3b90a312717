"""Git on a clone that nobody trusts.

The clone lends its files, index, refs and objects. Configuration, hooks and attributes come from a folder of
ours (GIT_COMMON_DIR), so nothing that the clone names is run. Where there is a sandbox, git runs inside it.
"""

from __future__ import annotations

import os
import re
import stat
import subprocess
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gatekeeper.clones import history, lfs
from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.git import GitError, isolated_environment
from gatekeeper.core.layout import Layout
from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Shell
from gatekeeper.repo.lfs import lfs_program
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.process import Process
from gatekeeper.sandbox.spec import PLUMBING, SandboxSpec
from gatekeeper.sandbox.untrusted import STEP_SECONDS, read_plain, scratch_folder, walk

_CONFIG = """\
[core]
repositoryFormatVersion = 0
bare = false
logAllRefUpdates = true
fsmonitor = false
untrackedCache = false
splitIndex = false
[user]
name = gatekeeper
email = gatekeeper@localhost
[gc]
auto = 0
[maintenance]
auto = false
[diff]
ignoreSubmodules = all
"""
# What git found out about the file system when it made the clone.
_PROBED = re.compile(rb"(?im)^\s*((?:filemode|symlinks|ignorecase|precomposeunicode) = (?:true|false))\s*$")
_USAGE_STATUS = 129  # the highest that git exits with; a sandbox reports a signal as 128 plus its number
_NOT_STARTED = (126, 127)  # from a shell or the loader of libraries, never from git
_PLAIN_GIT = "Put the folder of git itself, not of a script that calls it, first on PATH."
_DETOURS = ("commondir", history.ALTERNATES)
_SLOW_SECONDS = 1  # after which we look for a pipe that git waits for
_OPENED_BY_GIT = re.compile(r"(?:^|/)\.git(?:ignore$|attributes$|modules$|/(?!hooks))")
_UNREAD = re.compile(
    r"(?s)(?:warning: (?:could not open directory|unable to access) ')?(.+?)/?'?: "
    r"(Permission denied|File name too long)\n"
)
_CLOSED_FILE = re.compile(r'(?s)error: open\("(.+?)"\): Permission denied\n')
_CUT_SHORT = re.compile(r"(?m)^warning: [a-z ]+ '(.{4000,})$")  # git cuts a long warning before its cause
_LONGEST_SHOWN = 80


def broken_clone(work: Path, cause: str, repair: str = "") -> GateError:
    aside = Shell(f"mv {shell_word(str(work))} {shell_word(f'{work}.broken')}")
    step = repair or Advice(
        "Move it aside, and the next run or shell makes a new one to copy your files into:", aside
    )
    return GateError("broken-clone", f"The clone {work} is damaged, and was left as it is: {cause}", step)


class ShieldedGit:
    def __init__(self, work: Path, scratch: Path, config: SandboxConfig, layout: Layout) -> None:
        self.work = work
        self.git_dir = work / ".git"
        self.scratch = scratch
        self._config = config
        self._layout = layout
        self._lfs_program = [Path(program)] if (program := lfs_program()) else []

    def attempt(
        self,
        *args: str,
        data: bytes = b"",
        env: dict[str, str] | None = None,
        read: tuple[Path, ...] = (),
        into: IO[bytes] | None = None,
    ) -> tuple[int, bytes, str]:
        read = (*read, *self._lfs_program, history.history_folder(self._layout))
        spec = SandboxSpec(work=self.work, home=self.scratch, purpose=PLUMBING, read=read, network=False)
        variables = {
            **{
                name: value
                for name, value in isolated_environment().items()
                if name not in ("PATH", "TMPDIR")
            },
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.work),
            "GIT_COMMON_DIR": str(self.scratch / "common"),
            "GIT_OBJECT_DIRECTORY": str(self.git_dir / "objects"),
            "GIT_LITERAL_PATHSPECS": "1",
            **(env or {}),
        }
        done = self._finish(Confinement(spec, self._config, self._layout), args, variables, data, into)
        errors = from_git(done.stderr)
        if done.returncode in _NOT_STARTED or (done.returncode and errors.startswith("bwrap: ")):
            cure = Command("doctor") if done.returncode not in _NOT_STARTED else _PLAIN_GIT
            raise GateError("cannot-start", f"git does not start in the sandbox: {one_line(errors)}", cure)
        if not 0 <= done.returncode <= _USAGE_STATUS:  # callers must not take this for git's answer
            raise GateError("clone-blocked", f"In {self.work}, git {args[0]} was killed.", "Try again.")
        return done.returncode, done.stdout or b"", errors

    def _finish(
        self,
        confinement: Confinement,
        args: tuple[str, ...],
        variables: dict[str, str],
        data: bytes,
        into: IO[bytes] | None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git to its end, or to the deadline."""
        piped, ended = subprocess.PIPE, threading.Event()
        argv = ["git", *args]
        with (
            confinement.spawn(argv, variables, stdin=piped, stdout=into or piped, stderr=piped) as process,
            ThreadPoolExecutor(1) as pool,
        ):
            watch = pool.submit(self._end_if_stuck, process, ended)
            try:
                output, errors = process.communicate(data, STEP_SECONDS)
            except subprocess.TimeoutExpired:
                raise GateError(
                    "clone-stuck",
                    f"In {self.work}, git {args[0]} did not finish in {STEP_SECONDS} seconds. "
                    "The files are still there.",
                    "Look there for huge files or folders, delete or ignore them, and try again.",
                ) from None
            finally:
                ended.set()
        if process.returncode and (pipe := watch.result()):
            reason = (
                f"{one_line(str(pipe))} is a named pipe, for which git would wait for ever. "
                "The other files are still there."
            )
            raise GateError("clone-stuck", reason, Shell(f"rm {shell_word(str(pipe))}"))
        return subprocess.CompletedProcess(argv, process.returncode, output, errors)

    def _end_if_stuck(self, process: Process, ended: threading.Event) -> Path | None:
        """Returns the pipe that it was stuck on. Looking before every command would slow large projects."""
        if not ended.wait(_SLOW_SECONDS):
            for entry in walk(self.work, lambda _: ended.is_set()):
                if stat.S_ISFIFO(entry.stat.st_mode) and _OPENED_BY_GIT.search(entry.path):
                    process.kill_tree()
                    return self.work / entry.path
        return None

    def run(
        self,
        *args: str,
        data: bytes = b"",
        env: dict[str, str] | None = None,
        read: tuple[Path, ...] = (),
        into: IO[bytes] | None = None,
    ) -> bytes:
        status, output, errors = self.attempt(*args, data=data, env=env, read=read, into=into)
        if status:
            if closed := _CLOSED_FILE.search(errors):
                raise self._unreadable(closed[1], "Permission denied")
            cause = GitError(args[0], status, errors)
            if any(
                sign in errors for sign in ("Permission denied", ".lock'", "No space left", "name too long")
            ):
                reason = f"In {self.work}, {cause}"
                raise GateError("clone-blocked", reason, "Put that right, then try again.")
            raise broken_clone(self.work, cause.message)
        return output

    def text(self, *args: str, data: bytes = b"", env: dict[str, str] | None = None) -> str:
        return from_git(self.run(*args, data=data, env=env)).removesuffix("\n")

    def records(self, *args: str, env: dict[str, str] | None = None) -> list[str]:
        """The output of a command that was given -z."""
        return self.text(*args, env=env).split("\0")[:-1]

    def whole_listing(self, *args: str, env: dict[str, str]) -> list[str]:
        """Like `records`, for a command that passes over what it cannot read, with only a warning."""
        status, output, errors = self.attempt(*args, env=env)
        if unread := _UNREAD.search(errors):
            raise self._unreadable(*unread.groups())
        if cut := _CUT_SHORT.search(errors):
            raise self._unreadable(cut[1], "File name too long")
        if status:
            raise broken_clone(self.work, GitError(args[0], status, errors).message)
        return from_git(output).split("\0")[:-1]

    def _unreadable(self, path: str, cause: str) -> GateError:
        cure: str
        if cause == "Permission denied":
            parts = path.split("/")
            ways = [self.work.joinpath(*parts[: end + 1]) for end in range(len(parts))]
            place = next((way for way in ways[:-1] if not way.lstat().st_mode & stat.S_IXUSR), ways[-1])
            problem, cure = f"{place} may not be read", Shell(f"chmod -R u+rwX {shell_word(str(place))}")
        else:
            problem = f"The folders at {self.work / path[:_LONGEST_SHOWN]}... are nested too deep for git"
            cure = "Delete those folders, or add them to .gitignore, then try again."
        reason = f"{one_line(problem)}, so the clone's work cannot be saved whole. It is all still there."
        return GateError("unreadable-work", reason, cure)

    def update_index(
        self, options: list[str], paths: Iterable[str], env: dict[str, str] | None = None
    ) -> None:
        if data := b"".join(to_git(path) + b"\0" for path in paths):
            self.run("update-index", *options, "-z", "--stdin", data=data, env=env)

    def commit_of(self, name: str) -> str | None:
        status, output, errors = self.attempt("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        if status > 1:
            raise broken_clone(self.work, errors.strip())
        return None if status else output.decode().strip()

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        """False also when the clone does not have one of them."""
        return self.attempt("merge-base", "--is-ancestor", ancestor, descendant)[0] == 0

    def fetch(self, source: str, *refspecs: str) -> None:
        """A commit that is asked for by itself comes with its Git LFS content."""
        options = ("--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        if source == self._layout.repo:
            history.update_history(self._layout)  # so that what has landed is borrowed, and not copied
        self.run("fetch", *options, source, *refspecs, read=(Path(source),))
        lfs.supply(source, [spec for spec in refspecs if ":" not in spec], self.work)

    def read(self, name: str) -> str:
        """A small file in .git, or nothing if it is not there."""
        return from_git(read_plain(self.git_dir, name) or b"")

    def inside(self, path: str) -> Iterator[ShieldedGit]:
        """Yields the submodule at `path` once, if it is one that the gate placed."""
        work = self.work / path
        if work.resolve() == work and (work / ".git").is_dir():
            with shielded(work, self._config, self._layout) as git:
                yield git


@contextmanager
def shielded(work: Path, config: SandboxConfig, layout: Layout, ignore: str = "") -> Iterator[ShieldedGit]:
    """`ignore` holds ignore patterns that count whatever the clone's own exclude file says."""
    work = work.parent.resolve() / work.name
    try:
        _inspect(work, layout)
        history.restore_history(layout, work / ".git")
        with scratch_folder() as scratch:
            git = ShieldedGit(work, scratch, config, layout)
            common = git.scratch / "common"
            for name in ("refs", "info"):
                (common / name).mkdir(parents=True)
            probed = b"\n".join(_PROBED.findall(to_git(git.read("config"))))
            settings = to_git(_CONFIG + lfs.filter_config(scratch / "lfs", git.git_dir / "lfs"))
            (common / "config").write_bytes(settings + b"[core]\n" + probed + b"\n")
            (common / "info" / "exclude").write_bytes(to_git(git.read("info/exclude") + "\n" + ignore))
            yield git
    except OSError as error:  # callers go on to other tickets after a GateError
        raise explain_failure(error, layout.log, layout.database) from error


def _inspect(work: Path, layout: Layout) -> None:
    """Refuse a .git that would lead git to another repository, or make it wait for ever."""
    git_dir = work / ".git"
    if work.is_symlink() or git_dir.is_symlink() or not git_dir.is_dir():
        raise broken_clone(work, "it has no .git folder of its own.")
    for name in _DETOURS:
        if name == history.ALTERNATES and history.borrows_history(layout, git_dir):
            continue
        if os.path.lexists(git_dir / name):
            remove = Shell(f"rm {shell_word(str(git_dir / name))}")
            raise broken_clone(work, f".git/{name} points at another repository.", remove)
    with os.scandir(git_dir) as entries:
        for entry in entries:
            unused = entry.name == "hooks" or entry.name.endswith(".ipc")
            if not unused and not (
                entry.is_dir(follow_symlinks=False) or entry.is_file(follow_symlinks=False)
            ):
                raise broken_clone(work, f".git/{entry.name} is not a plain file or folder.")
