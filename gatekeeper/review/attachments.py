"""Attaching files to a ticket, within the limits."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count
from os.path import splitext
from typing import NamedTuple

from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.store import attachments as store
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket

LARGEST_FILE = 10_000_000
LARGEST_TOTAL = 50_000_000
MOST_FILES = 50
# By content: a provider refuses the whole conversation over a picture whose stated type is wrong.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


class Upload(NamedTuple):
    name: str
    content: bytes


def checked(name: str, content: bytes) -> Upload:
    """With a name that is safe as a file's, on any system."""
    if len(content) > LARGEST_FILE:
        reason = (
            f"{one_line(name)[:100]} is larger than {LARGEST_FILE // 10**6} MB, the limit for an attachment."
        )
        raise GateError("too-large", reason, "Attach the part of it that matters.")
    if not content:
        raise GateError("bad-attachment", f"{one_line(name)[:100]} is empty.", "Attach a file with content.")
    plain = re.sub(r'[<>:"|?*`]', "_", one_line(re.split(r"[/\\]", name)[-1])).strip(". ")
    stem, suffix = splitext(plain or "file")
    return Upload(stem[:48] + suffix[:10], content)  # at four bytes each, within a file system's 255


def attach(gate: Gate, ticket: Ticket, uploads: Sequence[Upload], run: int | None = None) -> None:
    """Call it in a transaction. A file that is attached already is not added again."""
    for name, content in uploads:
        present = store.list_attachments(gate, ticket.id)
        by_name, (stem, suffix) = {one.name.casefold(): one for one in present}, splitext(name)
        numbers = count(2)
        while (same := by_name.get(name.casefold())) and store.content_of(gate, same) != content:
            name = f"{stem}-{next(numbers)}{suffix}"
        if same:
            continue
        if len(present) >= MOST_FILES or sum(one.size for one in present) + len(content) > LARGEST_TOTAL:
            limit = f"{MOST_FILES} attachments, of {LARGEST_TOTAL // 10**6} MB in all"
            step = Advice(
                "Attach less, or remove one:", Command("ticket edit", ticket.name, "--unattach", blank="NAME")
            )
            raise GateError("too-large", f"With {name}, the ticket would pass its limit of {limit}.", step)
        image_type = next((kind for kind, start in _IMAGES.items() if re.match(start, content)), None)
        store.insert_attachment(gate, ticket.id, run, name, image_type, content)


def unattach(gate: Gate, ticket: Ticket, names: Sequence[str]) -> None:
    present = {one.name: one for one in store.list_attachments(gate, ticket.id)}
    for name in set(names) - present.keys():
        reason = f"{ticket.name} has no attachment named {one_line(name)[:100]}."
        raise GateError("bad-attachment", reason, Command("ticket show", ticket.name))
    store.delete_attachments(gate, [present[name] for name in names])


def hold(gate: Gate, upload: Upload) -> int:
    """Keeps a file for a form that is still being filled in. `held` takes the number."""
    with gate.transaction():
        store.forget_old_uploads(gate)
        store.delete_attachments(gate, store.unsent_uploads(gate)[:-MOST_FILES])
        return store.insert_attachment(gate, None, None, upload.name, None, upload.content)


def held(gate: Gate, numbers: Sequence[str]) -> list[Upload]:
    """Takes them out of keeping. Call it in the transaction that attaches them, so that a refusal keeps them."""
    found = [one for one in store.unsent_uploads(gate) if str(one.id) in numbers]
    if len(found) < len(set(numbers)):
        reason = "A file of this form is no longer here, so nothing was sent."
        raise GateError("bad-attachment", reason, "Untick the files, and attach them again.")
    uploads = [Upload(one.name, store.content_of(gate, one)) for one in found]
    store.delete_attachments(gate, found)
    return uploads
