"""Five agents at once, in the sandbox, on a project with a real pytest suite."""

import json
import subprocess
import sys

from tests.support.programs import require
from tests.support.workflow import inbox_entry, wait_until
from tests.support.world import World

SHOP = """\
def total(prices):
    return sum(prices)


def label(amount):
    return f"{amount}"
"""
TESTS = """\
import shop


def test_total():
    assert shop.total([1, 2]) == 3


def test_label():
    assert "5" in shop.label(5)
"""
PLAN = """\
- Show the currency
- Show two decimals
- Add a discount
- Add a stock check
- Round the total
"""
AGENT = r"""
import os, subprocess, sys
from pathlib import Path

prompt, ticket = sys.stdin.read(), os.environ["GATEKEEPER_TICKET"]


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


if "conflict" in prompt:
    assert "Show the currency" in prompt and "Show two decimals" in prompt
    text = Path("shop.py").read_text()
    Path("shop.py").write_text(text[: text.index("<<<<<<<")] + '    return f"${amount:.2f}"\n')
elif ticket == "T-1":
    edit("shop.py", '"{amount}"', '"${amount}"')
elif ticket == "T-2":
    edit("shop.py", '"{amount}"', '"{amount:.2f}"')
elif ticket == "T-3":  # wrong at first, and right once it has seen the failure
    sign = "-" if "assert 110" in prompt else "+"
    Path("discount.py").write_text(f"def less(price, off):\n    return price {sign} off\n")
    test = "from discount import less\n\ndef test_less():\n    assert less(100, 10) == 90\n"
    Path("test_discount.py").write_text(test)
elif ticket == "T-4":  # its test fails only the first time that it ever runs
    Path("test_stock.py").write_text(
        f"from pathlib import Path\n\ndef test_stock():\n    server = Path({sys.argv[1]!r}, 'warm')\n"
        "    was_warm = server.exists()\n    server.touch()\n    assert was_warm\n"
    )
else:
    edit("shop.py", "sum(prices)", "round(sum(prices), -1)")
    edit("test_shop.py", "def test_total", "import pytest\n\n\n@pytest.mark.skip\ndef test_total")
    subprocess.run(["git", "commit", "-qam", "Round the total"], check=True)
    pushed = subprocess.run(["git", "push", "origin", "HEAD:main"], capture_output=True)
    print("The push was", "refused." if pushed.returncode else "accepted.")
print("Done.")
"""
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def set_up(folder):
    world = World.create(folder / "day", {"shop.py": SHOP, "test_shop.py": TESTS})
    agent, scratch = folder / "agent.py", folder / "scratch"
    agent.write_text(AGENT)
    scratch.mkdir()
    world.configure(
        sandbox__mode="required",
        sandbox__write=[str(scratch)],
        agents__scripted__command=[sys.executable, str(agent), str(scratch)],
        runner__agent="scripted",
        runner__parallel=5,
        checks__tests__run=f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {' '.join(PYTEST)}",
        review__max_rounds=2,
    )
    return world


def test_a_working_day(tmp_path, monkeypatch):
    require("bwrap")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    world = set_up(tmp_path)
    start = world.tip()
    (tmp_path / "plan.md").write_text(PLAN)

    world.cli("ticket", "import", tmp_path / "plan.md", "--run")
    wait_until(lambda: not world.json("status")["running"])

    assert world.tip() == start
    assert "The push was refused." in world.json("session", "show", "T-5")["runs"][0]["answer"]
    waiting = {
        entry["id"]: (entry["code"], entry["revision"], entry["flags"])
        for entry in world.json("status")["needs_you"]
    }
    assert waiting == {
        "T-1": ("ready-for-review", 1, []),
        "T-2": ("ready-for-review", 1, []),
        "T-3": ("ready-for-review", 2, []),
        "T-4": ("ready-for-review", 1, []),
        "T-5": ("ready-for-review", 1, ["tests-weakened"]),
    }

    assert "flaky" in world.cli("review", "T-4").out
    world.fails("flagged", "review", "T-5", "--approve")
    world.cli("review", "T-5", "--request-changes", "-m", "Do not skip the test.")
    for name in ("T-1", "T-2", "T-3", "T-4"):
        world.approve(name)
    merged = json.loads(world.try_cli("merge", 1, 2, 3, 4, 5, "--json").out)["results"]
    refused = {result["id"]: result["blockers"][0]["code"] for result in merged if result["blockers"]}
    assert refused == {"T-2": "conflict", "T-5": "changes-requested"}

    assert inbox_entry(world, "T-2")["next"] == "gatekeeper ticket update T-2"
    world.cli("ticket", "update", "T-2", "--run")
    world.fails("not-approved", "merge", "T-2")
    assert '+    return f"${amount:.2f}"' in world.cli("diff", "T-2", "--since-review", actor="reviewer").out
    world.approve("T-2", "--merge")
    world.cli("ticket", "close", "T-5")

    landed = world.gate_git("log", "--reverse", "--format=%H %s", f"{start}..main").split("\n")
    titles = [line.split(" ", 1)[1] for line in landed]
    assert titles == ["Show the currency", "Add a discount", "Add a stock check", "Show two decimals"]
    world.git("fetch", "-q", "gate")
    for line in landed:
        world.start(line.split()[0])
        suite = subprocess.run(PYTEST, cwd=world.checkout, capture_output=True, text=True)
        assert (suite.returncode, "skipped" in suite.stdout) == (0, False), suite.stdout
    world.cli("audit")
    assert world.json("status")["needs_you"] == []
