"""A night: forty tickets on a project with a real pytest suite, and all that can go wrong with nobody there.

Until the morning the test only reads the database, since any command would wake the queue.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from gatekeeper.store.holds import Wait, list_holds, set_hold
from gatekeeper.store.jobs import unfinished_jobs
from gatekeeper.store.runs import list_runs
from tests.support.model import ScriptedModel, calls, fails, says, write
from tests.support.model_protocols import STEP_COST
from tests.support.opencode import use_opencode
from tests.support.programs import require
from tests.support.runs import PATIENCE, RunBench, kill_everything
from tests.support.world import World

PROJECT = {
    "shop.py": 'def label(amount):\n    return f"{amount}"\n',
    "test_shop.py": 'import shop\n\n\ndef test_label():\n    assert "5" in shop.label(5)\n',
}
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]

# `part NAME VALUE [PARENT...]` writes a module that needs its parents' modules, and a test that wants 1.
AGENT = r"""
prompt=$(cat) scratch=$1
part() {
    name=$1 value=$2; shift 2
    { for parent; do echo "import $parent"; done; echo "VALUE = $value"; } > $name.py
    printf 'import %s\n\n\ndef test_value():\n    assert %s.VALUE == 1\n' $name $name > test_$name.py
}
label() { printf 'def label(amount):\n    return f"%s"\n' "$1" > shop.py; }
case $GATEKEEPER_TICKET:$prompt in
    T-3:*) part invoice 1 tax ;;
    T-4:*) if [ -e half.txt ]; then part stock 1; else echo half > half.txt; touch $scratch/midway; sleep 3600; fi ;;
    T-5:*) printf '%s\n' "import os" "import stock" "def test_server():" \
        "    was_warm = os.path.exists('$scratch/warm')" \
        "    open('$scratch/warm', 'w').close()" "    assert was_warm" > test_server.py ;;
    T-6:*) part reorder 1 stock ;;
    T-7:*"Check tests failed"*) part cart 1 ;;
    T-7:*) part cart 2 ;;
    T-8:*) part coupon 1 cart ;;
    T-9:*) part shipping 1 cart ;;
    T-10:*) part order 1 coupon shipping ;;
    T-11:*) label '${amount}' ;;
    T-12:*conflict*) label '${amount:.2f}' ;;
    T-12:*) label '{amount:.2f}' ;;
    T-13:*"Check tests failed"*) part refund 3 ;;
    T-13:*) part refund 2 ;;
    T-15:*) echo "The disk image is missing." >&2; exit 1 ;;
    T-16:*) echo Nothing to do.; exit ;;
    *) part item${GATEKEEPER_TICKET#T-} 1 ;;
esac
echo worked >> $GATEKEEPER_TICKET.log.md  # so that a run which was killed at its very end has more to do
echo Done.
"""
BACKLOG = [
    {"title": "Meet a usage limit", "agent": "opencode", "priority": 2},
    {"title": "Meet an outage", "agent": "opencode", "after": ["Meet a usage limit"]},
    {"title": "Build on OpenCode's work", "after": ["Meet an outage"]},
    {"title": "Be killed midway", "priority": 1},
    {"title": "Add a flaky test", "after": ["Be killed midway"]},
    {"title": "Build on a flaky test", "after": ["Add a flaky test"]},
    {"title": "Be wrong at first"},
    {"title": "Go left", "after": ["Be wrong at first"]},
    {"title": "Go right", "after": ["Be wrong at first"]},
    {"title": "Join both", "after": ["Go left", "Go right"]},
    {"title": "Show the currency"},
    {"title": "Show two decimals"},
    {"title": "Stay wrong"},
    {"title": "Build on what stays wrong", "after": ["Stay wrong"]},
    {"title": "Crash"},
    {"title": "Change nothing"},
    *({"title": f"Add item {number}"} for number in range(17, 41)),
]
# Each with words of its true reason.
STUCK = {
    "T-13": ("needs_you", "check-failed", "review.max_rounds"),
    "T-14": ("waiting", "waiting", "T-13"),
    "T-15": ("needs_you", "run-failed", "The disk image is missing."),
    "T-16": ("needs_you", "no-changes", "without changing anything"),
}


class Night:
    def __init__(self, bench, model, scratch):
        self.bench, self.world, self.gate = bench, bench.world, bench.gate
        self.model, self.scratch = model, scratch

    def until(self, condition):
        """It gives up only when the queue has stood still, so a slow machine may take as long as it needs."""
        seen, since = None, time.monotonic()
        while not (result := condition()):
            if (jobs := [(job.id, job.state) for job in unfinished_jobs(self.gate)]) != seen:
                seen, since = jobs, time.monotonic()
            assert time.monotonic() - since < PATIENCE, self.world.cli("status").out
            time.sleep(0.2)
        return result

    def wait_of(self, ticket, code):
        waits = (job.waiting for job in unfinished_jobs(self.gate, ticket))
        return next((wait for wait in waits if wait and wait.code == code), None)

    def until_at_rest(self):
        self.until(lambda: [job.ticket for job in unfinished_jobs(self.gate)] == [14])

    def let_the_time_come(self):
        """In place of waiting for the provider for hours."""
        for account, hold in list_holds(self.gate).items():
            set_hold(self.gate, account, Wait(hold.code, hold.cause, until=time.time() + 1))

    def cut_the_power(self):
        kill_everything(self.gate)
        while processes := self.bench.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def runs(self, ticket):
        return sorted(list_runs(self.gate, ticket=ticket), key=lambda run: run.id)

    def endings(self, ticket):
        return [run.error.code if run.outcome == "failed" else run.outcome for run in self.runs(ticket)]

    def inbox(self):
        view = self.world.json("status", "--all")
        assert view["health"] == view["warnings"] == []
        sections = ("needs_you", "running", "waiting", "in_review", "ready", "not_started")
        return {entry["id"]: {**entry, "section": name} for name in sections for entry in view[name]}


@pytest.fixture
def night(tmp_path, home, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    world, scratch = World.create(tmp_path / "night", PROJECT), tmp_path / "scratch"
    scratch.mkdir()
    (scratch / "agent.sh").write_text(AGENT)
    with ScriptedModel() as model, closing(RunBench(world)) as bench:
        use_opencode(world.config_file, home, model)
        world.configure(
            sandbox__mode="required",
            sandbox__write=[str(scratch)],
            agents__sh__command=["sh", str(scratch / "agent.sh"), str(scratch)],
            checks__tests__run=f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {' '.join(PYTEST)}",
            runner__parallel=3,
            runner__start_after="checked",
            runner__resume=True,
            runner__resolve_conflicts=True,
            runner__budget=f"{2.5 * STEP_COST:.6f}",  # T-1 takes three steps
            review__max_rounds=1,
        )
        yield Night(bench, model, scratch)


@pytest.mark.timeout(1500)  # for a busy machine: a queue that stands still is noticed much sooner
def test_a_night(night):
    world, model, start = night.world, night.model, night.world.tip()
    limit = fails(429, "The usage limit has been reached", retry_after=7200, type="usage_limit_reached")
    model.script("Meet a usage limit", calls(write("price.py", "VALUE = 1\n")), limit)
    test = "import price\n\n\ndef test_value():\n    assert price.VALUE == 1\n"
    model.script("cut short", calls(write("test_price.py", test)), says("Done."))
    model.script("Meet an outage", fails(503, "Overloaded", retry_after=0))
    (backlog := night.scratch / "backlog.json").write_text(json.dumps(BACKLOG))
    world.cli("ticket", "import", backlog, "--run")

    night.until(lambda: night.wait_of(1, "usage-limit") and (night.scratch / "midway").exists())
    night.cut_the_power()
    world.cli("status")
    night.until(lambda: night.endings(4) == ["interrupted", "succeeded"])
    assert night.wait_of(1, "usage-limit"), "the limit outlasts the kill, and holds back only OpenCode"
    night.let_the_time_come()

    spent = night.until(lambda: night.wait_of(2, "budget"))
    assert not night.runs(2)[0].started_at
    world.obey(f"next: {spent.next_step}")
    night.until(lambda: len(night.runs(2)) > 1)
    finish = calls(write("tax.py", "import price\n")), says("Done.")
    model.script("Meet an outage", *finish)
    model.script("cut short", *finish)
    night.let_the_time_come()
    night.until_at_rest()

    inbox = night.inbox()
    assert (world.tip(), len(inbox)) == (start, len(BACKLOG))
    for name, (section, code, words) in STUCK.items():
        entry = inbox.pop(name)
        assert (entry["section"], entry["code"]) == (section, code)
        assert words in entry["message"]
    assert {name: (entry["code"], entry["flags"]) for name, entry in inbox.items()} == dict.fromkeys(
        inbox, ("ready-for-review", [])
    )
    assert night.endings(1) == ["usage-limit", "succeeded"]
    assert night.runs(1)[0].session == night.runs(1)[1].session
    assert (night.endings(2)[0], night.endings(2)[-1]) == ("provider-error", "succeeded")
    assert (night.endings(5), "flaky" in inbox["T-5"]["message"]) == (["succeeded"], True)
    assert {name: entry["conflicts_with"] for name, entry in inbox.items() if entry["conflicts_with"]} == {
        "T-11": ["T-12"],
        "T-12": ["T-11"],
    }
    assert "coupon.py" not in world.cli("diff", "T-10").out

    for name in inbox:
        world.cli("review", name, actor="reviewer")
    world.cli("review", *inbox, "--approve", actor="reviewer")
    results = json.loads(world.try_cli("merge", "--all", "--json").out)["results"]
    assert (len(results), [result["id"] for result in results if result["blockers"]]) == (
        len(inbox),
        ["T-12"],
    )
    night.until(lambda: night.runs(12)[-1].revision == 2)
    night.until_at_rest()
    assert night.inbox()["T-12"]["code"] == "ready-for-review", "a resolved conflict is a new change"
    world.cli("review", "T-12", actor="reviewer")
    world.approve("T-12", "--merge")

    assert night.inbox().keys() == STUCK.keys()
    assert (world.show("half.txt"), "${amount:.2f}" in world.show("shop.py")) == ("half", True)
    landed = world.gate_git("rev-list", f"{start}..main").split()
    assert len(landed) == len(inbox)
    world.git("fetch", "-q", "gate")
    for commit in landed:
        world.start(commit)
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        tested = subprocess.run(PYTEST, cwd=world.checkout, env=env, capture_output=True, text=True)
        assert tested.returncode == 0, tested.stdout
    world.cli("audit")
