"""An ACP agent from the command line to a revision: Claude Code's real adapter and the scripted model."""

import os
import pty

from tests.support.claude import claude_env
from tests.support.model import Call, ScriptedModel, calls, says
from tests.support.runs import PATIENCE, read_until


def test_claude_code_asks_is_answered_as_status_says_and_makes_a_revision(bench, world):
    with ScriptedModel() as model:
        model.script("", calls(Call("Bash", {"command": "echo hi > hello.txt"})), says("Greeted."))
        world.configure(**{f"agents__claude__env__{name}": text for name, text in claude_env(model).items()})
        command = bench.command("run-agent", "T-1", "--agent", "claude")
        shown = read_until(command, "gatekeeper session answer S-1 --deny\n")
        assert "gatekeeper session answer S-1 --allow\n" in shown

        (entry,) = world.json("status")["needs_you"]
        words = entry["next"].split()[1:]
        piped = world.try_cli(*words)
        assert (piped.status, "echo hi > hello.txt" in piped.out, "--allow" in piped.out) == (2, True, True)
        answer_at_a_terminal(bench, words)
        assert command.wait(PATIENCE) == 0, command.stdout.read()

    (run,) = world.json("session", "show", "T-1")["runs"]
    assert (run["outcome"], run["answer"], run["revision"]) == ("succeeded", "Greeted.", 1)
    assert (run["model"].partition("[")[0], run["effort"]) == (model.requests[0].body["model"], None)
    assert world.show("hello.txt", "refs/gatekeeper/tickets/T-1/1") == "hi"
    assert bench.agent_processes() == []


def answer_at_a_terminal(bench, words):
    terminal, inner = pty.openpty()
    command = bench.command(*words, stdin=inner, stdout=inner, stderr=inner)
    os.close(inner)
    with open(terminal, "r+b", buffering=0) as screen:
        shown = b""
        while b"[y]es" not in shown:
            shown += screen.read(4096)
        screen.write(b"y\n")
        assert command.wait(PATIENCE) == 0
