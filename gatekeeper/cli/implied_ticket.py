"""Inside a ticket's clone, a command that needs a ticket and is given none means that one."""

from __future__ import annotations

import os
import re
from pathlib import Path

import click

_TICKET_ARGUMENT = re.compile(r"\[?(TICKET|SESSION)\b")
_IN_PLACE_OF_A_TICKET = {"--all", "--next", "--new"}
# Wider than the real names, so that a mistyped one is refused and not taken for a prompt or a command.
_NAME = re.compile(r"\s*([A-Za-z]-\w+|[TtSs]?\d+)\s*")


def with_ticket(context: click.Context, command: click.Command, words: list[str]) -> list[str]:
    """`words` follow the command's name. Where no ticket already means all of them, they stay as they are."""
    if isinstance(command, click.Group):
        inner = command.get_command(context, words[0]) if words else None
        return [words[0], *with_ticket(context, inner, words[1:])] if inner else words
    first = next((each for each in command.params if isinstance(each, click.Argument)), None)
    if (
        not first
        or not _TICKET_ARGUMENT.match(first.metavar or "")
        or not (first.required or first.nargs < 0)
    ):
        return words
    if not (ticket := _ticket_here(context.params.get("gate"))):
        return words
    # Only the parser: a full parse would run callbacks, and open the files that options name.
    trial = click.Context(command, context, resilient_parsing=True)
    values, _, given = command.make_parser(trial).parse_args(list(words))
    if any(_IN_PLACE_OF_A_TICKET.intersection(each.opts) for each in given):
        return words
    value = values.get(first.name or "")
    typed = value[0] if isinstance(value, tuple) and value else value
    return words if isinstance(typed, str) and _NAME.fullmatch(typed) else [ticket, *words]


def _ticket_here(named_gate: str | None) -> str | None:
    from gatekeeper.cli.locate import gate_of_clone

    try:
        here = Path.cwd()
    except FileNotFoundError:  # a folder that was deleted is no clone
        return None
    named = named_gate or os.environ.get("GATEKEEPER_GATE")
    for folder in (here, *here.parents):
        if gate := gate_of_clone(folder):
            return folder.name if not named or Path(named).expanduser().resolve() == gate.resolve() else None
    return None
