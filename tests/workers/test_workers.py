"""Checks and runs on two real workers, through the real Temporal server."""

import json
import signal

import pytest

from tests.support.model import Hold, ScriptedModel, bash, calls, says, write
from tests.support.model_protocols import STEP_COST
from tests.support.opencode import prepare_home, use_opencode
from tests.support.programs import require
from tests.support.runs import PAUSE, kill, until

LEASE = "8s"


def attempts(world, name):
    return world.json("ticket", "show", name)["checks"][0]["attempts"]


def waits(world):
    return [job["waiting"] and job["waiting"]["code"] for job in world.jobs()]


def test_a_ticket_from_its_run_to_its_receipt(world, bench, fleet, temporal, tmp_path):
    world.write({".env": "private-words\n", ".git/info/exclude": ".env\n"})
    world.configure(
        checks__unit__run=f"cat .env made && ! test -e {world.gate} && ! test -e bad",
        runner__setup="echo by-set-up > made",
        runner__copy=[".env"],
        receipts__sign=True,
    )
    (tmp_path / "note.txt").write_text("attached-words")
    name = bench.ticket()
    world.cli("ticket", "edit", name, "--attach", tmp_path / "note.txt")
    prompt = f"""
        cat made .git/attachments/note.txt; test -e {world.gate} || echo no-gate; env | grep -c gk_
        git checkout -qb side && echo side > s && git add s && git commit -qm Side && git checkout -q T-1
        echo one > a.txt && git add a.txt && git commit -qm One
        touch bad; gatekeeper check; rm bad; echo two > b.txt
        echo paused; {PAUSE}; gatekeeper finish done 'All prompt-words done.'; exit
    """
    run = bench.start(name, prompt)
    assert waits(world) == ["no-worker"]
    assert "No worker is connected" in world.cli("queue").out

    fleet.add("w1", "w2")
    bench.until_said(run, "paused")
    said, worker = bench.view(run)["answer"], fleet[bench.now(run).worker]
    assert "by-set-up\nattached-wordsno-gate\n0\n" in said
    assert "Check unit: failed" in said  # on the one slot that the run itself holds
    listed = world.json("queue")
    assert listed["jobs"][0]["worker"] == worker.name
    assert {each["name"]: each["busy"] for each in listed["workers"]} == {"w1": 0, "w2": 0, worker.name: 1}
    assert f"running on {worker.name}" in world.cli("queue").out
    assert "R-1 of T-1" in fleet.server.client("dev", "admin").get("/queue").text
    worker.release(name)

    run = bench.wait_until_done(run)
    assert (run.outcome, run.revision, run.confined) == ("succeeded", 1, True)
    assert world.gate_git("diff", "--name-only", "main", run.snapshot).split() == ["a.txt", "b.txt"]
    assert world.gate_git("log", "-1", "--format=%s", f"{run.snapshot}~") == "One"
    assert world.show("s", "refs/gatekeeper/saved/T-1/1") == "side"
    assert (bench.clone() / "b.txt").exists() and not (bench.clone() / "made").exists()
    (checked,) = attempts(world, name)
    assert (checked["status"], checked["confined"], checked["worker"] in fleet) == ("passed", True, True)
    assert "private-words\nby-set-up" in world.cli("check", name, "--fresh").out

    # What a person does in the ticket's clone reaches the worker that has the session.
    (bench.clone() / "by-hand.txt").write_text("mine")
    again = bench.run(name, "git init -q inner; touch inner/file; exit")
    assert (again.worker, again.error.code) == (worker.name, "nested-repository")
    stopped = bench.paused(name, "cat by-hand.txt; rm -r inner; echo three > c.txt")
    world.cli("session", "stop", name)
    stopped = bench.wait_until_done(stopped)
    assert (stopped.outcome, stopped.worker, world.show("c.txt", stopped.ref)) == (
        "stopped",
        worker.name,
        "three",
    )
    assert "mine" in bench.view(stopped)["answer"]
    until(lambda: not worker.sandboxed())

    others = [world.ticket({f"{number}.txt": "x"}) for number in range(3)]
    for each in (name, *others):
        world.approve(each)
    world.cli("merge", name, *others)
    assert {attempts(world, each)[-1]["worker"] for each in others} <= {"w1", "w2"}
    receipt = until(lambda: world.json("why", "a.txt:1").get("receipt"))
    assert f'"worker": "{worker.name}"' in json.dumps(receipt)

    for secret in ("prompt-words", "private-words", worker.token, "cat .env"):
        assert secret.encode() not in temporal.stored()
    assert b"gatekeeper-" in temporal.stored()
    assert not list(fleet.folder.rglob("*.pem")) and not list(fleet.folder.rglob("gate.toml"))
    assert [each.end() for each in fleet.values()] == [0, 0]
    assert "offline" in world.cli("queue").out


