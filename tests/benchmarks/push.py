"""What a push costs: gatekeeper against bare git and gitolite, interleaved in one run.

Needs Debian's gitolite3. It runs behind a stand-in for ssh, so that no network or login is counted.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.big_gate import fill
from tests.benchmarks.scratch import scratch
from tests.support.world import World

SHELL = "/usr/share/gitolite3/gitolite-shell"


class Peer:
    """A server with no notion of review: any commit on its tip is a landing."""

    def __init__(self, root, gitolite):
        self.world, self.env = World.create(root), {}
        self.url = str(root / "plain.git")
        if gitolite:
            self._set_up_gitolite(root)
        else:
            self.world.git("init", "-q", "--bare", "--template=", self.url)
        self.world.git("push", "-q", self.url, "HEAD:refs/heads/main", env=self.env)

    def _set_up_gitolite(self, root):
        (home := root / "gitolite").mkdir()
        subprocess.run(
            ["gitolite", "setup", "-a", "dev"],
            env={**os.environ, "HOME": str(home)},
            check=True,
            capture_output=True,
        )
        ssh = root / "ssh"
        ssh.write_text(
            f'#!/bin/sh\nHOME={home} SSH_CONNECTION=local SSH_ORIGINAL_COMMAND="$2" exec {SHELL} dev\n'
        )
        ssh.chmod(0o755)
        self.url, self.env = "stand-in:testing", {"GIT_SSH": str(ssh), "GIT_SSH_VARIANT": "simple"}

    def prepare_landing(self, number):
        self.world.commit({"work.txt": str(number)})


class Gated:
    """With `squash`, main has moved since the revision, so the hook must replay the change."""

    def __init__(self, root, squash=False, big=False, rules=0):
        self.world, self.squash, self.env = World.create(root), squash, {}
        self.url = str(self.world.gate)
        if big:
            fill(self.world)
        with self.world.config_file.open("a") as config:
            for number in range(rules):
                paths = f'["area{number}", "**/*.{{a,b}}{number}", "*{number}.txt"]'
                demand = "approvals = 0" if number % 2 else 'owners = ["lead"]'
                config.write(f"[rules.r{number}]\npaths = {paths}\n{demand}\n")

    def prepare_landing(self, number):
        world = self.world
        world.start()
        behind = self.squash and number > 0
        name = world.ticket({f"{number}.txt": "x"}, on="HEAD~1" if behind else "HEAD")
        world.approve(name, actor="lead")
        if behind:
            revision = world.head()
            world.start()
            world.git("merge", "-q", "--squash", revision)
            world.commit({}, f"Squashed\n\nTicket: {name}")


def timed_push(server, refspecs):
    argv, env = ["git", "push", "-q", server.url, *refspecs], {**os.environ, **server.env}
    start = time.perf_counter()
    subprocess.run(argv, cwd=server.world.checkout, env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def race(servers, rounds, prepare):
    """Median seconds for each server. The order is shuffled every round, and the first round is dropped."""
    dice, times = random.Random(1), {name: [] for name in servers}
    for number in range(rounds + 1):
        refspecs = {name: prepare(server, number) for name, server in servers.items()}
        for name in dice.sample(list(servers), len(servers)):
            times[name].append(timed_push(servers[name], refspecs[name]))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def landing(server, number):
    server.prepare_landing(number)
    return ["HEAD:refs/heads/main"]


def branches(server, number):
    server.world.commit({"free.txt": str(number)})
    return [f"HEAD:refs/heads/free-{number}/{index}" for index in range(200)]


def report(title, medians):
    print(title)
    for name, seconds in medians.items():
        print(f"  {name:<36}{seconds * 1000:8.0f} ms  {seconds / medians['gitolite']:5.2f}x gitolite")


def main():
    if not (shutil.which("gitolite") and os.path.exists(SHELL)):
        sys.exit("This benchmark needs gitolite: apt-get install gitolite3")
    with scratch() as root, tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        peers = {"bare git": Peer(root / "bare", False), "gitolite": Peer(root / "lite", True)}
        gates = {
            "fast-forward": Gated(root / "new"),
            "squash onto a moved main": Gated(root / "squash", squash=True),
            "fast-forward, 10,000 tickets": Gated(root / "big", big=True),
            "fast-forward, 50 rules": Gated(root / "rules", rules=50),
            "squash, 50 rules": Gated(root / "squash-rules", squash=True, rules=50),
            "fast-forward, in memory": Gated(Path(memory)),
        }
        medians = race({**peers, **gates}, 40, landing)
        report("One landing (n=40; target 0.8x gitolite, then 0.55x)", medians)
        ratio = medians["fast-forward, 10,000 tickets"] / medians["fast-forward"]
        print(f"  10,000 tickets, 200 open: {ratio:.2f}x a new gate (target 1.2x)")
        for ruled, plain in (("fast-forward", "fast-forward"), ("squash", "squash onto a moved main")):
            ratio = medians[f"{ruled}, 50 rules"] / medians[plain]
            print(f"  50 rules, {ruled}: {ratio:.2f}x a gate with none (target 1.15x)")
        ratio = medians["fast-forward"] / medians["fast-forward, in memory"]
        print(f"  On the disk: {ratio:.2f}x a gate in memory, whose syncs cost nothing")
        report(
            "200 free branches (n=5; target 0.1x)",
            race({**peers, "gatekeeper": gates["fast-forward"]}, 5, branches),
        )


if __name__ == "__main__":
    main()
