"""Each item of a top-level list is a ticket: its first line is the title, and all under it the body."""

from __future__ import annotations

import re
import textwrap

from markdown_it import MarkdownIt

from gatekeeper.policy.names import some
from gatekeeper.upkeep.ticket_files.drafts import Draft, TicketFile

MOST_LINES = 20_000
_MARKER = re.compile(r"\s*(?:[-+*]|\d{1,9}[.)])\s*")
_CHECKBOX = re.compile(r"\[([ xX✓✔]?)\](?:\s+|$)")
# Markers as Markdown, word processors and other keyboards write them, and as people type them in a hurry.
_ANY_MARKER = re.compile(
    r"(?:[•◦▪●‣·・–—−－＊\uf0b7]|[+*](?=\s)|-(?![->])|\d{1,4}[、．）]|\d{1,4}[.)](?!\d))\s*(?=\S)"
)
_RULE = re.compile(r"[-*_—\s]{3,}")
_FRONT_MATTER = re.compile(r"---\n\w[\w -]*:.*?\n---(?=\n)", re.DOTALL)
_WIDE_INDENT = re.compile(r"^[ \xa0\u3000]+")
_PROSE = ("paragraph_open", "fence", "code_block", "blockquote_open", "html_block")
_NOTES = {
    "done": "Items that are ticked off were left out",
    "outside": "Text outside the list was left out (indent it to make it a body)",
    "adrift": "Text that is neither an item nor indented went into the body of the item above it",
}


def read_markdown(file: TicketFile, text: str) -> None:
    if text.count("\n") > MOST_LINES:
        raise file.too_large(f"{MOST_LINES:,} lines")
    lines, odd = _tidy(text), {kind: list[str]() for kind in _NOTES}
    parser = MarkdownIt("commonmark").disable(["inline", "reference", "lheading"])
    for token in parser.parse("\n".join(lines) + "\n"):
        start, end = token.map or (0, 0)
        if token.type == "list_item_open" and token.level == 1:
            title, is_done = _title(lines[start])
            body = textwrap.dedent("\n".join(lines[start + 1 : end])).strip("\n")
            if is_done:
                odd["done"].append(str(start + 1))
            elif title or body:
                file.drafts.append(Draft(f"line {start + 1}", title, body))
                odd["adrift"] += [str(at + 1) for at in range(start + 1, end) if lines[at][:1].strip()]
        elif token.level == 0 and token.type in _PROSE:
            odd["outside"].append(str(start + 1))
    file.notes += [f"{_NOTES[kind]}: line {some(numbers)}." for kind, numbers in odd.items() if numbers]


def _tidy(text: str) -> list[str]:
    """With every line where it was, and every unindented item marked by a plain dash."""
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    lines = [_WIDE_INDENT.sub(_as_spaces, line).rstrip() for line in text.split("\n")]
    first = next((line for line in lines if _ANY_MARKER.match(line.lstrip())), "")
    margin = first[: len(first) - len(first.lstrip())]
    return [_plain_marker(line.removeprefix(margin)) for line in lines]


def _as_spaces(indent: re.Match[str]) -> str:
    return indent[0].replace("\xa0", " ").replace("\u3000", "  ")


def _plain_marker(line: str) -> str:
    marker = _ANY_MARKER.match(line)
    return f"- {line[marker.end() :]}" if marker and not _RULE.fullmatch(line) else line


def _title(line: str) -> tuple[str, bool]:
    """The title, and whether its box is ticked."""
    title = _MARKER.sub("", line, count=1)
    box = _CHECKBOX.match(title)
    title = title[box.end() :] if box else title
    if title.startswith("**") and title.endswith("**") and title.count("**") == 2:
        title = title[2:-2]
    return title, bool(box and box[1].strip())
