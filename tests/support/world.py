"""A real gate and a user's checkout, for tests that push.

name = world.ticket({"a.txt": "a"})       # T-1 with one revision; the checkout is left on its commit
world.refused("not-approved", "HEAD:main")
world.approve(name)
world.accepted("HEAD:main")
"""

import contextlib
import io
import json
import os
import shutil
import signal
import sqlite3
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unittest import mock

from gatekeeper.cli.main import run
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.install.installer import install
from gatekeeper.install.options import InstallOptions
from gatekeeper.review.submit import submit_commit
from gatekeeper.review.tickets import create_ticket
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import get_ticket

LINES = "".join(f"line {number}\n" for number in range(1, 31))
SEED = {"README.md": "# Project\n", "lines.txt": LINES}
_clock = count(1_700_000_000, 60)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


class World:
    def __init__(self, root):
        self.root = Path(root)
        self.gate = self.root / "auth.git"
        self.checkout = self.root / "checkout"
        self.config_file = self.gate / "gatekeeper" / "gate.toml"

    @classmethod
    def create(cls, root, files=SEED):
        world = cls(root)
        world.checkout.mkdir(parents=True)
        world.git("init", "-q", "--template=")
        world.commit(files, "Start")
        install(InstallOptions(repo=str(world.gate), source=str(world.checkout)))
        return world

    def copy_to(self, root):
        """Much quicker than installing again."""
        shutil.copytree(self.root, root, symlinks=True, dirs_exist_ok=True)
        world = World(root)
        world.git("config", "remote.gate.url", str(world.gate))
        with world.open() as gate:
            set_meta(gate.db.conn, "checkout", str(world.checkout))
            set_meta(gate.db.conn, "gate_path", gate.layout.repo)
        return world

    # git, in the checkout unless `cwd` says otherwise

    def try_git(self, *args, cwd=None, env=None, data=None):
        done = subprocess.run(
            ["git", *args],
            cwd=cwd or self.checkout,
            env={**os.environ, **(env or {})},
            input=data,
            capture_output=True,
        )
        return Result(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def git(self, *args, **options):
        result = self.try_git(*args, **options)
        assert result.status == 0, result.text
        return result.out.strip()

    def gate_git(self, *args, **options):
        return self.git("--git-dir", str(self.gate), *args, cwd=self.root, **options)

    def write(self, files, cwd=None):
        """A file whose content is None is deleted."""
        for name, content in files.items():
            path = Path(cwd or self.checkout) / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change", cwd=None):
        self.write(files, cwd)
        self.git("add", "-A", cwd=cwd)
        date = f"@{next(_clock)} +0000"  # as with people, no two commits are written in the same second
        env = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        self.git("commit", "-q", "--allow-empty", "-m", message, cwd=cwd, env=env)
        return self.head(cwd)

    def head(self, cwd=None):
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def start(self, at=None):
        """Put the checkout on a commit; by default on the gate's main."""
        if at is None:
            self.git("fetch", "-q", "gate")
        self.git("checkout", "-q", "-f", "--detach", at or "refs/remotes/gate/main")

    def tip(self, branch="main"):
        return self.gate_git("rev-parse", f"refs/heads/{branch}")

    def refs(self):
        return self.gate_git("for-each-ref")

    def show(self, path, at="main"):
        return self.gate_git("show", f"{at}:{path}")

    # pushes

    def push(self, *args, **options):
        return self.try_git("push", str(self.gate), *args, **options)

    def accepted(self, *args, **options):
        result = self.push(*args, **options)
        assert result.status == 0, result.text
        return result

    def refused(self, code, *args, **options):
        """Asserts the code, and that no ref in the gate moved."""
        before = self.refs()
        result = self.push(*args, **options)
        assert result.status != 0, result.text
        assert f"[{code}]" in result.err, result.text
        assert self.refs() == before
        return result

    # gatekeeper

    def open(self, actor=None):
        return Gate(self.gate, actor)

    def try_cli(self, *args, actor=None, cwd=None):
        """Runs a command in this process, from the checkout."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(cwd or self.checkout),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            mock.patch.dict(os.environ, {"GATEKEEPER_ACTOR": actor} if actor else {}),
        ):
            status = run([str(word) for word in args])
        return Result(status, out.getvalue(), err.getvalue())

    def cli(self, *args, **options):
        result = self.try_cli(*args, **options)
        assert result.status == 0, result.text
        return result

    def fails(self, code, *args, **options):
        result = self.try_cli(*args, **options)
        assert result.status == 1, result.text
        assert f"[{code}]" in result.text, result.text
        return result

    def obey(self, said):
        """Types the last `next:` command into a shell, in the checkout."""
        command = said.rpartition("next: ")[2].partition("\n")[0]
        done = subprocess.run(["sh", "-c", command], cwd=self.checkout, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stderr}"

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).out)

    def configure(self, **values):
        """`configure(review__approvals=2)` sets review.approvals."""
        for key, value in values.items():
            self.cli("config", "set", key.replace("__", "."), json.dumps(value, ensure_ascii=False))

    def ticket(self, files, title="A change", *, on=None, **fields):
        """Commits on the gate's main, or `on` a commit, and submits that as a new ticket with no clone."""
        self.start(on)
        self.commit(files, title)
        with self.open() as gate:
            name = create_ticket(gate, title, **fields).name
        self.submit(name)
        return name

    def submit(self, name, actor=None):
        """The checkout's HEAD becomes the next revision, without the cost of starting proc-receive."""
        commit = self.head()
        self.gate_git("fetch", "-q", "--no-write-fetch-head", str(self.checkout), "HEAD")
        with self.open(actor) as gate:
            return submit_commit(gate, get_ticket(gate, name), commit)

    def approve(self, name, *args, actor="reviewer"):
        return self.cli("review", name, "--approve", *args, actor=actor)

    def land(self, files, title="A change"):
        """Lands a new ticket by fast-forward, and returns its name."""
        name = self.ticket(files, title)
        flags = self.json("ticket", "show", name)["revisions"][-1]["flags"]
        self.approve(name, *(f"--accept={flag['code']}" for flag in flags))
        self.accepted("HEAD:main")
        return name

    def blockers(self, name):
        return [blocker["code"] for blocker in self.json("ticket", "show", name)["blockers"]]

    def state(self, name):
        return self.json("ticket", "show", name)["state"]

    def jobs(self):
        return self.json("queue")["jobs"]

    def end_dispatcher(self):
        """It would wait for ever with a job that a test has left held back."""
        with contextlib.suppress(sqlite3.Error, ProcessLookupError):  # some tests destroy the database
            address = f"{(self.gate / 'gatekeeper' / 'gate.db').as_uri()}?mode=ro"
            with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
                if (
                    is_alive(process := get_meta(connection, "dispatcher") or "0-none")
                    and process != process_token()
                ):
                    os.kill(int(process.partition("-")[0]), signal.SIGTERM)

    def log(self):
        lines = (self.gate / "gatekeeper" / "logs" / "gate.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]
