"""A few random rounds, and the steps at which a kill can do the most harm."""

import os
import sys

import pytest

from tests.faults.bench import Bench
from tests.faults.harness import Harness, choose_kill
from tests.faults.steps import Step
from tests.faults.tracer import Kill, Trace
from tests.support.runs import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The tracer needs Linux.")
CLONE = "auth.clones/T-1"


@pytest.mark.parametrize("name", ["install", "merge", "submit-by-push"])
def test_a_random_round(tmp_path, name):
    _, kill, outcome = Harness(tmp_path, seed=1, names=[name], at="auth.git/").play(1)
    assert outcome.killed and not outcome.failure, f"{kill}\n{outcome.failure}"


@pytest.mark.parametrize(
    ("name", "role", "action", "file"),
    [
        ("land-by-push", "git receive-pack", "rename", "auth.git/refs/heads/main.lock"),
        ("merge-parallel", "git receive-pack", "rename", "auth.git/refs/heads/main.lock"),
        ("merge-signed", "git update-ref", "rename", "auth.git/refs/notes/gatekeeper.lock"),
        ("submit", "git update-ref", "rename", "auth.git/refs/gatekeeper/tickets/T-1/1.lock"),
        ("run", "worker", "rename", f"{CLONE}/.gatekeeper-draft-*"),
        ("backlog", "dispatcher", "write", "auth.git/gatekeeper/gate.db-wal"),
        ("backlog", "agent", "write", f"{CLONE}/T-1.txt"),
        ("update", "git merge-recursive", "write", f"{CLONE}/draft.txt"),
        ("update-conflict", "git checkout", "rename", f"{CLONE}/.git/refs/heads/T-1.lock"),
    ],
)
def test_a_step_at_which_a_kill_can_do_harm(tmp_path, name, role, action, file):
    outcome = Bench(tmp_path, name, sandbox="off").play(Kill(Step(role, action, file), 1, "tree"))
    assert role in outcome.killed and not outcome.failure, outcome.failure


def test_the_next_command_ends_an_unconfined_check_whose_command_was_killed(tmp_path):
    step = Step("check.sh", "write", "auth.clones/.checks/1/tree/built/checked")
    outcome = Bench(tmp_path, "check", sandbox="off").play(Kill(step, 1, "command"))
    assert outcome.killed == ["command"] and not outcome.failure, outcome.failure


@pytest.mark.parametrize(
    ("victim", "killed", "made"),
    [
        ("itself", ["inner.sh"], "a c"),
        ("command", ["outer.sh"], "a b"),
        ("tree", ["outer.sh", "inner.sh"], "a"),
    ],
)
def test_a_kill_lands_exactly_at_its_step(tmp_path, victim, killed, made):
    (tmp_path / "outer.sh").write_text("sh inner.sh; echo > made/c")
    (tmp_path / "inner.sh").write_text("echo > made/a; exec mkdir made/b")
    (tmp_path / "made").mkdir()
    kill = Kill(Step("inner.sh", "mkdir", "made/b"), 1, victim)
    with Trace(["sh", "outer.sh"], tmp_path, tmp_path, tmp_path / "printed", kill) as trace:
        assert trace.survivors(60) == []
    assert (trace.killed, sorted(os.listdir(tmp_path / "made"))) == (killed, made.split())


def test_a_process_that_outlives_its_command_is_noticed(tmp_path):
    with Trace(["sh", "-c", "setsid sleep 600 &"], tmp_path, tmp_path, tmp_path / "printed") as trace:
        assert trace.command_ends(60)
        assert len(until(lambda: trace.survivors(0.2))) == 1
    assert trace.survivors(0) == []


def test_a_round_can_be_replayed_whatever_the_order_of_its_steps():
    steps = {Step("command", "write", str(number)): 3 for number in range(50)}
    kills = [choose_kill(steps, seed) for seed in range(10)]
    assert kills == [choose_kill(dict(reversed(steps.items())), seed) for seed in range(10)]
    assert len(set(kills)) > 5
