"""What gets killed. Each scenario sets a scene, names a command, and then does what its user would do next."""

# ruff: noqa: RUF012

import shutil

from gatekeeper.review.tickets import create_ticket
from gatekeeper.store.jobs import jobs_of_run
from gatekeeper.store.runs import list_runs
from tests.support.runs import until
from tests.support.world import LINES, SEED

DAEMON = "setsid sleep 600 >/dev/null 2>&1 &"  # it would outlive the round, unless gatekeeper ends it
PROJECT = {
    **SEED,
    ".gitignore": "/built/\n",
    "check.sh": f"{DAEMON} mkdir -p built && echo ok > built/checked && echo passed\n",
    "setup.sh": "mkdir -p tools && echo tool > tools/tool\n",
}
OURS = LINES.replace("line 2\n", "ours\n")
THEIRS = LINES.replace("line 29\n", "theirs\n")
BOTH = OURS.replace("line 29\n", "theirs\n")


def land(world, name):
    """Only the flag that a kill explains is accepted."""
    flags = [flag["code"] for flag in world.json("ticket", "show", name)["revisions"][-1]["flags"]]
    world.approve(name, *(["--accept=run-failed"] if "run-failed" in flags else []))
    world.cli("merge", name)


def add_check(world):
    world.configure(checks__tests__run="sh check.sh")


def clone_of(world, name="T-1"):
    return world.root / "auth.clones" / name


class Scenario:
    command = ()
    work = {}  # what the user has written when the command starts

    def prepare(self, world):
        raise NotImplementedError

    def written(self, steps):
        """What must not be lost, given the steps that were taken before the end."""
        return self.work

    def is_installed(self):
        return True

    def carry_on(self, world, steps):
        """Finish the job, and return the files that main must then differ in."""
        raise NotImplementedError


class Install(Scenario):
    command = ("gatekeeper", "install", "../auth.git")

    def prepare(self, world):
        shutil.rmtree(world.gate)
        world.git("remote", "remove", "gate")

    def is_installed(self):
        return False

    def carry_on(self, world, steps):
        world.cli(*self.command[1:])
        world.ticket({"a.txt": "a\n"})
        world.refused("not-approved", "HEAD:main")
        land(world, "T-1")
        return {"a.txt": "a\n"}


class Run(Scenario):
    """The agent is `sh`, so the prompt is its script. It commits one file and leaves two more."""

    script = (
        f"{DAEMON} echo one > one.txt; git add one.txt; git commit -qm One; "
        "echo two > two.txt; echo three > three.txt; echo Done"
    )
    command = ("gatekeeper", "run-agent", "T-1", script)

    def prepare(self, world):
        world.write({"private.env": "private\n"})
        add_check(world)
        world.configure(agents__sh__command=["sh"], runner__agent="sh")
        world.configure(runner__setup="sh setup.sh", runner__copy=["private.env"])
        with world.open() as gate:
            create_ticket(gate, "Count")

    def written(self, steps):
        done = [step.file for step in steps if (step.role, step.action) == ("agent", "write")]
        # A write is known to be complete once the agent has gone on to its next one.
        names = [file.rpartition("/")[2] for file in done[:-1] if file.endswith(".txt")]
        return {name: name.replace(".txt", "\n") for name in names}

    def carry_on(self, world, steps):
        files = {f"{word}.txt": f"{word}\n" for word in ("one", "two", "three", "four")}
        rest = [f"echo {files[name].strip()} > {name}" for name in files if name not in self.written(steps)]
        world.cli("run-agent", "T-1", " && ".join([*rest, "git add four.txt", "git commit -qm Four"]))
        land(world, "T-1")
        return files


