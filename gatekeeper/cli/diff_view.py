"""A diff on the terminal, in git's own format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gatekeeper.cli.output import Span
from gatekeeper.policy.names import count

if TYPE_CHECKING:
    from gatekeeper.repo.diffs import FileDiff

_COLORS = {"+": "green", "-": "red", "\\": "dim", " ": ""}


def summary_lines(files: Sequence[FileDiff]) -> Iterator[Sequence[Span]]:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    yield [(count(len(files), "file"), "bold"), " ", (f"+{added}", "green"), " ", (f"-{removed}", "red")]
    for file in files:
        name = f"{_name(file.old_path)} -> " if file.status == "renamed" else ""
        counts: list[Span] = [(f"+{file.added}", "green"), " ", (f"-{file.removed}", "red")]
        remark = f"  {file.remark}" if file.remark else ""
        yield [
            f"  {file.status:<8}  {name}{_name(file.path)}  ",
            *counts,
            (remark, "yellow"),
            ("  CRLF" * _is_all_crlf(file), "dim"),
        ]


def patch_lines(files: Sequence[FileDiff]) -> Iterator[Sequence[Span]]:
    for file in files:
        yield from ([(line, "bold")] for line in _heading(file))
        ending = "\r" * _is_all_crlf(file)
        for hunk in file.hunks:
            yield [(hunk.header, "cyan"), (" (CRLF line ends)" * len(ending), "yellow")]
            yield from (
                [(line.origin + line.text.removesuffix(ending), _COLORS[line.origin])] for line in hunk.lines
            )


def _is_all_crlf(file: FileDiff) -> bool:
    """Then that is said once. Where line ends differ, each CR is shown."""
    texts = [line.text for hunk in file.hunks for line in hunk.lines if line.origin != "\\"]
    return bool(texts) and all(text.endswith("\r") for text in texts)


def _heading(file: FileDiff) -> Iterator[str]:
    old, new = f"a/{_name(file.old_path)}", f"b/{_name(file.path)}"
    yield f"diff --git {old} {new}"
    if file.status == "added":
        old = "/dev/null"
        yield f"new file mode {file.new_mode:o}"
    elif file.status == "deleted":
        new = "/dev/null"
        yield f"deleted file mode {file.old_mode:o}"
    elif file.old_mode != file.new_mode:
        yield from (f"old mode {file.old_mode:o}", f"new mode {file.new_mode:o}")
    if file.status == "renamed":
        yield from (f"rename from {_name(file.old_path)}", f"rename to {_name(file.path)}")
    if file.binary:
        yield f"Binary files {old} and {new} differ"
    elif file.hunks:
        yield from (f"--- {old}", f"+++ {new}")


def _name(path: str) -> str:
    """A newline in a file's name must not be able to draw lines of its own."""
    return path.replace("\n", "\\n").replace("\t", "\\t")
