"""The scratch project that the demo works in. Nothing outside its folder is read or changed."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from gatekeeper.cli import output
from gatekeeper.core.detached import module_command
from gatekeeper.core.git import PLAIN_FORMATS
from gatekeeper.core.resources import shipped
from gatekeeper.policy.problem import Command, GateError

_PROJECT = {
    "README.md": "# Shop\n\nA very small shop.\n",
    ".gitignore": "__pycache__/\n",
    "shop.py": '"""A very small shop."""\n\n\ndef total(prices):\n    return sum(prices)\n',
    "test_shop.py": (
        "import unittest\n\nfrom shop import total\n\n\nclass TotalTest(unittest.TestCase):\n"
        "    def test_adds_up(self):\n        self.assertEqual(total([250, 100]), 350)\n"
    ),
}


class Stage:
    def __init__(self, folder: Path) -> None:
        self.folder, self.checkout, self.gate = folder, folder / "shop", folder / "shop.git"
        self.agent = folder / "agent" / "scripted_agent.py"
        python_folder = os.path.dirname(sys.executable)
        self.env = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("GIT_", "GATEKEEPER_"))
            },
            "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
            **PLAIN_FORMATS,
            "PATH": os.pathsep.join([python_folder, os.environ.get("PATH", os.defpath)]),
        }

    def set_up(self) -> None:
        if self.folder.exists() and any(self.folder.iterdir()):
            raise GateError("not-empty", f"{self.folder} is not empty.", Command("demo"))
        if not shutil.which("git"):
            raise GateError("no-git", "git is not on PATH.", "Install git 2.38 or later.")
        self.checkout.mkdir(parents=True)
        self.agent.parent.mkdir()
        shutil.copy(shipped("templates") / "demo" / self.agent.name, self.agent)
        (self.folder / "gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n")
        for name, content in _PROJECT.items():
            (self.checkout / name).write_text(content, encoding="utf-8")
        for command in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Open the shop")):
            self.quietly("git", *command)

    def lend_environment(self) -> None:
        """For a server in this process, so that what it starts finds the same Python and git settings."""
        os.environ.clear()
        os.environ.update(self.env)

    def show(self, *command: str, expect: int = 0) -> None:
        """Runs a command as the user would type it. With no input of its own, it starts no pager."""
        output.say(("$ ", "dim"), (shlex.join(command), "bold"))
        self._run(command, expect, capture=False)

    def quietly(self, *command: str, expect: int = 0) -> str:
        return self._run(command, expect, capture=True)

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.quietly("gatekeeper", *arguments, "--json"))

    def _run(self, command: tuple[str, ...], expect: int, *, capture: bool) -> str:
        argv = module_command(*command) if command[0] == "gatekeeper" else ["git", "--no-pager", *command[1:]]
        done = subprocess.run(
            argv,
            cwd=self.checkout,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if capture else None,
            stderr=subprocess.PIPE if capture else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode != expect:
            reason = (
                f"`{shlex.join(command)}` exited with {done.returncode}, not {expect}. {done.stderr or ''}"
            )
            raise GateError("demo-failed", reason.strip(), Command("doctor", gate=str(self.gate)))
        return done.stdout or ""
