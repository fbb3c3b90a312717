from gatekeeper.runs.prompts import review_prompt, reviewer_prompt
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import get_ticket
from tests.support.flag_bench import random_text
from tests.support.workflow import add_agent, add_check, inbox_entry, prompts_to, with_line


def prompt(world, name="T-1"):
    with world.open() as gate:
        return review_prompt(gate, get_ticket(gate, name)).text


def say(world, action, message, *options, actor="member"):
    return world.cli("review", "T-1", action, "-m", message, *options, actor=actor)


def test_requested_changes_go_to_the_agent_with_their_code(world):
    add_agent(world, "worker", "Path('fixed.txt').write_text('x')\nprint('Fixed')")
    world.configure(runner__agent="worker")
    world.ticket(with_line(12, "return None"))
    say(world, "--comment", "This can be None.", "--at", "lines.txt:12")

    say(world, "--request-changes", "Handle the empty case.", "--run")

    (sent,) = prompts_to(world, "worker")
    assert "member comments at lines.txt:12" in sent
    assert "    11  line 11\n>   12  return None\n    13  line 13\n" in sent
    assert sent.index("This can be None.") < sent.index("Handle the empty case.")
    assert world.blockers("T-1")[0] == "changes-requested", "it stands until its author approves"
    assert inbox_entry(world, "T-1", "member")["section"] == "needs_you"
    since = world.cli("diff", "T-1", "--since-review", actor="member").out
    assert ("fixed.txt" in since, "lines.txt" in since) == (True, False)


def test_only_comments_that_are_still_open_are_sent(world):
    world.ticket({"a.txt": "a\n"})
    say(world, "--comment", "Before a push.", "--at", "a.txt:1")
    world.commit({"a.txt": "b\n"})
    world.submit("T-1")
    say(world, "--request-changes", "Withdrawn.", actor="peer")
    say(world, "--approve", "", actor="peer")
    say(world, "--request-changes", "Dismissed.", actor="third")
    say(world, "--dismiss=third", "On leave.")
    say(world, "--comment", "From a program.", actor="agent:critic")
    say(world, "--comment", "Still open.")
    world.land({"theirs.txt": "t"})
    world.cli("ticket", "update", "T-1")

    assert [line for line in prompt(world).split("\n") if line.endswith(".") and len(line) < 30] == [
        "Before a push.",
        "Still open.",
    ]


def test_code_cannot_break_out_of_its_fence_and_a_removed_line_is_shown_as_it_was(world):
    world.ticket({"doc ü.md": b"```\n$title caf\xe9\n", "lines.txt": None})
    say(world, "--comment", "Why $this?", "--at", "doc ü.md:2")
    say(world, "--comment", "Keep it.", "--at", "lines.txt:30")
    sent = prompt(world)
    assert "````\n     1  ```\n>    2  $title caf\\xe9\n````\n\nWhy $this?" in sent
    assert "lines.txt:30 (before your change)" in sent


def test_a_flagged_secret_reaches_no_prompt_and_no_quoted_output(world):
    token, body = random_text(24), [random_text(64, seed) for seed in range(1, 5)]
    edge = "-----{} RSA PRIVATE" + " KEY-----"
    key = "\n".join([edge.format("BEGIN"), *body, edge.format("END")])
    add_check(world, "cat pay.py server; false")
    world.ticket({"pay.py": f"charge('sk_live_{token}')\n", "server": key})
    assert world.try_cli("check", "T-1").status == 1
    say(world, "--comment", "Not here.", "--at", "server:3")
    with world.open() as gate:
        for_reviewer = reviewer_prompt(gate, get_ticket(gate, 1), get_revision(gate, 1))
    for text in (prompt(world), for_reviewer, world.cli("ticket", "show", "T-1").out):
        assert "charge('[redacted]')" in text
        assert not [secret for secret in (token, *body) if secret in text]


def test_a_comment_that_the_agent_never_got_outlives_its_next_revision(world):
    world.ticket({"a.txt": "a\n"})
    add_agent(world, "writer", "Path('b.txt').write_text(str(turn))\nprint('Done')")
    world.configure(runner__agent="writer")
    say(world, "--comment", "Name it better.")
    world.cli("run-agent", "T-1", "Something else. Name it better.")
    world.cli("review", "T-1", "--fix")
    assert "Name it better." in prompts_to(world, "writer")[1]
    world.fails("nothing-to-fix", "review", "T-1", "--fix")
    world.cli("session", "delete", "T-1")
    world.fails("nothing-to-fix", "review", "T-1", "--fix")


def test_a_comment_stays_open_until_a_run_that_got_it_makes_a_revision(world):
    world.ticket({"a.txt": "a\n"})
    add_agent(world, "writer", "assert turn > 1\nPath('b.txt').write_text('b')\nprint('Done')")
    world.configure(runner__agent="writer")
    say(world, "--comment", "Name it better.")
    assert world.try_cli("review", "T-1", "--fix").status == 1
    assert "Name it better." in prompt(world)
    world.cli("run-agent", "T-1", "--again", "R-1")
    world.fails("nothing-to-fix", "review", "T-1", "--fix")


def test_comments_that_do_not_fit_in_one_prompt_are_not_counted_as_sent(world):
    world.ticket({"a.txt": "a\n"})
    for letter in "ab":
        say(world, "--comment", letter * 60_000)
    with world.open() as gate:
        assert review_prompt(gate, get_ticket(gate, 1)).comments == (1,)


def test_sending_a_review_to_the_agent_is_not_authorship(world):
    world.ticket({"a.txt": "a\n"})
    add_agent(world, "writer", "Path('b.txt').write_text('b')\nprint('Done')")
    world.configure(runner__agent="writer", review__self_approval=False)
    say(world, "--request-changes", "Add b.", "--run")
    world.approve("T-1", "--revision", "2", actor="member")
    assert world.blockers("T-1") == []
