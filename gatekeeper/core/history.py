"""The questions that the landing rule asks git. Each is asked once.

A push is judged twice, the second time holding the database's write lock; the remembered answers keep that short.
"""

from __future__ import annotations

from gatekeeper.core.git import Git
from gatekeeper.core.merging import merge_commits
from gatekeeper.core.text import from_git
from gatekeeper.policy.evidence import Candidate
from gatekeeper.policy.names import parse_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

_FORMAT = "--format=%m %H %T %P:%(trailers:key=Ticket,valueonly,unfold,separator=%x20)"
_FIXED_DATES = {"GIT_AUTHOR_DATE": "@0 +0000", "GIT_COMMITTER_DATE": "@0 +0000"}


class Commit:
    def __init__(self, sha: str, tree: str, parents: list[str], tickets: list[int]) -> None:
        self.sha = sha
        self.tree = tree
        self.parents = parents
        self.tickets = tickets  # named by its trailers: a hint where to look, never proof


class History:
    def __init__(self, git: Git, connection: Connection) -> None:
        self.git = git
        self.connection = connection
        self._answers: dict[tuple[str, ...], bytes] = {}
        self._trees: dict[str, str] = {}
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._replays: dict[tuple[str, str, str], Candidate] = {}
        self._written: set[str] = set()
        self.footprints: dict[
            int, tuple[str, str, str, bytes]
        ] = {}  # rows that `core/footprints.py` has yet to save

    def ask(self, *args: str) -> bytes:
        if args not in self._answers:
            self._answers[args] = self.git.run(*args)
        return self._answers[args]

    def tree_of(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.git.tree_of(commit)
        return self._trees[commit]

    def commits(self, new: str, old: str, most: int) -> dict[str, Commit]:
        """Up to `most` of the commits that `new` has and `old` lacks."""
        found = {}
        listing = self.ask(
            "rev-list",
            "--boundary",
            "--no-commit-header",
            _FORMAT,
            f"--max-count={most}",
            new,
            f"^{old}",
            "--",
        )
        for line in listing.split(b"\n")[:-1]:
            ids, _, trailers = from_git(line).partition(":")
            mark, sha, tree, *parents = ids.split()
            self._trees[sha] = tree
            if mark != "-":
                named = (parse_id(word, "T", bare=False) for word in trailers.split()[:10])
                found[sha] = Commit(sha, tree, parents, [ticket for ticket in named if ticket is not None])
        return found

    def missing_from(self, tip: str, commit: str) -> set[str]:
        return set(self.ask("rev-list", commit, f"^{tip}", "--").decode().split())

    def on_first_parent_line(self, commit: str, tip: str) -> bool:
        above = self.ask("rev-list", "--first-parent", "--parents", tip, f"^{commit}", "--").splitlines()
        return commit == tip or (bool(above) and above[-1].decode().split()[1:2] == [commit])

    def changed_paths(self, old: str, new: str) -> list[bytes]:
        return self.ask("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new).split(b"\0")[:-1]

    def replay(self, base: str, commit: str, onto: str) -> Candidate:
        """The change from `base` to `commit`, applied to `onto`. `base` must be an ancestor of `commit`."""
        key = (commit, base, onto)
        if key not in self._replays:
            row = self.connection.execute(
                "SELECT tree, conflicts FROM replays WHERE sha = ? AND base = ? AND onto = ?", key
            ).fetchone()
            self._replays[key] = _candidate(*row) if row else self.merge(base, commit, onto)
        return self._replays[key]

    def written_tree(self, base: str, commit: str, onto: str) -> str:
        """The replay's tree, made again if it is only remembered: git may have pruned it."""
        tree = self.replay(base, commit, onto).tree
        return tree if tree in self._written else self.merge(base, commit, onto).tree

    def merge(self, base: str, commit: str, onto: str, attributes_of: str = "") -> Candidate:
        """Like `replay`, but never from memory, so the tree is sure to exist.

        Merge attributes come from `onto`. Where that holds a ticket's own work, name the branch's commit too.
        """
        if base == onto:
            return Candidate(self.tree_of(commit))
        # git 2.39 cannot be given a merge base. A stand-in for the tip, with `base` as its parent, forces it.
        if (stand_in := self._stand_ins.get((base, onto))) is None:
            stand_in = self.git.commit_tree(self.tree_of(onto), [base], "replay", _FIXED_DATES)
            self._stand_ins[base, onto] = stand_in
        merged = merge_commits(self.git, stand_in, commit, attributes_of or onto)
        self._written.add(merged.tree)
        return merged

    def remember_tree(self, commit: str, tree: str) -> None:
        self._trees[commit] = tree

    def replayed(self) -> dict[tuple[str, str, str], Candidate]:
        """By (commit, base, onto)."""
        return self._replays


def _candidate(tree: str, conflicts: bytes | None) -> Candidate:
    if conflicts is None:
        return Candidate(tree)
    return Candidate(tree, [from_git(path) for path in conflicts.split(b"\0") if path])
