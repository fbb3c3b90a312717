"""`why`: from one line of a protected branch to the ticket, prompt, model, checks and approver behind it."""

from __future__ import annotations

import codecs
import dataclasses
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pygit2
from pygit2.enums import DiffOption

from gatekeeper.core.evidence import joined_commit
from gatekeeper.core.git import Git
from gatekeeper.core.history import History
from gatekeeper.core.layout import git_command
from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.landing.receipts.showing import receipts_of
from gatekeeper.policy.names import ZERO, count
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import Landing, check_results, get_landing, moves_on, upstream_landings_on
from gatekeeper.store.revisions import Revision, list_revisions, revision_paths
from gatekeeper.store.runs import Run, list_runs
from gatekeeper.store.tickets import get_ticket
from gatekeeper.store.upstream import LANDED_UPSTREAM, list_proposals

_NO_TICKET = dict.fromkeys(
    ("ticket", "landing", "run", "prompt", "agent", "model", "submitted_by", "receipt")
)


def explain_line(
    gate: Gate, path: str, line: int, *, branch: str | None = None, local: bytes | None = None
) -> dict[str, Any]:
    """With `local`, the line is counted in that copy of the file, which may be older or edited.

    `origin` is ticket, seed, import, unrecorded (it got past the hooks) or not-landed.
    """
    branch = branch or gate.config.protected[0]
    if branch not in gate.config.protected:
        reason = f"{one_line(branch)} is not a protected branch, so no landing accounts for its lines."
        raise GateError("no-branch", reason, Command("config get protected"))
    tip = gate.tip(branch)
    if (content := read_file(gate.git, tip, path)) is None:
        listing = git_command(gate.layout.repo, "ls-tree", "-r", "--name-only", branch)
        raise GateError("no-file", f"{branch} has no file {one_line(path)}.", listing)
    text = _text_of(content if local is None else local, path, line)
    view = {
        "path": path,
        "line": line,
        "branch": branch,
        "text": text,
        "origin": "not-landed",
        "commit": None,
    }
    view |= {**_NO_TICKET, "checks": [], "approvers": [], "rules": [], "runs": []}
    if (number := line if local is None else same_line_in(content, local, line)) is None:
        return view
    origin = blame_line(gate.git, tip, path, number)
    view |= {"origin": "unrecorded", "commit": dataclasses.asdict(origin)}
    if (step := _step_of(gate, branch, origin.commit)) is None:
        return view
    move = (step.branch, step.new)
    view["receipt"] = receipts_of(gate, [move]).get(move)
    landing = _within_import(gate, step, origin) if step.kind == "import" else step
    view["origin"] = landing.kind
    view["landing"] = {"commit": landing.new, "how": landing.kind, "actor": landing.actor, "at": landing.at}
    if landing.ticket is not None:
        view |= _ticket_facts(
            gate, landing, landing.ticket, origin, _Line(gate, (origin.path, path), content, number)
        )
    return view


def _text_of(content: bytes, path: str, line: int) -> str:
    if b"\0" in content[:8000]:
        raise GateError("no-line", f"{one_line(path)} is not text, so it has no lines.", "Name a text file.")
    lines = content.removesuffix(b"\n").split(b"\n") if content else []
    if not 1 <= line <= len(lines):
        reason = f"{one_line(path)} has {count(len(lines), 'line')}, and no line {line}."
        raise GateError("no-line", reason, "Name a line that the file has.")
    return from_git(lines[line - 1]).removesuffix("\r")


def _step_of(gate: Gate, branch: str, commit: str) -> Landing | None:
    """The move that brought the commit. A branch that was started from another has it from there."""
    for name in dict.fromkeys((branch, *gate.config.protected)):
        moves = moves_on(gate, name)
        number = next((number for number, _, new in moves if new == commit), None)
        if number is None and moves:
            number = _first_holding(gate.git, moves, commit)
        if number and (step := get_landing(gate, number)).kind != "create":
            return step
    return None


def _first_holding(git: Git, moves: list[tuple[int, str, str]], commit: str) -> int | None:
    """One walk, of only what is newer than the commit. Asking about each move would walk that again and again."""
    newer = git.text("rev-list", "--ancestry-path", "--ignore-missing", moves[-1][2], f"^{commit}", "--")
    holding = {commit, *newer.split()}
    number, old = next(((number, old) for number, old, new in moves if new in holding), (None, ZERO))
    return None if old in holding else number


def _within_import(gate: Gate, step: Landing, origin: Origin) -> Landing:
    history = History(gate.git, gate.db.conn)
    imported = history.missing_from(step.old, step.new) if step.old != ZERO else set()
    for landing in upstream_landings_on(gate, step.branch):
        if landing.new in imported:
            if origin.commit not in history.missing_from(landing.old, landing.new):
                continue
            revision = _landed_revision(gate, landing)
            exact = history.replay(revision.base, revision.sha, landing.old).tree == history.tree_of(
                landing.new
            )
            if exact or to_git(origin.path) in revision_paths(gate, revision):
                return landing
    return step


