"""A gate without hooks, for tests of clones, sandboxes and checks, which decide no push."""

import os
import time

import psutil
import pytest

from gatekeeper.clones import workspace
from gatekeeper.core.database import set_meta
from gatekeeper.policy.problem import GateError
from gatekeeper.review.submit import submit_commit
from gatekeeper.sandbox.confinement import shell_command
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import get_ticket, insert_ticket
from tests.support.programs import require
from tests.support.world import World


def git(folder, *args):
    return World(folder).git(*map(str, args), cwd=folder)


def write(folder, files):
    World(folder).write(files, folder)


def commit(folder, files, message="Change"):
    return World(folder).commit(files, message, folder)


def repository(folder, files):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "--template=", "-b", "main")
    return commit(folder, files, "Start")


def refusal(function, *args, **options):
    with pytest.raises(GateError) as caught:
        function(*args, **options)
    return caught.value


def running(word):
    """The living processes that have exactly this word among their arguments."""
    return [each for each in psutil.process_iter(["cmdline"]) if word in (each.info["cmdline"] or ())]


def nap():
    """A length for `sleep` that no other test uses, by which the process can be found."""
    return f"300.{os.getpid()}{time.monotonic_ns()}"


class Workshop:
    def __init__(self, root, files=None, mode="required"):
        if mode != "off":
            require("bwrap")
        self.root, self.mode, self.checkout = root, mode, root / "project"
        repository(self.checkout, files or {"app.txt": "one\ntwo\nthree\n"})
        self.repo = root / "the gate.git"
        git(root, "clone", "-q", "--bare", "--no-hardlinks", "--template=", self.checkout, self.repo)
        (self.repo / "gatekeeper").mkdir()
        self.configure()
        self.gate = Gate(self.repo, create=True)
        set_meta(self.gate.db.conn, "checkout", str(self.checkout))

    def configure(self, rest="", sandbox=""):
        text = f'version = 1\nprotected = ["main"]\n[sandbox]\nmode = "{self.mode}"\n{sandbox}\n{rest}\n'
        (self.repo / "gatekeeper" / "gate.toml").write_text(text)

    def ticket(self):
        number = insert_ticket(self.gate, title="Some work", body="", branch="main", paths=[])
        return get_ticket(self.gate, number)

    def start(self):
        """A new ticket and its prepared clone."""
        ticket = self.ticket()
        return ticket, workspace.prepare_clone(self.gate, ticket)

    def land(self, files):
        tip = commit(self.checkout, files)
        git(self.checkout, "push", "-q", self.repo, "HEAD:main")
        return tip

    def propose(self, files, parent="main"):
        """A commit in the gate that is on no branch."""
        git(self.checkout, "checkout", "-q", "--detach", parent)
        made = commit(self.checkout, files)
        git(self.checkout, "push", "-q", self.repo, f"HEAD:refs/proposed/{made}")
        git(self.checkout, "checkout", "-q", "main")
        return made

    def submit(self, ticket, made):
        submit_commit(self.gate, ticket, made)
        return made

    def inside(self, ticket, script, **options):
        done = workspace.ticket_confinement(self.gate, ticket, **options).run(shell_command(script))
        return done.returncode, os.fsdecode(done.stdout + done.stderr)

    def snapshot(self, ticket, **options):
        return workspace.snapshot(self.gate, ticket, "refs/gatekeeper/runs/R-1", "Work", **options)

    def files(self, revision):
        names = git(self.repo, "ls-tree", "-r", "-z", "--name-only", revision)
        return set(filter(None, names.split("\0")))

    def read(self, revision, name):
        return self.gate.git.run("cat-file", "blob", f"{revision}:{name}")


@pytest.fixture
def shop(tmp_path):
    made = Workshop(tmp_path)
    yield made
    made.gate.close()


@pytest.fixture(params=["required", "off"], ids=["confined", "unconfined"])
def either_shop(tmp_path, request):
    made = Workshop(tmp_path, mode=request.param)
    yield made
    made.gate.close()
