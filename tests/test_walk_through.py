"""docs/walk-through.md, typed into a real shell: each `sh` block runs, and prints the `text` block after it."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.world import World

PAGE = Path(__file__).parent.parent / "docs" / "walk-through.md"
STEP = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
BETWEEN = "-- the next block --"


def lines_not_printed(shown, printed):
    """The page's lines must come in its order, with any others between them."""
    rest = (line.rstrip() for line in printed.splitlines())
    patterns = {line: ".*".join(map(re.escape, line.split("..."))) for line in shown.splitlines()}
    return [line for line, pattern in patterns.items() if not any(re.fullmatch(pattern, one) for one in rest)]


@pytest.mark.offline
def test_the_walk_through_ends_with_a_verified_main(tmp_path):
    page = PAGE.read_text(encoding="utf-8")
    steps = STEP.findall(page)
    assert page.count("```") == 2 * sum(1 + bool(shown) for _, shown in steps), "a block would go untested"
    (folder := tmp_path / "an empty folder").mkdir()
    script = f"echo '{BETWEEN}'\n".join(commands for commands, _ in steps)

    done = subprocess.run(
        ["sh", "-ec", f"exec 2>&1\n{script}"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )

    assert done.returncode == 0, done.stdout + done.stderr
    for (_, shown), printed in zip(steps, done.stdout.split(BETWEEN), strict=True):
        assert lines_not_printed(shown, printed) == [], printed

    git, clone = World(folder).git, folder / "another clone"
    git("clone", "-q", git("remote", "get-url", "gate", cwd=folder / "shop"), str(clone), cwd=folder)
    assert git("log", "--format=%s", "main", cwd=clone).splitlines() == ["Let greet.sh take a name", "Start"]
    git("fetch", "-q", "origin", "refs/notes/gatekeeper:refs/notes/gatekeeper", cwd=clone)
    git("remote", "remove", "origin", cwd=clone)  # the clone and the key must be enough
    verify = ["gatekeeper", "verify", "--key", folder / "gate.pem", "--branch", "main", "--json"]
    verdict = json.loads(subprocess.run(verify, cwd=clone, capture_output=True, check=True).stdout)
    assert (verdict["ok"], verdict["commit"]) == (True, git("rev-parse", "main", cwd=folder / "shop"))
    assert (verdict["landings"]["approved"], verdict["landings"]["unchecked"]) == (1, 0)
