"""What the demo does."""

from __future__ import annotations

import json
import os
import sys
import time

from gatekeeper.cli import output
from gatekeeper.cli.demo.stage import Stage
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command, GateError

_PATIENCE = 300
_NIGHT = [
    {"title": "Document the prices"},
    {"title": "Give a discount", "body": "10% off every order."},
    {"title": "Charge for shipping", "body": "4.90, and free from 50.00."},
    {"title": "Ship no empty basket", "after": ["Charge for shipping"]},
    {"title": "Support refunds"},
    {"title": "Greet a nameless visitor"},
    {"title": "Speed up the tests"},
    {"title": "Take card payments"},
    {"title": "Move to decimals"},
]
_MORNING = [{"title": "Write a changelog"}, {"title": "Announce the release", "after": ["Write a changelog"]}]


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


def a_morning(stage: Stage) -> None:
    """A night's work, with every kind of evidence, for the workbench."""
    _heading("6. Queue a night's work for the scripted agent, and see what the morning brings.")
    for key, value in (("checks.tests.probe", "true"), ("runner.start_after", "checked")):
        stage.show("gatekeeper", "config", "set", key, value)
    for name, tickets in (("night.json", _NIGHT), ("morning.json", _MORNING)):
        (stage.folder / name).write_text(json.dumps(tickets, indent=2), encoding="utf-8")
    stage.show("gatekeeper", "ticket", "import", "../night.json", "--run")
    _wait_for_the_queue(stage)
    stage.quietly("gatekeeper", "review", "T-2", "--approve")
    stage.quietly("gatekeeper", "ticket", "import", "../morning.json", "--run")
    stage.show("gatekeeper", "status", "--since", "12h")
    output.say()


def _wait_for_the_queue(stage: Stage) -> None:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.jobs import unfinished_jobs

    with Gate(stage.gate) as gate, output.progress("Working") as progress:
        deadline = time.monotonic() + _PATIENCE  # after that, `status` says what still waits and why
        while (left := unfinished_jobs(gate)) and time.monotonic() < deadline:
            progress.doing(f"{count(len({job.ticket for job in left}), 'ticket')} to go")
            time.sleep(0.2)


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
