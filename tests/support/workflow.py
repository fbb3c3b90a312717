"""Short cuts for tests of checks, rounds and landings, on a `World`."""

import sys
import time
from pathlib import Path

from gatekeeper.reports.inbox import SECTIONS
from tests.support.world import LINES

PATIENCE = 120


def add_check(world, command="test ! -e broken", name="tests", **settings):
    """Unconfined, so that the command can also touch the test's own files."""
    keys = {f"checks__{name}__{key}": value for key, value in {"run": command, **settings}.items()}
    world.configure(sandbox__mode="off", **keys)


def add_agent(world, name, script):
    """A `command` agent that runs Python. The script has `prompt`, and `turn`, which counts from 1."""
    folder = world.root / "agents" / name
    folder.mkdir(parents=True)
    start = (
        "import json, os, subprocess, sys, time\nfrom pathlib import Path\n"
        f"prompt, folder = sys.stdin.read(), Path({str(folder)!r})\n"
        "turn = len(list(folder.glob('*.prompt'))) + 1\n"
        "(folder / f'{turn}.prompt').write_text(prompt)\n"
    )
    (folder / "agent.py").write_text(start + script)
    command = [sys.executable, "-S", str(folder / "agent.py")]
    world.configure(**{"sandbox__mode": "off", f"agents__{name}__command": command})


def prompts_to(world, name):
    return [path.read_text() for path in sorted((world.root / "agents" / name).glob("*.prompt"))]


def attempts(world):
    with world.open() as gate:
        return [status for (status,) in gate.db.execute("SELECT status FROM check_attempts ORDER BY id")]


def approved(world, files, title="A change", **fields):
    name = world.ticket(files, title, **fields)
    world.approve(name)
    return name


def with_line(number, text, lines=LINES):
    return {"lines.txt": lines.replace(f"line {number}\n", f"{text}\n")}


def clone_of(world, name):
    return Path(world.gate.with_suffix(".clones"), name)


def inbox_entry(world, name, actor=None):
    """The ticket's entry in `status`, with its `section`."""
    view = world.json("status", actor=actor)
    view["running"] = [entry for entry in view["running"] if entry not in view["waiting"]]
    lists = {section: entries for section, entries in view.items() if section in SECTIONS}
    (found,) = [
        {**one, "section": key} for key, entries in lists.items() for one in entries if one["id"] == name
    ]
    return found


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return value
