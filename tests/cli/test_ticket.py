import json
import os
import subprocess
import sys

import pytest

from tests.support.workflow import add_agent, add_check, clone_of, prompts_to, wait_until

HOSTILE = "[bold]'; DROP TABLE tickets; $(touch x) \x1b]0;owned\x07 \u202e 标题"
SHOWN = "[bold]'; DROP TABLE tickets; $(touch x) \\x1b]0;owned\\x07 \\u202e 标题"


def test_a_ticket_goes_from_new_to_landed_with_the_fields_that_scripts_read(world):
    add_check(world)
    new = world.json("ticket", "new", "Add a greeting", "--paths", "src/**")
    assert (new["id"], new["title"], new["state"], new["revisions"]) == ("T-1", "Add a greeting", "open", [])
    assert [(blocker["code"], bool(blocker["message"])) for blocker in new["blockers"]] == [
        ("no-revision", True)
    ]
    world.fails("empty", "submit", "T-1")
    world.write({"hello.txt": "hello\n"}, new["clone"])

    said = world.cli("submit", "1", "-m", "Have a look").out

    assert "check tests passed" in said
    assert "flag out-of-scope  hello.txt" in said
    assert said.endswith("next: gatekeeper review T-1\n")
    (revision,) = world.json("ticket", "show", "t-1")["revisions"]
    assert (revision["number"], revision["commit"]) == (1, world.git("rev-parse", "gate/T-1"))
    assert [flag["code"] for flag in revision["flags"]] == ["out-of-scope"]
    page = world.cli("review", "T-1").out
    assert page.index("check tests passed") < page.index("flag out-of-scope") < page.index("+hello")
    world.cli(*page.split("to approve: gatekeeper ")[1].split("\n")[0].split())
    assert world.json("merge", "T-1")["results"][0]["commit"] == world.tip()
    landed = world.json("ticket", "show", "T-1")
    assert (landed["state"], landed["blockers"], landed["checks"][0]["status"]) == ("merged", [], "passed")


def test_a_failed_check_is_shown_with_the_end_of_its_log(world):
    add_check(world, "seq 100; printf '\\033[31mexpected 3\\033[0m\\n'; exit 1")
    world.write({"a.txt": "a"}, world.json("ticket", "new", "Add a")["clone"])
    for command in (["submit"], ["ticket", "show"], ["review"]):
        said = world.cli(*command, "T-1").out
        assert "  │ 100\n  │ expected 3\n" in said
        assert "│ 50\n" not in said
        assert "next: gatekeeper check T-1 tests" in said
    assert "expected 3" in world.json("review", "T-1")["checks"][0]["output"]


def test_listing_editing_closing_and_reopening(world):
    for title in ("First", "Second"):
        world.cli("ticket", "new", title, "--paths", "a/**")
    edited = world.json("ticket", "edit", "T-2", "--title", "Later", "--after", "T-1", "--no-paths")
    assert (edited["title"], edited["after"], edited["paths"]) == ("Later", ["T-1"], [])
    world.fails("bad-after", "ticket", "edit", "T-1", "--after", "T-2")
    assert world.json("ticket", "close", "T-1")["state"] == "closed"
    assert [line.split()[0] for line in world.cli("ticket", "list").out.splitlines()] == ["TICKET", "T-2"]
    assert [one["id"] for one in world.json("ticket", "list", "--all", "--search", "first")] == ["T-1"]
    world.fails("ticket-closed", "ticket", "update", "T-1")
    assert world.json("ticket", "reopen", "T-1")["state"] == "open"


def test_editing_with_no_options_opens_the_editor(world, monkeypatch):
    world.ticket({"a.txt": "a"}, "Old title", body="Old body")
    monkeypatch.setenv("VISUAL", "sed -i s/Old/New/")
    edited = world.json("ticket", "edit", "T-1")
    assert (edited["title"], edited["body"]) == ("New title", "New body")


