"""Calling git on a repository that we own, untouched by the caller's environment and configuration."""

from __future__ import annotations

import os

from gatekeeper.core.durability import GIT_SYNC, sync, sync_refs, sync_tree
from gatekeeper.core.spawn import spawn
from gatekeeper.core.text import from_git, to_git
from gatekeeper.policy.names import EMPTY_TREE
from gatekeeper.policy.problem import Advice, Command, GateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gatekeeper.core.database import Transaction

QUARANTINE = ("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH")
# For the repositories that we make, whatever a later git prefers. pygit2 and the hooks read no others.
PLAIN_FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
NOBODY = ("gatekeeper", "gatekeeper@localhost")  # who commits when git knows of no user
_TAKE_LOCKS = ("update-ref", "symbolic-ref", "pack-refs", "config", "fetch")  # and are safe to repeat
_LINES_AT_EACH_END = 10
_LONGEST_LINE = 1000


def isolated_environment() -> dict[str, str]:
    """No HOME and no global or system files: a user's `merge=union` must not decide a conflict."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "TMPDIR") if name in os.environ}
    return {
        **kept,
        "LC_ALL": "C",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_GRAFT_FILE": os.path.join(os.devnull, "none"),
        "GIT_TERMINAL_PROMPT": "0",
        **PLAIN_FORMATS,
    }


def user_environment() -> dict[str, str]:
    """For git in the user's checkout or against their remotes: their settings, but no borrowed repository."""
    borrowed = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE", *QUARANTINE}
    return {name: value for name, value in os.environ.items() if name not in borrowed}


def failure_cause(said: str) -> str:
    """What git said, short enough to show. Its cause can be any line, and a line for each ref can bury it."""
    lines: dict[str, str] = {}
    for line in filter(None, map(str.strip, said.splitlines())):
        about_ref = line.startswith("! [")
        lines.setdefault(line.rpartition(" (")[2] if about_ref else line, line)  # one ref for each reason
    kept, end = list(lines.values()), _LINES_AT_EACH_END
    if len(kept) > 3 * end:
        middle = kept[end:-end]
        errors = [line for line in middle if "error:" in line or "fatal:" in line][:end]
        kept[end:-end] = [*errors, f"({len(middle) - len(errors):,} more lines)"]
    return "\n".join(line[:_LONGEST_LINE] for line in kept) or "git printed nothing"


def start_git(
    args: tuple[str, ...], env: dict[str, str], data: bytes = b"", program: str = "git"
) -> tuple[int, bytes, str]:
    """Returns the exit status, standard output and standard error. `env` sets the level of trust."""
    try:
        status, output, errors = spawn([os.fsencode(program), *map(to_git, args)], env, data)
    except FileNotFoundError as error:
        step = Advice("Install git, then run:", Command("doctor --fix"))
        raise GateError("no-git", f"Cannot run {program}.", step) from error
    return status, output, from_git(errors)


class GitError(GateError):
    """A git command that we expected to work did not."""

    def __init__(self, command: str, status: int, stderr: str) -> None:
        cause = stderr.strip() or "it printed nothing"
        super().__init__("git-failed", f"git {command} exited with {status}: {cause}", Command("doctor"))
        self.status, self.stderr = status, stderr


class Git:
    """Git on one bare repository. Never point it at an agent's clone: a clone's config can run programs."""

    def __init__(self, git_dir: str, program: str = "git", env: dict[str, str] | None = None) -> None:
        self.git_dir = git_dir
        self.program = program
        # Newer git reads merge drivers from a bare repository's HEAD; `core/merging.py` says which count.
        self.env = {**isolated_environment(), "GIT_ATTR_SOURCE": EMPTY_TREE, **(env or {})}

    def attempt(
        self, *args: str, data: bytes = b"", env: dict[str, str] | None = None
    ) -> tuple[int, bytes, str]:
        """Returns the exit status, standard output and standard error."""
        start = (("--git-dir", self.git_dir, *args), {**self.env, **(env or {})}, data, self.program)
        status, output, errors = start_git(*start)
        if status and args[0] in _TAKE_LOCKS and "File exists" in errors:
            from gatekeeper.core.git_locks import clear_stale_locks

            clear_stale_locks(self.git_dir)
            status, output, errors = start_git(*start)
        if not status and args[0] == "update-ref":  # callers go on to store a row, or to delete a clone
            words = (*args, *from_git(data).split())
            sync_refs(self.git_dir, [word for word in words if word.startswith("refs/")])
        return status, output, errors

    def configure(self, key: str, value: str) -> None:
        self.run("config", "--replace-all", key, value)
        sync(os.path.join(self.git_dir, "config"))
        sync(self.git_dir)

    def turn_on_syncing(self, lock: Transaction) -> None:
        """For a gate that is older than these settings, or still being made. Costs one read if they are there."""
        if not (config := self._read("config")) or b"fsync =" in config:
            return
        with lock:  # git fails, and does not wait, if another process is changing its settings
            for key, value in GIT_SYNC.items():
                self.configure(key, value)
        if arrived := self.env.get("GIT_QUARANTINE_PATH"):  # this push began without them
            sync_tree(arrived)

    def run(self, *args: str, data: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        status, output, errors = self.attempt(*args, data=data, env=env)
        if status:
            raise GitError(args[0], status, errors)
        return output

    def text(self, *args: str, data: bytes = b"", env: dict[str, str] | None = None) -> str:
        return from_git(self.run(*args, data=data, env=env)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """For commands that answer "no" by exit status 1: their output, or None."""
        status, output, errors = self.attempt(*args)
        if status not in (0, 1):
            raise GitError(args[0], status, errors)
        return None if status else from_git(output).removesuffix("\n")

    def commit_of(self, name: str) -> str | None:
        """The commit that a name leads to, or None if there is none."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    def tree_of(self, commit: str) -> str:
        return self.text("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, descendant) is not None

    def merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def commit_tree(
        self, tree: str, parents: list[str], message: str, env: dict[str, str] | None = None
    ) -> str:
        """Write a commit by "gatekeeper", unless `env` gives GIT_AUTHOR_* or GIT_COMMITTER_* values."""
        identity = {
            f"GIT_{role}_{field}": value
            for role in ("AUTHOR", "COMMITTER")
            for field, value in zip(("NAME", "EMAIL"), NOBODY, strict=True)
        }
        links = [word for parent in parents for word in ("-p", parent)]
        return self.text("commit-tree", tree, *links, data=to_git(message), env={**identity, **(env or {})})

    def read_ref(self, ref: str) -> str | None:
        """A full ref's value, read from the files to save a process. Symbolic refs are an error."""
        if self.is_symbolic(ref):
            raise GateError("gate-broken", f"{ref} is a symbolic ref in the gate.", Command("doctor"))
        if loose := self._read(ref).strip():
            return loose.decode()
        packed = self._read("packed-refs")
        end = packed.find(b" " + to_git(ref) + b"\n")
        return packed[end - 40 : end].decode() if end >= 40 else None

    def is_symbolic(self, ref: str) -> bool:
        return os.path.islink(self._path(ref)) or self._read(ref).startswith(b"ref:")

    def _path(self, name: str) -> bytes:
        return os.path.join(os.fsencode(self.git_dir), to_git(name))

    def _read(self, name: str) -> bytes:
        try:
            with open(self._path(name), "rb") as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return b""
