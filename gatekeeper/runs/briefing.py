"""What a working agent is told about its ticket."""

from __future__ import annotations

from string import Template

from gatekeeper.core.resources import template
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def instructions(gate: Gate, ticket: Ticket) -> str:
    rules = [f"- Change only files that match: {', '.join(ticket.paths)}"] if ticket.paths else []
    for name, check in gate.config.checks.items():
        if check.required:
            rules.append(f"- The check {name} must pass before the work can land: {check.run}")
    return Template(template("prompts/work.md")).substitute(
        ticket=ticket.name,
        branch=ticket.branch,
        text=ticket_text(ticket),
        rules="".join(f"{rule}\n" for rule in rules),
    )


def ticket_text(ticket: Ticket) -> str:
    return f"{ticket.title}\n\n{ticket.body}".rstrip()
