import platform
import re
from pathlib import Path

import click

from gatekeeper.cli.implied_ticket import with_ticket
from gatekeeper.cli.main import TASKS, cli
from gatekeeper.repo.candidates import candidate_commit
from gatekeeper.store.tickets import get_ticket
from tests.support.sandbox import refusal

IN_A_CLONE = """
check | check T-2
check tests --fresh | check T-2 tests --fresh
check 1 tests
diff t-1
shell -- ls -l | shell T-2 -- ls -l
submit -m T-1 | submit T-2 -m T-1
revert | revert T-2
run-agent --model 5 Continue | run-agent T-2 --model 5 Continue
run-agent - | run-agent T-2 -
run-agent T-1x
run-agent --all
run-agent --new Title
review --approve | review T-2 --approve
review --next
merge --when-ready | merge T-2 --when-ready
merge --all
queue retry | queue retry T-2
queue withdraw | queue withdraw T-2
session answer Red | session answer T-2 Red
session show S-1
ticket edit --body-file missing | ticket edit T-2 --body-file missing
ticket close | ticket close T-2
ticket update | ticket update T-2
ticket new Title
cost
session list
upstream publish
queue
"""


def test_inside_a_clone_its_ticket_is_meant_unless_something_else_is(world, first_world, monkeypatch):
    world.cli("ticket", "new", "First")
    clone = Path(world.json("ticket", "new", "Second")["clone"])
    world.write({"deep/a.txt": "a"}, cwd=clone)
    world.cli("submit", cwd=clone / "deep")
    assert world.json("ticket", "show", cwd=clone)["revisions"][0]["number"] == 1
    assert world.json("--gate", world.gate, "ticket", "show", cwd=clone)["id"] == "T-2"
    assert world.try_cli("--gate", first_world.gate, "ticket", "close", cwd=clone).status == 2
    assert world.try_cli("ticket", "close").status == 2
    assert world.try_cli("diff", "--nonsense", cwd=clone).status == 2

    monkeypatch.chdir(clone)
    for line in IN_A_CLONE.strip().splitlines():
        typed, _, meant = line.partition(" | ")
        assert with_ticket(click.Context(cli), cli, typed.split()) == (meant or typed).split()


def test_help_puts_every_command_under_one_task_with_the_daily_ones_first(world):
    listed = re.findall(r"(?m)^  ([a-z][a-z-]+)  ", world.cli("--help").out)
    assert listed[0] == "status"
    assert sorted(listed) == cli.list_commands(click.Context(cli))
    assert set(listed) <= {name for names in TASKS.values() for name in names}


def test_a_cut_list_says_how_much_is_left_out(world):
    names = [f"{number:02}.txt" for number in range(12)]
    late = world.ticket(dict.fromkeys(names, "one"))
    world.land(dict.fromkeys(names, "other"))
    with world.open() as gate:
        assert "09.txt and 2 more" in refusal(candidate_commit, gate, get_ticket(gate, late)).message
        assert "--lines" not in world.cli("log").err
        for _ in range(51):
            gate.log.info("filler")
    assert "--lines" in world.cli("log").err


def test_install_on_native_windows_points_to_wsl(world, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    steps = {warning["code"]: warning["next"] for warning in world.json("install")["warnings"]}
    assert steps["untested-system"].endswith("wsl --install")
