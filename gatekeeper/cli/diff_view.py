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
    from gatekeeper.repo.diffs import shown_name

    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    yield [(count(len(files), "file"), "bold"), " ", (f"+{added}", "green"), " ", (f"-{removed}", "red")]
    for file in files:
        name = f"{shown_name(file.old_path)} -> " if file.status == "renamed" else ""
        counts: list[Span] = [(f"+{file.added}", "green"), " ", (f"-{file.removed}", "red")]
        remark = f"  {file.remark}" if file.remark else ""
        yield [
            f"  {file.status:<8}  {name}{shown_name(file.path)}  ",
            *counts,
            (remark, "yellow"),
            ("  CRLF" * _is_all_crlf(file), "dim"),
        ]


def patch_lines(files: Sequence[FileDiff]) -> Iterator[Sequence[Span]]:
    for file in files:
        yield from ([(line, "bold")] for line in file.heading())
        ending = "\r" * _is_all_crlf(file)
        note = f" ({file.note})" if file.note else ""
        for hunk in file.hunks:
            yield [(hunk.header, "cyan"), (" (CRLF line ends)" * len(ending), "yellow"), (note, "yellow")]
            yield from (
                [(line.origin + line.text.removesuffix(ending), _COLORS[line.origin])] for line in hunk.lines
            )


def _is_all_crlf(file: FileDiff) -> bool:
    """Then that is said once. Where line ends differ, each CR is shown."""
    texts = [line.text for hunk in file.hunks for line in hunk.lines if line.origin != "\\"]
    return bool(texts) and all(text.endswith("\r") for text in texts)