def _landed_revision(gate: Gate, landing: Landing) -> Revision:
    return next(each for each in list_revisions(gate, landing.ticket or 0) if each.id == landing.revision)


@dataclasses.dataclass(frozen=True)
class _Line:
    gate: Gate
    paths: tuple[str, ...]
    content: bytes
    number: int

    def is_in(self, commit: str) -> bool:
        versions = (read_file(self.gate.git, commit, path) for path in self.paths)
        version = next(filter(None, versions), None)
        return version is not None and same_line_in(version, self.content, self.number) is not None


def _ticket_facts(gate: Gate, landing: Landing, number: int, origin: Origin, line: _Line) -> dict[str, Any]:
    ticket, revision = get_ticket(gate, number), _landed_revision(gate, landing)
    runs = [run for run in list_runs(gate, ticket=number) if run.role == "work" and run.started_at]
    joined = joined_commit(gate.db.conn, number)
    facts: dict[str, Any] = {
        "origin": "import" if joined and gate.git.is_ancestor(origin.commit, joined) else "ticket",
        "ticket": {"id": ticket.name, "title": ticket.title, "body": ticket.body, "author": ticket.author},
        "approvers": list(landing.approvers),
        "rules": list(landing.rules),
        "checks": check_results(gate, _checked_tree(gate, landing, revision), landing.at),
        "runs": [
            {"id": run.name, "prompt": run.prompt, "agent": run.agent, "model": run.model} for run in runs
        ],
    }
    writer = _writer(gate, revision, runs, line) if facts["origin"] == "ticket" else None
    if isinstance(writer, Run):
        facts |= {"run": writer.name, "prompt": writer.prompt, "agent": writer.agent, "model": writer.model}
    elif writer:
        facts["submitted_by"] = writer.author
    return facts


def _checked_tree(gate: Gate, landing: Landing, revision: Revision) -> str:
    """What landed upstream was checked when it was proposed, perhaps on an older tip."""
    history = History(gate.git, gate.db.conn)
    proposals = list_proposals(gate, revision.ticket) if landing.kind == LANDED_UPSTREAM else []
    if onto := next((each.onto for each in proposals if each.revision == revision.id), None):
        return history.replay(revision.base, revision.sha, onto).tree
    return history.tree_of(landing.new)


def _writer(gate: Gate, landed: Revision, runs: list[Run], line: _Line) -> Run | Revision:
    """The run or the hand-made revision since which the ticket's work has had the line without a break."""
    by_id = {run.id: run for run in runs}
    states: list[tuple[str, str, Run | Revision]] = [
        (each.created_at, each.sha, by_id.get(each.run or 0, each))
        for each in list_revisions(gate, landed.ticket)
    ]
    states += [(run.started_at or "", run.snapshot, run) for run in runs if run.snapshot]
    writer: Run | Revision = by_id.get(landed.run or 0, landed)
    for at, commit, source in sorted(states, key=lambda state: state[0], reverse=True):
        if at <= landed.created_at:
            if not line.is_in(commit):
                break
            writer = source
    return writer


@dataclass(frozen=True)
class Origin:
    commit: str
    path: str  # the file's name in that commit
    author: str
    at: str
    subject: str


def read_file(git: Git, commit: str, path: str) -> bytes | None:
    """None if the commit has no such file."""
    status, content, _ = git.attempt("cat-file", "blob", f"{commit}:{path}")
    return None if status else content


def blame_line(git: Git, tip: str, path: str, line: int) -> Origin:
    """By git, since libgit2's blame takes many times as long on a long history."""
    blamed = git.run("blame", "--porcelain", "--no-textconv", f"-L{line},{line}", tip, "--", path)
    first, *rest = blamed.split(b"\n")
    name = next(each.removeprefix(b"filename ") for each in rest if each.startswith(b"filename "))
    if name.startswith(b'"'):  # quoted as in C
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    commit = pygit2.Repository(git.git_dir)[first.split()[0].decode()].peel(pygit2.Commit)
    author = from_git(commit.author.raw_name + b" <" + commit.author.raw_email + b">")
    at = datetime.fromtimestamp(commit.author.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Origin(str(commit.id), from_git(name), author, at, from_git(commit.raw_message).split("\n")[0])


def same_line_in(other: bytes, content: bytes, line: int) -> int | None:
    """Where a line of `content` stands in another version of the file. None if it is not there."""
    options = DiffOption.IGNORE_WHITESPACE_EOL | DiffOption.FORCE_TEXT
    shift = 0
    for hunk in pygit2.Patch.create_from(content, other, flag=options, context_lines=0).hunks:
        # A hunk that only adds lines starts after the line that it names.
        first = hunk.old_start if hunk.old_lines else hunk.old_start + 1
        if line < first:
            break
        if line < first + hunk.old_lines:
            return None
        shift += hunk.new_lines - hunk.old_lines
    return line + shift
