"""A gate without hooks, in which histories are written directly and their flags are asked for."""

import itertools
import os
import random
import string
from pathlib import Path

import pygit2
from pygit2.enums import FileMode

from gatekeeper.flags import find_flags
from gatekeeper.policy.names import FLAGS, SIGNALS
from gatekeeper.store.gate import Gate

SETTINGS = 'version = 1\nprotected = ["main"]\n'


def random_text(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def github_token(seed=0):
    """Assembled here, so that no file of this project holds one."""
    return "ghp" + "_" + random_text(36, seed)


class FlagBench:
    def __init__(self, path):
        self.repo = pygit2.init_repository(path, bare=True)
        (Path(path) / "gatekeeper").mkdir()
        self.settings = Path(path) / "gatekeeper" / "gate.toml"
        self.configure("")
        self.gate = Gate(path, "dev", create=True)
        self._clock = itertools.count(1_700_000_000)
        self.main = self.commit([], {"README.md": "A project\n"})

    def configure(self, flags):
        self.settings.write_text(f"{SETTINGS}[flags]\n{flags}\n")

    def commit(self, parents, files, message="Work", like=None):
        """`files` changes the tree of `like` or the first parent: text, bytes, (content, mode) or None."""
        parents = [parents] if isinstance(parents, str) else parents
        start = like or (parents[0] if parents else None)
        edits = {os.fsencode(path): content for path, content in files.items()}
        tree = self._edit(self.repo[start].tree if start else None, edits)
        who = pygit2.Signature("Dev", "dev@example.com", next(self._clock), 0)
        return str(self.repo.create_commit(None, who, who, message, tree, parents))

    def _edit(self, tree, edits):
        entries = {entry.raw_name: (entry.id, entry.filemode) for entry in tree or ()}
        folders = {}
        for path, content in edits.items():
            name, _, rest = path.partition(b"/")
            if rest:
                folders.setdefault(name, {})[rest] = content
            elif content is None:
                del entries[name]
            else:
                data, mode = content if isinstance(content, tuple) else (content, FileMode.BLOB)
                oid = pygit2.Oid(hex=data) if mode == FileMode.COMMIT else self.repo.create_blob(data)
                entries[name] = oid, mode
        for name, inner in folders.items():
            entries[name] = (
                self._edit(self.repo[entries[name][0]] if name in entries else None, inner),
                FileMode.TREE,
            )
            if not len(self.repo[entries[name][0]]):
                del entries[name]
        # Written by hand because pygit2's tree builder takes only names that are valid UTF-8.
        ordered = sorted(entries.items(), key=lambda item: item[0] + b"/" * (item[1][1] == FileMode.TREE))
        data = b"".join(b"%o %s\0%s" % (mode, name, oid.raw) for name, (oid, mode) in ordered)
        return self.repo.odb.write(pygit2.enums.ObjectType.TREE, data)

    def seed(self, files):
        """Move main without a ticket."""
        self.main = self.commit(self.main, files)
        return self.main

    def land(self, files):
        """Move main as a new ticket's landing, and return the ticket's name."""
        old = self.main
        return self.note_landing(old, self.seed(files))

    def note_landing(self, old, new):
        with self.gate.transaction():
            ticket = self.gate.db.execute(
                "INSERT INTO tickets (title, body, branch, state, author, paths, created_at, updated_at)"
                " VALUES ('Work', '', 'main', 'merged', 'dev', '[]', '', '')"
            ).lastrowid
            self.gate.db.execute(
                "INSERT INTO landings (branch, kind, old, new, ticket, approvers, actor, process, state, at)"
                " VALUES ('main', 'squash', ?, ?, ?, 'dev', 'dev', '', 'landed', '')",
                [old, new, ticket],
            )
        return f"T-{ticket}"

    def flags(self, commit, code=None, *, started=None, scope=(), among=FLAGS):
        base = self.gate.git.merge_base(self.main, commit)
        found = find_flags(
            self.gate,
            base=base,
            commit=commit,
            tip=self.main,
            branch="main",
            previous_base=started,
            scope=scope,
            codes=among,
        )
        return [flag for flag in found if code in (None, flag.code)]

    def signals_for(self, files, code=None):
        return self.flags_for(files, code, among=SIGNALS)

    def flags_for(self, files, code=None, **options):
        """The flags of one commit on main."""
        return self.flags(self.commit(self.main, files), code, **options)
