"""Import files that carry choices, and those that `gh issue list --json` writes."""

import json

LINK = "https://github.com/example/auth/issues/7"


def comment(login, body, **more):
    return {
        "id": "IC_1",
        "author": login and {"login": login},
        "authorAssociation": "NONE",
        "body": body,
        "createdAt": "2025-03-04T05:06:07Z",
        "isMinimized": False,
        "reactionGroups": [],
        **more,
    }


ISSUE = {
    "body": "It drops a row.\r\n",
    "comments": [
        comment("ada", "Only in CSV.\r\n\r\n## Not a heading", authorAssociation="OWNER"),
        comment("bot", "Buy now", isMinimized=True),
        comment(None, "Same here"),
    ],
    "labels": [{"id": "LA_1", "name": "bug", "description": "", "color": "d73a4a"}, {"name": "good first"}],
    "number": 7,
    "title": "Fix the parser",
    "url": LINK,
}


def imported(world, entries, *options):
    (file := world.root / "issues.json").write_text(json.dumps(entries))
    return world.json("ticket", "import", str(file), *options)


def test_an_issue_keeps_its_link_labels_and_comments_and_is_imported_once(world):
    assert imported(world, [ISSUE])["notes"] == [
        "These were left out: comments that are hidden on the issue."
    ]
    view = world.json("ticket", "show", "T-1")
    assert (view["link"], view["labels"]) == (LINK, ["bug", "good first"])
    assert view["body"] == (
        "It drops a row.\n\n## Comments on the issue\n\n"
        "ada (owner, 2025-03-04) wrote:\n\n> Only in CSV.\n>\n> ## Not a heading\n\n"
        "Someone (2025-03-04) wrote:\n\n> Same here"
    )
    assert LINK in world.cli("ticket", "show", "T-1").out
    again = imported(world, [{**ISSUE, "title": "Renamed", "comments": []}, {**ISSUE, "url": LINK + "1"}])
    assert [[one["id"] for one in again[key]] for key in ("existing", "opened")] == [["T-1"], ["T-2"]]
    world.cli("ticket", "close", "T-1")
    assert imported(world, [ISSUE])["opened"] == []


def test_entries_carry_choices_and_options_fill_the_gaps(world):
    entries = [
        {"title": "A", "agent": "codex", "priority": 0},
        {"title": "B", "effort": "low"},
        {"title": "C", "priority": "7"},
    ]
    opened = imported(world, entries, "--agent", "claude", "--model", "opus", "--priority", "2")["opened"]
    assert [[one[key] for key in ("agent", "model", "effort", "priority")] for one in opened] == [
        ["codex", None, None, 0],
        ["claude", "opus", "low", 2],
        ["claude", "opus", None, 7],
    ]


def test_values_of_other_trackers_are_named_and_an_unknown_agent_opens_nothing(world):
    odd = {
        "title": "A",
        "priority": "P1",
        "effort": 3,
        "url": "javascript:alert(1)",
        "comments": 4,
        "labels": ["x"],
    }
    result = imported(world, [odd])
    (ticket,), (note,) = result["opened"], result["notes"]
    assert [ticket[key] for key in ("priority", "effort", "link", "labels")] == [0, None, None, ["x"]]
    assert all(f'"{key}"' in note for key in ("priority", "effort", "url", "comments"))
    (file := world.root / "bad.json").write_text('[{"title": "B"}, {"title": "C", "agent": "nobody"}]')
    world.fails("unknown-agent", "ticket", "import", str(file))
    assert len(world.json("ticket", "list")) == 1
