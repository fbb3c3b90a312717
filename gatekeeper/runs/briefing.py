"""What an agent is given for a turn: its prompt, its instructions and the ticket's attachments."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import Template

from gatekeeper.agents.base import Image, Turn
from gatekeeper.clones.repository import draft_clone
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.core.resources import template
from gatekeeper.sandbox.untrusted import remove_tree, unlink_links, write_plain
from gatekeeper.store.attachments import content_of, list_attachments, record_sent, seen_in
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run
from gatekeeper.store.sessions import conversation_of
from gatekeeper.store.tickets import Ticket

# Inside the project, where agents read without asking, and where git can never add a file.
ATTACHMENTS = Path(".git", "attachments")
# Providers take 5 MB of base64 for one image, and about 20 MB for a request.
LARGEST_IMAGE, LARGEST_IMAGES, MOST_IMAGES = 3_500_000, 10_000_000, 20


# Puts files, by name, where the agent can read them. Returns the folder that it works in.
Attach = Callable[[dict[str, bytes]], Path]


def prepare_turn(gate: Gate, ticket: Ticket, run: Run, attach: Attach | None = None) -> Turn:
    """Also puts in place what the prompt points to."""
    folder = Path(run.workdir) if run.workdir else TicketClone(gate, ticket).path
    prompt, conversation = run.prompt, conversation_of(gate, run.session)
    if run.role == "plan":
        branch = gate.config.protected[0]
        draft_clone(gate.layout.repo, folder, branch, "plan", gate.tip(branch))
        prompt = Template(template("prompts/plan.md")).substitute(goal=run.prompt, branch=branch)
    attach = attach or partial(write_attachments, folder)
    note, images = _hand_over_files(gate, run, attach, seen_in(gate, run.session) if conversation else set())
    return Turn(
        prompt=prompt + note,
        system=instructions(gate, ticket) if run.role == "work" else "",
        model=run.asked_model,
        effort=run.asked_effort,
        session=conversation,
        images=images,
    )


def instructions(gate: Gate, ticket: Ticket) -> str:
    rules = [f"- Change only files that match: {', '.join(ticket.paths)}"] if ticket.paths else []
    if ticket.link or ticket.labels:
        source, labels = ticket.link or "an issue", ", ".join(ticket.labels) or "none"
        rules.append(f"- The ticket was imported from {source} (labels: {labels})")
    for name, check in gate.config.checks.items():
        if check.required:
            when = f" (if you change {', '.join(check.paths)})" if check.paths else ""
            rules.append(f"- The check {name}{when} must pass before the work can land: {check.run}")
    return Template(template("prompts/work.md")).substitute(
        ticket=ticket.name,
        branch=ticket.branch,
        text=ticket_text(ticket),
        rules="".join(f"{rule}\n" for rule in rules),
    )


def ticket_text(ticket: Ticket) -> str:
    return f"{ticket.title}\n\n{ticket.body}".rstrip()


def write_attachments(folder: Path, files: dict[str, bytes]) -> Path:
    unlink_links(folder, ATTACHMENTS)
    if (folder / ATTACHMENTS).exists():
        remove_tree(folder / ATTACHMENTS)
    for name, content in files.items():
        write_plain(folder, ATTACHMENTS / name, content, 0o444)
    return folder


def _hand_over_files(gate: Gate, run: Run, attach: Attach, seen: set[int]) -> tuple[str, tuple[Image, ...]]:
    """Writes every attachment. Returns the words and the images for those that are new to the conversation."""
    with gate.transaction():
        due = [one for one in list_attachments(gate, run.ticket) if (one.run or 0) <= run.id]
        contents = {one: content_of(gate, one) for one in due}
        new = [one for one in due if one.id not in seen]
        record_sent(gate, run.id, new)
    folder = attach({one.name: content for one, content in contents.items()})
    images, room = list[Image](), LARGEST_IMAGES
    for one in reversed(new):
        if one.image_type and one.size <= min(LARGEST_IMAGE, room) and len(images) < MOST_IMAGES:
            images.insert(0, Image(one.name, one.image_type, b64encode(contents[one]).decode()))
            room -= one.size
    files = "".join(f"\n- {folder / ATTACHMENTS / one.name}" for one in new)
    note = f"\n\nThese files are attached for you to read. They are not part of the project:{files}"
    return note if new else "", tuple(images)