def test_a_body_file_reads_as_it_was_saved(world):
    file = world.root / "my notes.txt"
    file.write_bytes("Línea uno\r\n\r\n第二行\r\n".encode("utf-16"))
    assert world.json("ticket", "new", "Notes", "--body-file", file)["body"] == "Línea uno\n\n第二行"
    file.write_bytes(b"")
    assert "empty" in world.cli("ticket", "edit", "T-1", "--body-file", file).err
    assert world.json("ticket", "show", "T-1")["body"].startswith("Línea")
    file.write_bytes("Línea".encode("latin-1"))
    world.fails("bad-encoding", "ticket", "new", "Notes", "--body-file", file)
    assert len(world.json("ticket", "list")) == 1


def test_a_run_waits_for_the_ticket_that_it_comes_after(world):
    add_agent(world, "worker", "Path('copy.txt').write_text(Path('a.txt').read_text())\nprint('Done')")
    world.configure(runner__agent="worker")
    world.ticket({"a.txt": "landed first"})
    world.cli("ticket", "new", "Copy it", "--after", "T-1", "--run", "--detach")
    assert "T-1" in world.json("status")["running"][0]["message"]
    assert prompts_to(world, "worker") == []
    world.approve("T-1", "--merge")
    wait_until(lambda: not world.json("status")["running"])
    assert (clone_of(world, "T-2") / "copy.txt").read_text() == "landed first"


def test_wrong_usage_exits_with_2_and_changes_nothing(world):
    world.ticket({"a.txt": "a"})
    before = world.json("ticket", "show", "T-1")
    for arguments in (
        "merge",
        "ticket new",
        "ticket new Title --detach",
        "ticket new Title --body x --body-file README.md",
        "ticket import missing.md",
        "ticket import README.md --run --dry-run",
        "review T-1 --approve --request-changes",
        "review T-1 --merge",
        "review T-1 --run",
        "review T-1 --fix -m lost",
        "review T-1 -m lost",
        "review T-1 --comment -m x --at a.txt",
        "review T-1 --approve --accept everything",
    ):
        assert world.try_cli(*arguments.split()).status == 2, arguments
    assert world.json("ticket", "show", "T-1") == before
    assert len(world.json("ticket", "list")) == 1


@pytest.mark.parametrize("command", ["ticket show", "ticket update", "submit", "review", "merge"])
def test_an_error_is_json_too(world, command):
    result = world.try_cli(*command.split(), "T-7", "--json")
    assert (result.status, json.loads(result.out)["error"]["code"]) == (1, "no-ticket")


def test_hostile_text_stays_text_everywhere(world):
    name = world.ticket({"a\x1b[2J.txt": HOSTILE}, HOSTILE + "\nReviewed-by: nobody", body=HOSTILE)
    world.cli("review", name, "--comment", "-m", HOSTILE)
    for command in (
        "ticket list",
        "ticket show 1",
        "status",
        "review 1",
        "review 1 --approve --merge",
        "status",
    ):
        said = world.cli(*command.split()).text
        assert SHOWN in said, command
        assert not set("\x1b\x07\u202e") & set(said), command
    assert world.gate_git("log", "-1", "--format=%(trailers:key=Reviewed-by,valueonly)", "main") == "dev"


def on_a_terminal(world, *arguments, **env):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "gatekeeper", *arguments]
    env = {**os.environ, "TERM": "xterm", **env}
    with subprocess.Popen(command, cwd=world.checkout, env=env, stdin=subprocess.DEVNULL, stdout=theirs):
        pass
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb"):
        return screen.read(65536).decode()


def test_color_is_for_terminals_that_want_it(world):
    world.ticket({"a.txt": "a"})
    assert "\x1b[" in on_a_terminal(world, "status")
    plain = on_a_terminal(world, "status", NO_COLOR="1")
    assert plain.replace("\r\n", "\n") == world.cli("status").out


def test_pipes_work_in_both_directions(world):
    world.ticket({"big.txt": "a long line of text\n" * 20_000})
    program = f"{sys.executable} -m gatekeeper"
    script = f"echo '- From a pipe' | {program} ticket import - && {program} review T-1 | head -1"
    done = subprocess.run(script, shell=True, cwd=world.checkout, capture_output=True, text=True)
    assert (done.stderr, done.stdout.splitlines()[-1]) == ("", "T-1  A change")
    assert "T-2  From a pipe" in done.stdout
