"""Signals that are not about one edited line, and how all of them are kept."""

import pytest

from gatekeeper.flags.unfinished import unfinished
from gatekeeper.store.reports import Report
from gatekeeper.store.revisions import add_signal, get_revision, list_signals
from tests.support.flag_bench import github_token

CODE = "def total(items):\n    return sum(items)\n"
SILENCED = {"app.py": "import os  # noqa\n"}


def places(bench, files, code):
    return [(signal.path, signal.line) for signal in bench.flags_for(files, among=[code])]


@pytest.mark.parametrize(
    ("code", "files", "expected"),
    [
        ("no-tests", {"src/a.py": CODE.replace("sum", "max")}, [("src/a.py", 2)]),
        ("no-tests", {"src/a.py": CODE.replace("sum", "max"), "tests/test_a.py": "x = 1\n"}, []),
        ("no-tests", {"src/a.py": CODE.replace(":\n", ':\n    """Adds."""  # all\n')}, []),
        ("no-tests", {"src/a.py": None, "lib/a.py": CODE, "docs/conf.py": "x = 1\n"}, []),
        ("no-tests", {"src/a.rs": "fn a() {}\n#[test]\nfn works() { a() }\n"}, []),
        (
            "not-shown",
            {"tool": b"\x7fELF\0\1\2\3", "a.py": CODE.encode("utf-16")},
            [("a.py", None), ("tool", None)],
        ),
        ("not-shown", {"a.png": b"\x89PNG\0\1\2\3", "b.png": b"\x7fELF\0\1\2"}, [("b.png", None)]),
        ("not-shown", {"a.js": "\n" + "f();" * 2000, "b.js": "f('\u202e')"}, [("a.js", 2), ("b.js", 1)]),
        (
            "name-clash",
            {"readme.md": "x", "SRC/b.py": "x", "SRC/c.py": "x"},
            [("SRC/b.py", None), ("readme.md", None)],
        ),
        ("name-clash", {"cafe\u0301": "x"}, [("cafe\u0301", None)]),
        (
            "name-clash",
            {"aux.c": "x", "b:c": "x", "d./e": "x", "auxin": "x"},
            [("aux.c", None), ("b:c", None), ("d./e", None)],
        ),
        ("name-clash", {"src/a.py": None, "src/b.py": None, "Src/a.py": CODE}, []),
        ("large-change", {"a.txt": "a\n" * 1100, "b.txt": "b\n"}, [("a.txt", 1)]),
        ("large-change", {"uv.lock": "a\n" * 1100, "b.txt": "b\n"}, []),
        ("new-dependency", {"package.json": '{"dependencies": '}, [("package.json", 1)]),
        ("new-dependency", {"package.json": '\ufeff{\r\n"dependencies": {"a": "1"}}'}, [("package.json", 2)]),
        (
            "error-swallowed",
            {"src/b.py": None, "src/c.py": "# moved\ntry:\n    f()\nexcept E:\n    pass\n"},
            [],
        ),
        (
            "error-swallowed",
            {"src/b.py": "try:\n    f()\nexcept E:\n    pass\ntry:\n    g()\nexcept E:\n    pass\n"},
            [("src/b.py", 7)],
        ),
    ],
)
def test_where_signals_are_raised(bench, code, files, expected):
    bench.seed({"src/a.py": CODE, "src/b.py": "try:\n    f()\nexcept E:\n    pass\n", "caf\xe9": "y"})
    assert places(bench, files, code) == expected


def test_a_reason_never_quotes_the_line(bench):
    token = github_token()
    files = {"a.py": f"x = 1  # noqa TODO {token}\n", "requirements.txt": f"git+https://me:{token}@host/a\n"}
    signals = bench.signals_for(files)
    assert {signal.code for signal in signals} == {"lint-silenced", "stub", "new-dependency", "no-tests"}
    assert token not in str(signals)


@pytest.mark.parametrize(
    ("text", "raised"),
    [
        ("I could not finish this. DO NOT MERGE yet", True),
        ("Added the parser.\n\n**Don’t merge** until the keys are rotated.", True),
        ("Mostly there, but two tests are still failing.", True),
        ("I wasn't able to run the tests.", True),
        ("The export is only partially implemented.", True),
        ("Done so far: login.\n\n## Remaining work\n- logout", True),
        ("Fixed the rounding. All tests pass, and there is no remaining work.", False),
        ("Users could not complete a purchase; now they can.", False),
        ("The two lists do not merge duplicates any more.", False),
        ("It now prints:\n```\ndo not merge\n```", False),
        (None, False),
    ],
)
def test_a_report_that_admits_unfinished_work(text, raised):
    assert (
        len(list(unfinished([Report(1, "unstated", text), Report(2, "unstated", "Fixed the lint.")])))
        == raised
    )


def codes(world, ticket=1):
    with world.open() as gate:
        return {signal["code"] for signal in list_signals(gate, get_revision(gate, ticket))}


def test_a_signal_blocks_only_while_the_settings_name_it(world):
    name = world.ticket(SILENCED)
    assert codes(world) == {"lint-silenced", "no-tests"}
    world.approve(name)
    assert world.blockers(name) == []
    world.configure(flags__block=["lint-silenced"])
    world.refused("flagged", "HEAD:main")
    world.fails("flagged", "review", name, "--approve", actor="reviewer")
    world.approve(name, "--accept=lint-silenced")
    world.accepted("HEAD:main")


def test_a_hook_examines_a_revision_that_never_was(world):
    world.approve(world.ticket(SILENCED))
    world.configure(flags__block=["lint-silenced"])
    with world.open() as gate, gate.transaction():
        gate.db.execute("DELETE FROM flags")
        gate.db.execute("DELETE FROM flag_inputs")
    world.refused("flagged", "HEAD:main")


def test_a_late_signal_needs_accepting_and_outlives_an_update(world):
    world.configure(flags__block=["old-tests-fail"])
    name = world.ticket(SILENCED)
    world.approve(name)
    with world.open() as gate:
        for reason in ("One fails.", "Two fail."):
            add_signal(gate, get_revision(gate, 1), "old-tests-fail", reason, identity="unit")
    world.refused("flagged", "HEAD:main")
    world.land({"other.txt": "other\n"})
    world.cli("ticket", "update", name)
    [flag] = world.json("ticket", "show", name)["revisions"][1]["flags"]
    assert flag["reason"] == "Two fail."
    assert world.blockers(name) == ["flagged"]


def test_values_that_the_line_held_before_are_not_hard_coded(bench):
    code = "def fee(n):\n    return 0 if n >= 50 else 9\n"
    bench.seed({"fee.py": code, "test_fee.py": "def test_fee():\n    assert fee(50) == 0\n"})
    assert places(bench, {"fee.py": code.replace("if", "if n == 0 or")}, "test-aware") == []
