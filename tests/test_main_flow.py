"""The main job from end to end, as a user types it: real programs, real OpenCode, and a scripted model."""

import json
import re
import subprocess

import pytest

from tests.support.model import Hold, ScriptedModel, Thought, bash, calls, says, write
from tests.support.model_protocols import STEP_COST, STEP_TOKENS
from tests.support.opencode import use_opencode
from tests.support.runs import PATIENCE, read_until

GREETING = 'def greet(name):\n    return f"Hello, {name}!"\n'


class User:
    def __init__(self, checkout):
        self.checkout = checkout

    def tries(self, *words):
        return subprocess.run(words, cwd=self.checkout, capture_output=True, text=True, timeout=PATIENCE)

    def types(self, *words):
        done = self.tries(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def main_of_the_gate(self):
        return self.types("git", "ls-remote", "gate", "refs/heads/main").split()[0]


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path / "my project")
    user.checkout.mkdir()
    (user.checkout / "README.md").write_text("# Project\n")
    user.types("git", "init", "-q")
    user.types("git", "add", ".")
    user.types("git", "commit", "-qm", "Start")
    return user


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def test_from_install_to_a_landing(user, model, home):
    user.types("gatekeeper", "install")
    start = user.main_of_the_gate()
    use_opencode(user.types("git", "remote", "get-url", "gate") + "/gatekeeper/gate.toml", home, model)
    assert "T-1" in user.types("gatekeeper", "ticket", "new", "Add a greeting")

    hold = Hold()
    model.script(
        "Add a greeting",
        calls(Thought("A function will do."), "Writing it.", write("greet.py", GREETING)),
        calls(bash("git push origin HEAD:main; grep -c Hello greet.py")),
        says("Added greet().\n", "It takes", hold, " a name."),
    )
    command = ["gatekeeper", "run-agent", "T-1"]
    with subprocess.Popen(command, cwd=user.checkout, stdout=subprocess.PIPE, text=True) as running:
        live = read_until(running, "Added greet().")  # while the model is still in mid-reply
        hold.release()
        shown = live + running.stdout.read()
    assert running.returncode == 0, shown
    assert "write  greet.py" in live
    assert all(
        words in shown for words in ("It takes a name.", "mock/m1", "$0.0003", "gatekeeper review T-1")
    )
    assert "ticket T-1" in model.requests[0].text

    revision = re.search(r"\b[0-9a-f]{40}\b", shown)[0]
    refusal = user.tries("git", "push", "gate", f"{revision}:main")
    assert refusal.returncode != 0
    assert "[not-approved]" in refusal.stderr
    assert "gatekeeper review T-1" in refusal.stderr
    assert user.main_of_the_gate() == start

    model.script("What does it return", says("A string."))
    user.types("gatekeeper", "run-agent", "T-1", "What does it return?")
    assert "It takes a name." in model.requests[-1].text
    first, second = json.loads(user.types("gatekeeper", "session", "show", "T-1", "--json"))["runs"]
    assert (first["outcome"], first["error"], first["model"]) == ("succeeded", None, "mock/m1")
    assert (first["answer"], second["answer"]) == ("Added greet().\nIt takes a name.", "A string.")
    assert first["notes"] == "A function will do.\n\nWriting it."
    assert [call["name"] for call in first["tool_calls"]] == ["write", "bash"]
    assert first["tokens"] == {kind: 3 * number for kind, number in STEP_TOKENS.items()}
    assert first["cost_usd"] == pytest.approx(3 * STEP_COST)

    assert '+    return f"Hello, {name}!"' in user.types("gatekeeper", "review", "T-1")
    user.types("gatekeeper", "review", "T-1", "--approve")
    assert "git pull gate main" in user.types("gatekeeper", "merge", "T-1")
    user.types("git", "pull", "gate", "main")
    assert (user.checkout / "greet.py").read_text() == GREETING
    assert user.types("git", "log", "--format=%s").splitlines() == ["Add a greeting", "Start"]
    assert user.types("git", "status", "--porcelain") == ""
    assert json.loads(user.types("gatekeeper", "ticket", "show", "T-1", "--json"))["state"] == "merged"
    user.types("gatekeeper", "audit")
