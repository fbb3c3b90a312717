"""A second bare repository that plays the team's forge, and a teammate with a clone of it."""

import subprocess
from contextlib import contextmanager

from gatekeeper.core.clock import now
from gatekeeper.core.liveness import process_token
from gatekeeper.store.runs import insert_run
from gatekeeper.store.sessions import insert_session

# Only the merge button, which is a push with MERGE_BUTTON set, may move main.
_PROTECTION = """#!/bin/sh
while read -r old new ref; do
    if [ "$ref" = refs/heads/main ] && [ -z "$MERGE_BUTTON" ]; then
        echo "main takes only pull requests" >&2
        exit 1
    fi
done
"""


@contextmanager
def active_run(world, ticket):
    """A run whose process lives as long as this block."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent, world.open() as gate:
        session, process = insert_session(gate, ticket, "work", "a", pinned=False), process_token(agent.pid)
        running = {"process": process, "started_at": now()}
        insert_run(gate, root=None, session=session, ticket=ticket, actor="dev", agent="a", **running)
        yield


class Forge:
    def __init__(self, world, mode="push"):
        self.world = world
        self.repo, self.mate = world.root / "forge.git", world.root / "teammate"
        world.git("init", "-q", "--bare", "--template=", str(self.repo))
        world.gate_git("push", "-q", str(self.repo), "main")
        world.git("clone", "-q", "--template=", str(self.repo), str(self.mate))
        with open(world.config_file, "a") as config:
            config.write(f'\n[upstream]\nurl = "{self.repo}"\nmode = "{mode}"\n')
        if mode == "pr":
            self.protect()

    def protect(self):
        self.hook("pre-receive", _PROTECTION)

    def hook(self, name, script):
        path = self.repo / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(script)
        path.chmod(0o755)

    def git(self, *args):
        """In the teammate's clone."""
        return self.world.git(*args, cwd=self.mate)

    def refs(self):
        listing = self.world.git("ls-remote", "--refs", str(self.repo))
        return {ref: sha for sha, ref in map(str.split, listing.splitlines())}

    def tip(self, branch="main"):
        return self.refs()[f"refs/heads/{branch}"]

    def catch_up(self, branch="main"):
        self.git("fetch", "-q", "origin")
        self.git("checkout", "-q", "-f", "--detach", f"origin/{branch}")

    def commit(self, files, message="A teammate's change"):
        return self.world.commit(files, message, cwd=self.mate)

    def push(self, *args):
        specs = args or ("HEAD:refs/heads/main",)
        self.world.git("push", "-q", "origin", *specs, cwd=self.mate, env={"MERGE_BUTTON": "1"})
        return self.git("rev-parse", "HEAD")

    def land(self, files, message="A teammate's change"):
        self.catch_up()
        self.commit(files, message)
        return self.push()

    def merge_pull_request(self, head, how="squash", also=None):
        """As forges do it: a squash gets a new message, and a rebase gets new commits."""
        self.catch_up()
        if how == "merge":
            self.git("merge", "-q", "--no-ff", "-m", "Merge pull request", f"origin/{head}")
        elif how == "rebase":
            for commit in self.git("rev-list", "--reverse", "--no-merges", f"HEAD..origin/{head}").split():
                self.git("-c", "user.name=Forge", "cherry-pick", commit)
        else:
            self.git("merge", "-q", "--squash", f"origin/{head}")
            self.commit(also or {}, "Squashed (#7)")
        return self.push()
