"""A checkout that has no gate yet, and ways to see what an install did."""

import json
import os
from pathlib import Path

from gatekeeper.core.layout import Layout
from gatekeeper.install.health import quick_problems
from tests.support.world import World


class Site(World):
    @classmethod
    def with_checkout(cls, root, branch="main"):
        site = cls(root)
        site.checkout.mkdir(parents=True)
        site.git("init", "-q", "-b", branch)
        site.commit({"README.md": "# Project\n"}, "Start")
        return site

    @property
    def layout(self):
        return Layout(self.gate)

    def install(self, *args, **options):
        """Returns the report, and from then on means that gate."""
        report = self.json("install", *args, **options)
        self.gate = Path(report["gate"])
        return report

    def install_fails(self, code, *args, **options):
        """Asserts the code, and that no file changed."""
        before = files_under(self.root)
        result = self.fails(code, "install", *args, **options)
        assert files_under(self.root) == before
        return result

    def doctor(self, *args):
        result = self.try_cli("--gate", self.gate, "doctor", "--json", *args, cwd=self.root)
        report = json.loads(result.out)
        assert result.status == (0 if report["ok"] else 1)
        return report

    def bare_copy(self, *options):
        self.git("clone", "-q", "--bare", "--no-hardlinks", *options, str(self.checkout), str(self.gate))

    def unreviewed(self, branch="main"):
        """Arguments for a push that adds a commit to the gate's branch. The checkout stays as it is."""
        self.git("fetch", "-q", "--no-write-fetch-head", "--no-tags", str(self.gate), f"refs/heads/{branch}")
        tip = self.tip(branch)
        commit = self.git("commit-tree", f"{tip}^{{tree}}", "-p", tip, "-m", "Unreviewed")
        return f"{commit}:refs/heads/{branch}"

    def assert_guarded(self, branch="main"):
        assert quick_problems(self.layout) == []
        self.refused("unreviewed", self.unreviewed(branch))

    def ledger(self, kind):
        with self.open() as gate:
            rows = gate.db.execute("SELECT detail FROM ledger WHERE kind = ? ORDER BY id", [kind])
            return [json.loads(detail) for (detail,) in rows]

    def meta(self, key):
        with self.open() as gate:
            return dict(gate.db.execute("SELECT key, value FROM meta").fetchall()).get(key)


def codes(findings):
    return [finding["code"] for finding in findings]


def files_under(folder):
    """Every file's content, except those that SQLite makes for a reader."""
    paths = (path for path in Path(folder).rglob("*") if not path.name.endswith(("-wal", "-shm")))
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    os.chmod(path, 0o755)
    return path
