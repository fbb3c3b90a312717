"""Reading a file of tickets: a Markdown list, or JSON."""

from __future__ import annotations

import re

from gatekeeper.upkeep.ticket_files.drafts import MOST_TICKETS, Draft, TicketFile
from gatekeeper.upkeep.ticket_files.json_list import read_json
from gatekeeper.upkeep.ticket_files.markdown_list import read_markdown

__all__ = ["Draft", "TicketFile", "read_ticket_file"]

# A Markdown file can open with a bracket too: [a link](...), or a badge.
_LIKE_JSON = re.compile(r"""\s*(\{|//|/\*|\[\s*([{\]"'“]|//|/\*|$))""")
_FENCED = re.compile(r"(\s*)```[\w ]*(\n.*)\n```\s*", re.DOTALL)  # as copied from a chat


def read_ticket_file(text: str, name: str) -> TicketFile:
    """The content decides which it is, so that a pipe or a wrong extension reads the same."""
    file, text = TicketFile(name), text.replace("\ufeff", "")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    is_json = _LIKE_JSON.match(text) or name.lower().endswith((".json", ".jsonl"))
    (read_json if is_json and text.strip() else read_markdown)(file, text)
    if not file.drafts:
        raise file.error(" ".join(["It holds no tickets to open.", *file.notes]))
    if len(file.drafts) > MOST_TICKETS:
        raise file.too_large(f"{MOST_TICKETS:,} tickets")
    return file