class Backlog(Scenario):
    """Three tickets are queued at once, so the dispatcher and its workers do all of the work."""

    command = ("gatekeeper", "run-agent", "--all")
    names = ("T-1", "T-2", "T-3")

    def prepare(self, world):
        add_check(world)
        world.configure(agents__sh__command=["sh"], runner__agent="sh", runner__parallel=2)
        with world.open() as gate:
            for name in self.names:
                create_ticket(gate, f"echo sent >> {name}.txt; echo Done")

    def carry_on(self, world, steps):
        with world.open() as gate:
            runs = list_runs(gate)
        assert len(runs) in (0, len(self.names)), "All are queued, or none"
        if not runs:
            world.cli(*self.command[1:])
        until(lambda: not world.jobs())
        with world.open() as gate:
            runs = [(run, jobs_of_run(gate, run.id)[0].sent) for run in list_runs(gate)]
        for run, sent in runs:
            name = run.labels["ticket"]
            if run.outcome == "succeeded":
                assert "check-missing" not in world.blockers(name) or killed_part_of_a_check(world, name)
            else:
                # A part of a living job that is killed, such as git, may fail it. Nothing else may, unsent.
                assert sent or run.outcome == "failed", f"{run.name} was lost as {run.outcome}"
                note = clone_of(world, name) / f"{name}.txt"
                assert not note.exists() or note.read_text() in ("", "sent\n"), "A prompt was sent twice"
                world.cli("run-agent", name, f"echo sent > {name}.txt; echo Done")
        for name in self.names:
            world.cli("check", name)
            land(world, name)
        return {f"{name}.txt": "sent\n" for name in self.names}


def killed_part_of_a_check(world, name):
    """Such a failure is on the run, for all to see."""
    return any(run["notices"] for run in world.json("session", "show", name)["runs"])


class Submit(Scenario):
    command = ("gatekeeper", "submit", "T-1")
    work = {"committed.txt": "committed\n", "new/untracked.txt": "untracked\n", "lines.txt": OURS}

    def prepare(self, world):
        world.cli("ticket", "new", "By hand")
        world.commit({"committed.txt": "committed\n"}, cwd=clone_of(world))
        world.write(self.work, cwd=clone_of(world))

    def carry_on(self, world, steps):
        assert len(world.json(*self.command[1:])["revisions"]) == 1
        land(world, "T-1")
        return self.work


class Check(Scenario):
    command = ("gatekeeper", "check", "T-1")
    work = {"a.txt": "a\n"}

    def prepare(self, world):
        add_check(world)
        world.configure(runner__setup="sh setup.sh")
        world.ticket(self.work)

    def carry_on(self, world, steps):
        world.cli(*self.command[1:])
        land(world, "T-1")
        return self.work


class Merge(Scenario):
    command = ("gatekeeper", "merge", "T-1", "T-2")
    work = {"a.txt": "a\n", "b.txt": "b\n"}

    def prepare(self, world):
        for name, content in self.work.items():
            world.approve(world.ticket({name: content}, f"Add {name}"))

    def carry_on(self, world, steps):
        world.cli(*self.command[1:])
        return self.work


class SignedMerge(Merge):
    """Afterwards, the key from before the kill must vouch for every landing."""

    def prepare(self, world):
        world.configure(receipts__sign=True)
        (world.root / "gate.pem").write_text(world.cli("key").out)
        super().prepare(world)

    def carry_on(self, world, steps):
        world.cli(*Merge.command[1:])
        world.start()
        verified = world.json("verify", "--key", world.root / "gate.pem")
        assert verified["receipts"]["landing"] == len(self.work), verified
        assert verified["key"] == world.json("key")["id"]
        return self.work


class RotateKey(SignedMerge):
    command = ("gatekeeper", "key", "--rotate")

    def prepare(self, world):
        super().prepare(world)
        world.cli("merge", "T-1")


