"""Following one line through history."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

import pygit2
from pygit2.enums import DiffOption

from gatekeeper.core.git import Git
from gatekeeper.core.text import from_git, to_git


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
    repository = pygit2.Repository(git.git_dir)
    name = cast(str, to_git(path))  # pygit2 takes bytes, and only so a name that is not UTF-8
    blame = repository.blame(name, newest_commit=tip, min_line=line, max_line=line)
    hunk = blame.for_line(line)
    commit = repository[hunk.final_commit_id].peel(pygit2.Commit)
    author = from_git(commit.author.raw_name + b" <" + commit.author.raw_email + b">")
    at = datetime.fromtimestamp(commit.author.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Origin(
        str(commit.id), hunk.orig_path or path, author, at, from_git(commit.raw_message).split("\n")[0]
    )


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
