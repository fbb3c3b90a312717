import json

import pytest

from gatekeeper.core.clock import now
from gatekeeper.store.revisions import add_signal, get_revision
from tests.support.workflow import add_agent, add_check, inbox_entry, with_line


def signal(world, ticket, code, **place):
    with world.open() as gate:
        add_signal(gate, get_revision(gate, ticket), code, "Look at this.", **place)


def notes(world, *names):
    return [world.ticket({f"{name}.md": f"{name}\n"}, name) for name in names]


def approvers(world, name):
    return world.json("ticket", "show", name)["approvers"]


def test_a_ready_ticket_has_its_size_and_evidence_and_the_riskiest_is_marked(world):
    add_check(world)
    world.ticket({**with_line(3, "three"), "new name.md": "a\nb\n"})
    notes(world, "b", "c")
    world.cli("check", "T-1")
    signal(world, 2, "old-tests-fail")
    signal(world, 3, "no-tests")

    clean, risky, mild = (inbox_entry(world, name)["evidence"] for name in ("T-1", "T-2", "T-3"))
    assert clean["size"] == {"files": 2, "added": 3, "removed": 1}
    assert (clean["checks"], clean["signals"], clean["risk"]) == ({"tests": "passed"}, {}, 0)
    assert (risky["checks"], risky["signals"]) == ({"tests": "missing"}, {"old-tests-fail": 1})
    assert [each["riskiest"] for each in (clean, risky, mild)] == [False, True, False]
    shown = world.cli("status").out
    assert "2 files +3 -1 · check passed · no flags or signals" in shown
    assert [line.split()[0] for line in shown.splitlines() if "riskiest" in line] == ["T-2"]

    world.cli("review", "T-3", "--approve", "--merge")
    assert "check passed on an earlier tip" in world.cli("status").out


def test_signals_are_drawn_at_their_lines_but_never_in_a_patch(world):
    world.ticket(with_line(3, "three"))
    signal(world, 1, "stub", path="lines.txt", line=3)
    signal(world, 1, "lint-silenced", path="lines.txt", line=19)
    lines = world.cli("review", "T-1").out.splitlines()
    assert lines[lines.index("+three") + 1].startswith("▲ signal stub")
    assert lines[lines.index("+++ b/lines.txt") + 1].startswith("▲ signal lint-silenced at line 19")
    assert "signal" not in world.cli("diff", "T-1").out
    stub = {"code": "stub", "path": "lines.txt", "line": 3, "reason": "Look at this."}
    assert stub in world.json("ticket", "show", "T-1")["revisions"][0]["signals"]


def test_next_walks_the_queue_parents_first(world):
    notes(world, "child", "other", "parent")
    world.cli("ticket", "edit", "T-1", "--after", "T-3")
    walked = [world.json("review", "--next") for _ in range(4)]
    assert [view["id"] for view in walked] == ["T-3", "T-1", "T-2", None]
    assert walked[-1]["queue"] == ["T-3", "T-1", "T-2"]
    assert "+parent" in world.cli("review", "--next", actor="colleague").out

    world.commit({"parent.md": "again\n"})
    world.submit("T-3")
    assert world.json("review", "--next")["revision"] == 2


def test_several_are_approved_each_only_at_a_revision_that_was_shown(world):
    names = notes(world, "read", "unread", "listed", "read by another", "changed")
    assert [view["id"] for view in world.json("review", "T-1", "T-5")["tickets"]] == ["T-1", "T-5"]
    world.cli("diff", "T-3", "--stat")
    world.cli("review", "T-4", actor="colleague")
    world.commit({"changed.md": "again\n"})
    world.submit("T-5")
    before = world.tip()

    done = world.try_cli("review", *names, "--approve", "--merge", "--json")
    codes = [each["error"] and each["error"]["code"] for each in json.loads(done.out)["results"]]
    assert (done.status, codes) == (1, [None, "not-read", "not-read", "not-read", "stale-revision"])
    assert [bool(approvers(world, name)) for name in names] == [True, False, False, False, False]
    assert world.tip() == before

    world.cli("review", "T-2", "T-3")
    world.cli("review", "T-2", "t-2", "T-3", "--approve", "--merge")
    assert [world.state(name) for name in names[1:4]] == ["merged", "merged", "open"]


@pytest.mark.parametrize(
    "words", ["", "T-1 --next", "--next --approve", "T-1 T-2 --fix", "T-1 T-2 --approve --revision 1"]
)
def test_what_makes_no_sense_is_wrong_usage(world, words):
    assert world.try_cli("review", *words.split()).status == 2


def test_since_tells_only_what_happened_in_that_time(world):
    add_agent(world, "worker", "Path('a.md').write_text(prompt)\nsys.exit('fail' in prompt)")
    world.configure(runner__agent="worker")
    world.cli("ticket", "new", "Before you left", "--run")
    left = now()
    for title in ("Tonight", "It will fail"):
        world.try_cli("ticket", "new", title, "--run")
    world.cli("review", "T-2", "--approve", "--merge")
    with world.open() as gate:
        gate.db.execute("UPDATE runs SET cost_usd = id * 0.25")

    news = world.json("status", "--since", left)["since"]
    assert (news["runs"], news["revisions"]) == ({"succeeded": 1, "failed": 1}, 1)
    assert (news["landed"], news["cost_usd"]) == (["T-2"], 1.25)
    assert [(each["id"], each["cost_usd"]) for each in news["tickets"]] == [("T-2", 0.5), ("T-3", 0.75)]
    assert "2 runs (1 failed) · 1 revision · 1 landed · $1.25" in world.cli("status", "--since", left).out
    assert world.json("status", "--since", "12h")["since"]["cost_usd"] == 1.5
    assert world.try_cli("status", "--since", "yesterday").status == 2
