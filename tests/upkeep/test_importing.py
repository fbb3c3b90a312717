import json
import random

import pytest

from gatekeeper.policy.problem import GateError
from gatekeeper.upkeep.importing import import_tickets
from gatekeeper.upkeep.ticket_files import read_ticket_file

BODY = "It drops the last row.\n\n- see `parse()`\n\n```\n- not a ticket\n```"
EXPECTED = [("Fix the parser", BODY), ("支持 中文", "")]
INDENTED = "\n".join(f"  {line}".rstrip() for line in BODY.split("\n"))
MARKDOWN = f"# Plan\n\n- Fix the parser\n{INDENTED}\n- 支持 中文\n"
ENTRIES = [{"title": "Fix the parser", "body": BODY}, {"title": "支持 中文"}]
JSON = json.dumps(ENTRIES, indent=2, ensure_ascii=False)

FORMS = {
    "markdown": MARKDOWN,
    "stars": MARKDOWN.replace("\n- ", "\n* "),
    "numbers": MARKDOWN.replace("\n  ", "\n   ").replace("\n- ", "\n1. "),
    "numbers, body indented by two": MARKDOWN.replace("\n- ", "\n1. "),
    "checkboxes": MARKDOWN.replace("\n- ", "\n- [ ] ") + "- [x] Done already\n",
    "word bullets": MARKDOWN.replace("\n- ", "\n•\t"),
    "no space": MARKDOWN.replace("\n- ", "\n-"),
    "no-break spaces": MARKDOWN.replace("\n- ", "\n-\xa0").replace("\n  ", "\n\xa0\xa0"),
    "chinese numbers": MARKDOWN.replace("\n- ", "\n1、"),
    "tabs": MARKDOWN.replace("\n  ", "\n\t"),
    "all indented": MARKDOWN.replace("\n", "\n    "),
    "bold titles": MARKDOWN.replace("Fix the parser", "**Fix the parser**"),
    "stray spaces": MARKDOWN.replace("\n", "  \n"),
    "under a paragraph": "[docs](http://example.com) to do:\n" + MARKDOWN.split("\n", 2)[2],
    "front matter": "---\ntags:\n  - work\n---\n" + MARKDOWN,
    "json": JSON,
    "json from a chat": f"```json\n{JSON}\n```\n",
    "markdown from a chat": f"```markdown\n{MARKDOWN}```\n",
    "wrapped": json.dumps({"tickets": ENTRIES}),
    "json lines": "\n".join(map(json.dumps, ENTRIES)),
    "comments and a trailing comma": "// plan\n" + JSON.replace("}\n]", "},\n]"),
    "other key names": JSON.replace('"title"', '"Title"').replace('"body"', '"description"'),
    "a forge's export": json.dumps([{"body": None, **entry, "number": 7, "labels": []} for entry in ENTRIES]),
    "a bare title": json.dumps([ENTRIES[0], "支持 中文"]),
}


def opened(world):
    names = [ticket["id"] for ticket in world.json("ticket", "list")]
    return [world.json("ticket", "show", name) for name in names]


