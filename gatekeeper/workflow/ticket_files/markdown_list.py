"""Each item of a top-level list is a ticket: its first line is the title, and all under it the body."""

from __future__ import annotations

import re
import textwrap

from markdown_it import MarkdownIt

from gatekeeper.install.problem import some
from gatekeeper.workflow.ticket_files.drafts import Draft, TicketFile

MOST_LINES = 20_000
_MARKER = re.compile(r"\s*(?:[-+*]|\d{1,9}[.)])\s*")
_CHECKBOX = re.compile(r"\[([ xX✓✔]?)\](?:\s+|$)")
# Lists as word processors and other keyboards write them, and as people type them in a hurry.
_LOOSE_BULLET = re.compile(r"(?:[•◦▪●‣·・–—−－＊\uf0b7]\s*|[-+*][^\S \t]\s*|-(?=[^\s\d->]))(?=\S)")
_LOOSE_NUMBER = re.compile(r"\d{1,4}(?:[、．）]\s*|[.)][^\S \t]\s*|[.)](?=[^\s\d]))(?=\S)")
_WIDE_INDENT = re.compile(r"^[ \xa0\u3000]+")


def read_markdown(file: TicketFile, text: str) -> None:
    lines = _tidy(text).split("\n")
    if len(lines) > MOST_LINES:
        raise file.too_large(f"{MOST_LINES:,} lines")
    parser = MarkdownIt("commonmark", {"html": True}).disable(["inline", "reference", "lheading"])
    outside, done = [], []
    for token in parser.parse("\n".join(lines) + "\n"):
        if token.map is None:
            continue
        start, end = token.map
        if token.type == "list_item_open" and token.level == 1:
            title, is_done = _title(lines[start])
            body = textwrap.dedent("\n".join(lines[start + 1 : end])).strip("\n")
            if is_done:
                done.append(str(start + 1))
            elif title or body.strip():
                file.drafts.append(Draft(f"line {start + 1}", title, body))
        elif token.level == 0 and token.type in (
            "paragraph_open",
            "fence",
            "code_block",
            "blockquote_open",
            "html_block",
        ):
            outside.append(str(start + 1))
    if done:
        file.notes.append(f"Items that are ticked off were left out: line {some(done)}.")
    if outside:
        file.notes.append(
            f"Text outside the list was left out (indent it to make it a body): line {some(outside)}."
        )


def _tidy(text: str) -> str:
    lines = [_WIDE_INDENT.sub(_as_spaces, line).rstrip() for line in text.split("\n")]
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    return "\n".join(map(_plain_marker, lines))


def _as_spaces(indent: re.Match[str]) -> str:
    return indent[0].replace("\xa0", " ").replace("\u3000", "  ")


def _plain_marker(line: str) -> str:
    if loose := _LOOSE_BULLET.match(line) or _LOOSE_NUMBER.match(line):
        return f"- {line[loose.end() :]}"
    return line


def _title(line: str) -> tuple[str, bool]:
    """The title, and whether its box is ticked."""
    title = _MARKER.sub("", line, count=1)
    box = _CHECKBOX.match(title)
    title = title[box.end() :] if box else title
    if title.startswith("**") and title.endswith("**") and title.count("**") == 2:
        title = title[2:-2]
    return title, bool(box and box[1].strip())
