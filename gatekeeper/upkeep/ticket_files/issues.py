"""What an entry has if it is a forge's issue, as `gh issue list --json` writes it: a link, labels and comments."""

from __future__ import annotations

import re
from typing import Any

from gatekeeper.core.text import one_line

KEYS = ("url", "link", "labels", "comments", "number")  # the link holds the number
_LINK = re.compile(r"https?://[^\s<>]{1,2000}", re.IGNORECASE)
_MOST_LABELS = 100


def read_issue(entry: dict[str, Any], unusable: set[str]) -> dict[str, Any]:
    """The fields of a draft. `unusable` is told of whatever goes into none."""

    def listed(key: str, field: str) -> list[dict[str, Any]]:
        value = entry.get(key) or []
        items = [
            {field: one} if isinstance(one, str) else one
            for one in (value if isinstance(value, list) else [value])
        ]
        fit = [one for one in items if isinstance(one, dict) and isinstance(one.get(field), str)]
        if len(fit) < len(items):
            unusable.add(f'"{key}" that are neither texts nor objects with a "{field}"')
        return [one for one in fit if one[field].strip()]

    link = one_line(str(entry.get("url") or entry.get("link") or ""))
    if link and not _LINK.fullmatch(link):
        unusable.add('a "url" that is no http or https address')
        link = ""
    if "number" in entry and not link:
        unusable.add('"number" (give "url" to keep the link)')
    labels = [one_line(label["name"])[:100] for label in listed("labels", "name")]
    if len(labels) > _MOST_LABELS:
        unusable.add(f"labels after the first {_MOST_LABELS}")
    comments = listed("comments", "body")
    shown = [_quoted(comment) for comment in comments if not comment.get("isminimized")]
    if len(shown) < len(comments):
        unusable.add("comments that are hidden on the issue")
    return {
        "link": link,
        "labels": tuple(labels[:_MOST_LABELS]),
        "comments": "\n\n".join(["## Comments on the issue", *shown]) if shown else "",
    }


def _quoted(comment: dict[str, Any]) -> str:
    """Anyone may have written it, so it must not read as the ticket's own words."""
    author = comment.get("author")
    name = (author.get("login") if isinstance(author, dict) else author) or "Someone"
    about = [str(comment.get("authorassociation") or "").lower(), str(comment.get("createdat") or "")[:10]]
    remark = ", ".join(word for word in about if word not in ("", "none"))
    heading = one_line(f"{name} ({remark}) wrote:" if remark else f"{name} wrote:")
    return "\n".join([heading, "", *(f"> {line}".rstrip() for line in comment["body"].strip().splitlines())])
