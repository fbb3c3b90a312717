"""A small gate of each database format, kept as text so that later releases can prove that they open it.

    python -m tests.installed.kept_gate      writes gates/format-N for the present format

Once a format has been released, its folder must never be written again.
"""

import os
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from gatekeeper.core.database import SCHEMA_VERSION
from tests.conftest import ROOT, isolate
from tests.support.world import World

GATES = Path(__file__).parent / "gates"
PLACE = "/srv/example"  # stands for the folder that the gate was made in
_FILES = (
    "HEAD",
    "config",
    "hooks/*",
    "logs/refs/heads/*",
    "gatekeeper/gate.toml",
    "gatekeeper/hook-digests",
    "gatekeeper/logs/checks/*",
)
_BOOT_ID = re.compile(r"(?<=\d-)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def live_a_little(world):
    """T-1 has landed, T-2 is closed, T-3 is ready to land, and T-4 waits for it."""
    world.configure(agents__sh__command=["sh"], runner__agent="sh")
    world.configure(
        checks__tests__run="echo Testing && test -f README.md", checks__style__run="test ! -f untidy.txt"
    )
    world.cli("user", "add", "member", "--role", "review")

    world.cli("run-agent", "--new", "Add a greeting", "echo Hello > greeting.txt; echo Wrote the greeting.")
    world.cli(
        "review",
        "T-1",
        "--request-changes",
        "--at",
        "greeting.txt:1",
        "-m",
        "Greet the world.",
        actor="member",
    )
    world.cli("run-agent", "T-1", "echo 'Hello, 世界' > greeting.txt; echo Now it greets the world.")
    world.approve("T-1", "--revision", "2", actor="member")
    world.cli("merge", "T-1")

    world.fails("agent-failed", "run-agent", "--new", "Try something", "echo half > half.txt; exit 3")
    world.cli("ticket", "close", "T-2")

    world.ticket({"untidy.txt": "untidy\n"}, "Add notes")
    assert world.try_cli("check", "T-3").status == 1
    world.refused("not-approved", "HEAD:main")
    world.cli("review", "T-3", "--waive", "style", "-m", "The notes are untidy on purpose.", actor="member")
    world.approve("T-3", actor="member")
    world.cli("ticket", "new", "Tidy the notes", "--after", "T-3")


def keep(world, folder):
    with closing(sqlite3.connect(world.gate / "gatekeeper" / "gate.db")) as database:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        dump = [*database.iterdump(), f"PRAGMA user_version = {version};", "PRAGMA journal_mode = WAL;\n"]
    texts = {
        "gate.sql": "\n".join(dump),
        "history.fast-export": world.gate_git("fast-export", "--all") + "\n",
        **{
            f"files/{file.relative_to(world.gate)}": file.read_text(encoding="utf-8")
            for pattern in _FILES
            for file in world.gate.glob(pattern)
        },
    }
    for name, text in texts.items():
        text = _BOOT_ID.sub("0", text.replace(str(world.root), PLACE))
        text = re.sub(r"\S+ <[^>]*>", "Dev <dev@example.com>", text) if "logs/refs" in name else text
        assert not any(path in text for path in (str(world.root.parent), str(ROOT))), name
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def restore(folder, root):
    """The gate as its release left it, except that nothing tells its hooks which Python to run."""
    world = World(root)
    world.git("init", "-q", "--bare", "--template=", str(world.gate), cwd=root)
    world.gate_git("fast-import", "--quiet", data=(folder / "history.fast-export").read_bytes())
    shutil.copytree(folder / "files", world.gate, dirs_exist_ok=True)
    for hook in (world.gate / "hooks").iterdir():
        hook.chmod(0o755)
    with closing(sqlite3.connect(world.gate / "gatekeeper" / "gate.db")) as database:
        database.executescript((folder / "gate.sql").read_text(encoding="utf-8"))
    world.git("clone", "-q", "--origin", "gate", str(world.gate), str(world.checkout), cwd=root)
    return world


def main():
    target = GATES / f"format-{SCHEMA_VERSION}"
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        scratch = Path(os.path.realpath(name))
        isolate(patch, scratch)
        world = World.create(scratch / "world")
        live_a_little(world)
        keep(world, scratch / "kept")
        if target.exists():
            shutil.rmtree(target)
        shutil.copytree(scratch / "kept", target)
    print(f"Wrote {target.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