def test_real_opencode_asks_costs_and_keeps_its_conversation(world, bench, fleet, home):
    with ScriptedModel() as model:
        use_opencode(world.config_file, home, model, permission={"bash": {"*": "allow", "touch *": "ask"}})
        world.configure(runner__agent="opencode")
        fleet.ports = [int(model.origin.rpartition(":")[2])]
        for worker in fleet.add("w1", "w2"):
            prepare_home(worker.home)
        name, hold = bench.ticket(), Hold()
        model.script("First words", calls(bash("touch asked")), says("Live ", hold, "text."))
        run = bench.start(name, "First words", keep_warm=True)
        assert bench.until_asked(run)["title"] == "bash: touch asked"
        world.cli("session", "answer", name, "--allow")
        bench.until_said(run, "Live")
        hold.release()
        run = bench.wait_until_done(run)
        assert (run.outcome, run.cost_usd) == ("succeeded", pytest.approx(2 * STEP_COST))

        world.configure(runner__budget=STEP_COST)
        model.script(
            "Second words", calls(write("step.txt", "kept")), says("Then ", hold := Hold(), "nothing.")
        )
        second = bench.start(name, "Second words")
        assert waits(world) == ["budget"]
        world.configure(runner__budget=100)
        hold.wait()
        assert bench.now(second).worker == run.worker and "First words" in model.requests[-1].text
        until(
            lambda: (
                world.try_git("--git-dir", str(world.gate), "show", f"{second.ref}:step.txt").out == "kept"
            )
        )

        fleet[run.worker].end(signal.SIGKILL)
        bench.gate.db.execute("UPDATE assignments SET expires = 0")  # a minute later
        bench.gate.db.execute("UPDATE workers SET expires = 0 WHERE name = ?", [run.worker])
        second, paid = bench.wait_until_done(second), len(model.requests)
        assert (second.outcome, second.error.code) == ("interrupted", "worker-lost")
        assert (bench.clone() / "step.txt").read_text() == "kept" and not world.jobs()

        model.script("Third words", calls(bash("cat step.txt")), says("Over."))
        third = bench.run(name, "Third words")
        assert (third.outcome, third.worker != run.worker) == ("succeeded", True)
        assert bench.view(third)["tool_calls"][0]["output"] == "kept"
        assert f"The conversation stayed on {run.worker}" in world.cli("session", "show", name).out
        assert not any("Second words" in request.text for request in model.requests[paid:])


def test_restarts_lose_nothing(world, bench, fleet, temporal):
    (worker,) = fleet.add("w1", slots=2)
    first, second = bench.ticket(), bench.ticket()
    run = bench.paused(first, "echo one > a.txt")
    temporal.kill()
    fleet.server.process.kill()
    fleet.server.stop()
    queued = bench.start(second, "echo two > b.txt")
    worker.release(first)
    until(lambda: not worker.sandboxed())
    fleet.server.start()
    assert bench.wait_until_done(run).outcome == "succeeded"
    until(lambda: "Temporal at" in world.cli("queue").out)
    temporal.start()
    assert bench.wait_until_done(queued).outcome == "succeeded"
    assert bench.view(run)["answer"].count("paused") == 1
    assert (world.show("a.txt", run.ref), world.show("b.txt", queued.ref)) == ("one", "two")

    # A worker that is told to stop first hands in its work.
    run = bench.paused(first, "echo more > c.txt")
    assert worker.end() == 0
    assert (bench.wait_until_done(run).outcome, world.show("c.txt", run.ref)) == ("interrupted", "more")


