"""A diff on the terminal, in git's own format."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gatekeeper.cli.findings_view import FINDING_STYLES
from gatekeeper.cli.output import Span
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import count

if TYPE_CHECKING:
    from gatekeeper.repo.diffs import FileDiff
    from gatekeeper.review.views import RevisionView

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


def patch_lines(files: Sequence[FileDiff], revision: RevisionView | None = None) -> Iterator[Sequence[Span]]:
    """With the revision, its flags and signals are drawn under their lines. The result is then no patch."""
    notes = _notes(files, revision) if revision else {}
    for file in files:
        yield from ([(line, "bold")] for line in file.heading())
        yield from notes.get((file.path, 0), [])
        ending = "\r" * _is_all_crlf(file)
        note = f" ({file.note})" if file.note else ""
        for hunk in file.hunks:
            yield [(hunk.header, "cyan"), (" (CRLF line ends)" * len(ending), "yellow"), (note, "yellow")]
            for line in hunk.lines:
                yield [(line.origin + line.text.removesuffix(ending), _COLORS[line.origin])]
                if line.new:
                    yield from notes.get((file.path, line.new), [])


def _notes(files: Sequence[FileDiff], revision: RevisionView) -> dict[tuple[str, int], list[list[Span]]]:
    """By path and line. Those at no line that is shown are at 0, and go under the file's heading."""
    shown = {
        (file.path, line.new) for file in files for hunk in file.hunks for line in hunk.lines if line.new
    }
    notes = defaultdict(list)
    for kind, findings in (("flag", revision.flags), ("signal", revision.loose_signals)):
        for finding in findings:
            path, line = finding["path"], finding["line"]
            at_line = (path, line) in shown
            where = f" at line {line}" if line and not at_line else ""
            label = (f"▲ {kind} {finding['code']}{where}  ", FINDING_STYLES[kind])
            note: list[Span] = [label, (one_line(finding["reason"]), "yellow")]
            notes[path, line if at_line else 0].append(note)
    return notes


def _is_all_crlf(file: FileDiff) -> bool:
    """Then that is said once. Where line ends differ, each CR is shown."""
    texts = [line.text for hunk in file.hunks for line in hunk.lines if line.origin != "\\"]
    return bool(texts) and all(text.endswith("\r") for text in texts)
