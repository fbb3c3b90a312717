"""What the demo does."""

from __future__ import annotations

import json
import os
import sys

from gatekeeper.cli import output
from gatekeeper.cli.demo.stage import Stage
from gatekeeper.policy.problem import Command, GateError


def one_ticket(stage: Stage) -> None:
    """From a checkout to a landed ticket, by way of a refused push."""
    _heading("1. Make a gate: a bare repository whose hooks guard main.")
    stage.show("gatekeeper", "install", "../shop.git")
    stage.show(
        "gatekeeper", "config", "set", "checks.tests.run", f"{os.path.basename(sys.executable)} -m unittest"
    )
    stage.quietly(
        "gatekeeper",
        "config",
        "set",
        "agents.scripted.command",
        json.dumps([sys.executable, str(stage.agent)], ensure_ascii=False),
    )
    stage.quietly("gatekeeper", "config", "set", "runner.agent", "scripted")

    _heading("2. Open a ticket and let an agent work. This agent is scripted, so it needs no model or key.")
    stage.show("gatekeeper", "ticket", "new", "Add a greeting")
    stage.show("gatekeeper", "run-agent", "T-1")

    _heading("3. Try to push the work to main. Nobody has reviewed it, so the repository refuses.")
    revision = stage.ask("ticket", "show", "T-1")["revisions"][-1]["commit"]
    before = stage.quietly("git", "ls-remote", "gate", "refs/heads/main")
    stage.show("git", "push", "gate", f"{revision[:12]}:main", expect=1)
    if stage.quietly("git", "ls-remote", "gate", "refs/heads/main") != before:
        raise GateError("demo-failed", "main moved although the push was refused.", Command("doctor"))

    _heading("4. Read the change and approve it.")
    stage.show("gatekeeper", "review", "T-1")
    stage.show("gatekeeper", "review", "T-1", "--approve")

    _heading("5. Land it. This is a real push too, and now the hooks accept it.")
    stage.show("gatekeeper", "merge", "T-1")
    stage.show("git", "pull", "--quiet", "gate", "main")
    stage.show("git", "log", "-1", "--format=%h %B")
    stage.show("gatekeeper", "audit")


def a_busy_day(stage: Stage) -> None:
    """Tickets in every state, for the workbench."""
    _heading("6. Give the scripted agent more to do.")
    with output.progress("Working") as progress:
        for title, status in (
            ("Document the prices", 0),
            ("Give a discount", 0),
            ("Speed up the tests", 0),
            ("Move to decimals", 1),
        ):
            progress.doing(title)
            stage.quietly("gatekeeper", "run-agent", "--new", title, expect=status)
        stage.quietly("gatekeeper", "review", "T-2", "--approve")
        stage.quietly("gatekeeper", "ticket", "new", "Support gift cards", "--after", "T-3")
        stage.quietly("gatekeeper", "run-agent", "--new", "Write a changelog", "--detach")
    stage.show("gatekeeper", "status")
    output.say()


def stop_agents(stage: Stage) -> None:
    from gatekeeper.jobs.run_control import stop_session
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.sessions import list_sessions

    with Gate(stage.gate) as gate:
        for session in list_sessions(gate):
            stop_session(gate, session)


def _heading(text: str) -> None:
    output.say()
    output.say((text, "bold magenta"))