def test_a_frozen_or_cut_off_worker_loses_its_lease(world, bench, fleet):
    world.configure(checks__unit__run=f"echo begun; {PAUSE}", workers__lease=LEASE)
    fleet.add("w1", "w2")
    name = world.ticket({"a.txt": "a"})
    checking = bench.command("check", name)
    frozen = until(lambda: next((each for each in fleet.values() if each.sandboxed()), None))
    (other,) = (each for each in fleet.values() if each is not frozen)
    frozen.process.send_signal(signal.SIGSTOP)
    until(other.sandboxed)
    frozen.process.send_signal(signal.SIGCONT)
    frozen.until_printed("[lease-lost]")
    assert not frozen.sandboxed()
    (other.folder / "mirror.clones/.checks/1/tree/.git/go").touch()
    assert f"The worker {frozen.name} was" in checking.stdout.read()
    assert [(each["status"], each["worker"]) for each in attempts(world, name)] == [("passed", other.name)]

    world.cli("config", "unset", "checks.unit")
    run = bench.paused(name := bench.ticket(), "echo early > early.txt")
    until(lambda: bench.gate.git.read_ref(run.ref))
    worker = fleet[run.worker]
    worker.wire.cut()
    (worker.folder / "mirror.clones" / name / "late.txt").write_text("late")
    until(lambda: not worker.sandboxed())  # with no word from the gate
    run = bench.wait_until_done(run)
    worker.wire.mend()
    worker.until_printed("The gate answers again")
    assert run.outcome == "interrupted"
    assert world.gate_git("diff", "--name-only", "main", run.ref) == "early.txt"

    # The gate's own process for a run dies: the worker ends the agent, and the work that was sent is saved.
    world.configure(workers__lease="60s")
    run = bench.paused(name, "echo again > again.txt; gatekeeper check")
    kill(run.process)
    until(lambda: not world.jobs())
    until(lambda: not any(each.sandboxed() for each in fleet.values()))
    assert (bench.now(run).outcome, (bench.clone(name) / "again.txt").exists()) == ("interrupted", True)


def test_lfs_content_and_a_review_travel_too(world, bench, fleet):
    require("git-lfs")
    world.git("lfs", "install", "--local")
    world.start()
    world.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old content"})
    world.accepted("HEAD:refs/for/main")
    fleet.add("w1")
    reviewer = ["sh", "-c", """echo '{"summary": "'"$(cat new.bin)"'", "findings": []}'"""]
    world.configure(agents__reader__command=reviewer, review__reviewer="reader")
    world.configure(checks__unit__run="grep 'old content twice' new.bin")
    run = bench.run("T-1", "echo $(cat old.bin) twice > new.bin")
    assert world.show("new.bin", run.ref).startswith("version https://git-lfs")
    assert (bench.clone() / "new.bin").read_text() == "old content twice\n"
    assert attempts(world, "T-1")[-1]["status"] == "passed"
    review = bench.wait_until_done(2)
    assert (review.role, review.worker) == ("review", "w1")
    assert "old content twice" in bench.view(review)["answer"]


def test_unfinished_work_comes_back_as_far_as_it_can_and_the_rest_is_told(world, bench, fleet):
    world.configure(limits__pack_size="2MB", workers__lease=LEASE)
    (worker,) = fleet.add("w1")
    dump = "head -c 3000000 /dev/urandom > dump.bin"

    def files(ref):
        return world.gate_git("diff", "--name-only", "main", ref).split()

    run = bench.paused(name := bench.ticket(), f"echo half > a.txt; {dump}")
    world.cli("session", "stop", name)
    assert files(bench.wait_until_done(run).ref) == ["a.txt"]
    assert "dump.bin" in world.cli("session", "show", name).out
    assert files(bench.run(name, "rm dump.bin").snapshot) == ["a.txt"]

    run = bench.run(name, "git init -q inner; echo y > inner/f; exit 3")
    assert "[nested-repository]" in bench.view(run)["notices"][-1]["message"]

    bench.paused(name, f"rm -r inner; {dump}; git add -A; git commit -qm Dump")
    said = world.cli("session", "stop", name).text
    assert "not all of its work was saved. [too-large]" in said and "is saved at" not in said

    run = bench.paused(name := bench.ticket(), "echo work > w.txt; git add w.txt; git stash -q")
    until(lambda: bench.gate.git.read_ref(run.ref))
    worker.end(signal.SIGKILL)
    assert bench.wait_until_done(run).outcome == "interrupted"
    assert files(f"refs/gatekeeper/saved/{name}/1") == ["w.txt"]


def test_a_worker_confines_and_warms_as_the_gate_does_and_rests_when_full(world, bench, fleet):
    world.configure(
        workers__lease=LEASE,
        sandbox__network="listed",
        checks__unit__run="cat store/mark || (mkdir -p store && echo from-main > store/mark)",
        checks__unit__cache=["store"],
    )
    (worker,) = fleet.add("w1")
    run = bench.run(name := bench.ticket(), f"{require('curl')} -s http://unlisted.example; echo a > a.txt")
    assert [notice["code"] for notice in bench.view(run)["notices"]] == ["host-refused"]
    until(lambda: "from-main" in world.cli("check", name, "--fresh").out)

    world.configure(limits__min_free_disk="1000000GB")
    world.cli("check", name, "--fresh")
    worker.until_printed("limits.min_free_disk")
    until(lambda: not world.json("queue")["workers"][0]["online"])