def saved(world, data, name="plan.txt"):
    (world.root / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return world.root / name


@pytest.mark.parametrize("form", FORMS)
def test_lists_as_people_write_them_read_alike(form):
    assert [(draft.title, draft.body) for draft in read_ticket_file(FORMS[form], "plan").drafts] == EXPECTED


@pytest.mark.parametrize("text", [MARKDOWN, JSON], ids=["markdown", "json"])
def test_files_as_editors_save_them_read_alike_and_open_nothing_twice(world, text):
    world.cli("ticket", "import", saved(world, text.replace("\n", "\r\n").encode("utf-16")))
    for encoding in ("utf-8", "utf-8-sig", "utf-16-be"):
        again = world.json("ticket", "import", saved(world, text.encode(encoding), "my plan.md"))
        assert (again["opened"], len(again["existing"])) == ([], 2)
    assert [(ticket["title"], ticket["body"]) for ticket in opened(world)] == EXPECTED


def test_whatever_is_left_out_is_named_and_a_dry_run_opens_nothing(world):
    file = saved(world, "- [x] Done\n- To do\n\nA body that is not indented.\n")
    result = world.cli("ticket", "import", file, "--dry-run")
    assert "ticked off were left out: line 1." in result.err
    assert "line 4." in result.err
    assert "To do" in result.out
    assert opened(world) == []


def test_entries_can_wait_for_earlier_ones_and_for_existing_tickets(world):
    world.ticket({"a.txt": "a"})
    entries = [{"title": "Model", "paths": "src/**"}, {"title": "View", "after": ["Model", "t-1"]}]
    world.cli("ticket", "import", saved(world, json.dumps(entries)))
    assert [(one["after"], one["paths"]) for one in opened(world)[1:]] == [
        ([], ["src/**"]),
        (["T-1", "T-2"], []),
    ]


BAD = {
    "no list": ("bad-import", "no tickets", "Just some words."),
    "empty": ("bad-import", "no tickets", ""),
    "broken json": ("bad-import", "line 2", '[{"title": "Good"},\n {"title": }]'),
    "curly quotes": ("bad-import", "curly", "[{“title”: “Good”}]"),
    "no title": ("bad-import", "entry 2", '["Good", {"body": "x"}]'),
    "typo": ("bad-import", 'mean "after"', '["Good", {"title": "x", "afer": "Good"}]'),
    "twice": ("bad-import", "twice", '["Good", {"title": "x", "title": "y"}]'),
    "number": ("bad-import", '"after" must be text', '["Good", {"title": "x", "after": 1}]'),
    "deep": ("bad-import", "nested", '["Good", ' + "[" * 100_000),
    "later entry": ("bad-after", "entry 2", '["Good", {"title": "x", "after": "y"}, "y"]'),
    "unknown ticket": ("no-ticket", "entry 2", '["Good", {"title": "x", "after": "T-1"}]'),
    "branch": ("no-branch", "entry 2", '["Good", {"title": "x", "branch": "dev"}]'),
    "long title": ("bad-title", "line 2", "- Good\n- " + "x" * 201),
    "too many": ("too-large", "1,000 tickets", "- Good\n" * 1001),
    "too big": ("too-large", "bytes", "- Good\n" * 200_000),
    "latin-1": ("bad-encoding", "line 2", "- Good\n- Café".encode("latin-1")),
}


def test_a_bad_file_names_its_fault_and_opens_nothing(world):
    for code, said, data in BAD.values():
        assert said in world.fails(code, "ticket", "import", saved(world, data)).err
    assert opened(world) == []
    assert "ticket-opened" not in [entry["event"] for entry in world.log()]


def test_damaged_files_give_all_their_tickets_or_a_clear_error(world):
    chance, results = random.Random(7), set()
    pieces = [*'[]{}",:\\-#\t\n`\x1b\u2028', "\\ud800", "\\u0000", "1. ", "null", "1e999", '"after":', "[x] "]
    with world.open() as gate:
        for _ in range(600):
            text = chance.choice([MARKDOWN, JSON, FORMS["json lines"], FORMS["checkboxes"]])
            for _ in range(chance.randint(1, 4)):
                at = chance.randrange(len(text))
                text = text[:at] + chance.choice(pieces) + text[at + chance.randrange(3) :]
            before = gate.db.table("tickets").count
            try:
                file = read_ticket_file(text, "plan")
                imported = import_tickets(gate, file)
            except GateError as error:
                results.add(error.code)
                assert gate.db.table("tickets").count == before, text
            else:
                results.add("imported")
                assert len(imported.opened) + len(imported.existing) == len(file.drafts), text
                assert gate.db.table("tickets").count == before + len(imported.opened), text
    assert {"imported", "bad-import"} <= results <= {"imported", "bad-import", "bad-title"}
