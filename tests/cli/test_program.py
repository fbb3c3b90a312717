"""What holds for every command: finding the gate, errors, and the terminal."""

import json
import os
import subprocess
import sys

import pytest

from gatekeeper.cli import main
from gatekeeper.review import views


def run(world, *args, **env):
    return subprocess.run(
        ["gatekeeper", *args], cwd=world.checkout, env={**os.environ, **env}, capture_output=True, text=True
    )


def on_a_terminal(world, *args, **env):
    code = "import pty, sys; pty.spawn(sys.argv[1:])"
    env = {**os.environ, "TERM": "xterm", **env}
    argv = [sys.executable, "-c", code, "gatekeeper", *args]
    return subprocess.run(
        argv, cwd=world.checkout, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    ).stdout


def test_the_gate_is_found_from_a_checkout_a_clone_or_itself(world, tmp_path, monkeypatch):
    clone = world.json("ticket", "new", "Work")["clone"]
    (world.checkout / "sub").mkdir()
    for folder in (world.checkout / "sub", clone, world.gate / "hooks"):
        assert world.json("ticket", "show", "t-1", cwd=folder)["title"] == "Work"
    assert "gatekeeper install" in world.fails("no-gate", "ticket", "list", cwd=tmp_path).err
    assert world.json("--gate", world.gate, "ticket", "show", "1", cwd=tmp_path)["id"] == "T-1"
    monkeypatch.setenv("GATEKEEPER_GATE", str(world.gate))
    assert world.json("ticket", "show", "1", cwd=tmp_path)["id"] == "T-1"


@pytest.mark.parametrize("name", ["T-2", "x", "T-", "9" * 30, "²"])
def test_a_wrong_ticket_is_an_error_in_json_too(world, name):
    result = world.fails("no-ticket", "ticket", "show", name, "--json")
    assert set(json.loads(result.out)["error"]) == {"code", "message", "next"}
    assert world.log()[-1]["code"] == "no-ticket"


def test_wrong_usage_exits_with_2(world):
    result = world.try_cli("reveiw", "T-1")
    assert (result.status, "Did you mean 'review'" in result.err) == (2, True)
    assert world.try_cli("review", "T-1", "--merge").status == 2


def test_a_bug_shows_its_cause_and_logs_its_traceback(world, monkeypatch):
    world.ticket({"a": "a"})
    monkeypatch.setattr(views, "TicketView", lambda *_: 1 / 0)
    result = world.fails("unexpected", "ticket", "show", "T-1")
    assert "division by zero" in result.err
    assert "Traceback" not in result.text
    assert "ZeroDivisionError" in world.log()[-1]["traceback"]
    assert "Traceback" in world.cli("log", "--level", "error").out


def test_log_filters_by_ticket_and_event(world):
    world.ticket({"a": "a"})
    world.ticket({"b": "b"})
    assert [entry["ticket"] for entry in world.json("log", "--ticket", "2", "--event", "submit")] == ["T-2"]
    assert len(world.cli("log", "-n", "1").out.splitlines()) == 1


def test_color_and_pager_only_on_a_terminal_and_never_from_content(world):
    world.ticket({"a": "\x1b[2J[bold]x\u202e\n"})
    piped = run(world, "diff", "T-1", PAGER="sed s/^/paged:/").stdout
    assert "+\\x1b[2J[bold]x\\u202e\n" in piped
    assert "\x1b" not in piped
    assert "paged:" not in piped
    assert "\x1b[32m+\\x1b[2J" in on_a_terminal(world, "diff", "T-1", PAGER="cat")
    plain = on_a_terminal(world, "diff", "T-1", PAGER="sed s/^/paged:/", NO_COLOR="1")
    assert "paged:+" in plain
    assert "\x1b" not in plain


def test_the_shell_completes_commands_and_tickets(world):
    world.ticket({"a": "a"})
    assert "_GATEKEEPER_COMPLETE" in world.cli("completion", "fish").out
    for words, position, offered in (("gatekeeper rev", "1", "review"), ("gatekeeper review t", "2", "T-1")):
        done = run(world, _GATEKEEPER_COMPLETE="bash_complete", COMP_WORDS=words, COMP_CWORD=position)
        assert f"plain,{offered}" in done.stdout.splitlines()


def test_commands_load_only_what_they_need(world):
    def loaded(*args):
        lines = run(world, *args, PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    heavy = {"pygit2", "httpx", "starlette", "jinja2", "rich", "psutil", "tomlkit"}
    assert loaded("--help") & {*heavy, "sqlite_utils"} == set()
    assert not loaded("ticket", "list", "--json") & {*heavy, "sqlite_utils"}


def test_a_gate_that_is_named_wrongly_is_never_swapped_for_another(world):
    assert world.try_cli("--gate", "", "status").status == 2
    assert "It is a checkout" in world.fails("no-gate", "--gate", world.checkout, "status").err


@pytest.mark.parametrize("command", ["status", "install"])
def test_a_deleted_current_folder_is_named(tmp_path, monkeypatch, capsys, command):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    assert main.run([command]) == 1
    assert "has been deleted" in capsys.readouterr().err


def test_a_search_may_hold_any_bytes(world):
    world.ticket({"a": "a"}, body="caf\udce9")
    assert [ticket["id"] for ticket in world.json("ticket", "list", "--search", "caf\udce9")] == ["T-1"]


def test_a_gate_cannot_be_made_under_a_file(world):
    world.fails("bad-repo", "install", world.checkout / "README.md" / "new.git", "--empty")


def test_a_new_ticket_never_takes_over_a_clone_that_the_database_does_not_know(world):
    (world.root / "auth.clones" / "T-1").mkdir(parents=True)
    assert world.ticket({"a": "a"}) == "T-2"