class ParallelMerge(Scenario):
    """Four tickets are checked at once. The second fails, so those behind it are checked again."""

    command = ("gatekeeper", "merge", "--all")
    work = {"a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n"}

    def prepare(self, world):
        world.configure(checks__tests__run="sh check.sh && test ! -e broken")
        for name in ("a.txt", "broken", "b.txt", "c.txt"):
            world.approve(world.ticket({name: self.work.get(name, "")}, f"Add {name}"))

    def carry_on(self, world, steps):
        world.cli("ticket", "close", "T-2")
        for name in ("T-1", "T-3", "T-4"):
            if world.state(name) == "open":
                world.cli("check", name)  # a check that was itself killed has failed
                world.cli("merge", name)
        with world.open() as gate:
            passed = gate.db.execute("SELECT tree FROM check_attempts WHERE status = 'passed'").fetchall()
        trees = world.gate_git("log", "--format=%T", "main").split()[:-1]
        assert set(trees) <= {tree for (tree,) in passed}, "main holds a tree that never passed"
        return self.work


class MergeWhenReady(ParallelMerge):
    """The same, done by the dispatcher and a worker for each ticket."""

    command = ("gatekeeper", "merge", "--all", "--when-ready")


class LandByPush(Scenario):
    command = ("git", "push", "gate", "HEAD:main")
    work = {"a.txt": "a\n"}

    def prepare(self, world):
        world.approve(world.ticket(self.work))

    def carry_on(self, world, steps):
        world.accepted("HEAD:main")
        return self.work


class SubmitByPush(Scenario):
    command = ("git", "push", "gate", "HEAD:refs/for/main")
    work = {"a.txt": "a\n"}

    def prepare(self, world):
        world.commit(self.work)

    def carry_on(self, world, steps):
        world.accepted("HEAD:refs/for/main")
        land(world, "T-1")
        return self.work


class Update(Scenario):
    """main has moved, and the clone holds more than the ticket's revision."""

    command = ("gatekeeper", "ticket", "update", "T-1")
    work = {"lines.txt": OURS, "draft.txt": "draft\n", "README.md": "# Edited\n"}
    theirs = THEIRS

    def prepare(self, world):
        world.cli("ticket", "new", "Ours")
        world.write({"lines.txt": OURS}, cwd=clone_of(world))
        world.cli("submit", "T-1")
        world.write(self.work, cwd=clone_of(world))
        world.land({"lines.txt": self.theirs, "theirs.txt": "theirs\n"})

    def carry_on(self, world, steps):
        self.update_again(world)
        world.cli("submit", "T-1")
        land(world, "T-1")
        return {**self.work, "lines.txt": BOTH, "theirs.txt": "theirs\n"}

    def update_again(self, world):
        world.cli(*self.command[1:])


class UpdateWithConflict(Update):
    theirs = THEIRS.replace("line 2\n", "not ours\n")

    def update_again(self, world):
        world.fails("conflict", *self.command[1:])
        marked = (clone_of(world) / "lines.txt").read_text()
        assert marked.count("<<<<<<<") == 1 and {"ours", "not ours"} <= {*marked.split("\n")}, marked
        world.write({"lines.txt": BOTH}, cwd=clone_of(world))


class Configure(Scenario):
    """This key is also written to git's own settings."""

    command = ("gatekeeper", "config", "set", "limits.pack_size", "12345678")
    work = {"a.txt": "a\n"}

    def prepare(self, world):
        world.ticket(self.work)

    def carry_on(self, world, steps):
        world.cli(*self.command[1:])
        assert world.gate_git("config", "receive.maxInputSize") == self.command[-1]
        land(world, "T-1")
        return self.work


SCENARIOS = {
    "install": Install(),
    "run": Run(),
    "backlog": Backlog(),
    "submit": Submit(),
    "check": Check(),
    "merge": Merge(),
    "merge-signed": SignedMerge(),
    "rotate-key": RotateKey(),
    "merge-parallel": ParallelMerge(),
    "merge-when-ready": MergeWhenReady(),
    "land-by-push": LandByPush(),
    "submit-by-push": SubmitByPush(),
    "update": Update(),
    "update-conflict": UpdateWithConflict(),
    "configure": Configure(),
}
