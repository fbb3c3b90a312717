"""What commands share: common options, and the gate that they work on."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click
from click.shell_completion import CompletionItem

from gatekeeper.core.layout import Layout
from gatekeeper.policy.problem import GateError

if TYPE_CHECKING:
    from collections.abc import Callable

    from click.decorators import FC

    from gatekeeper.store.gate import Gate
    from gatekeeper.store.tickets import Ticket

LARGEST_FILE = 1_000_000
SAVING_SECONDS = 5.0
_MINUTES = {"m": 1, "h": 60, "d": 24 * 60}


@dataclass
class Invocation:
    """What the error boundary needs to know about the command that failed."""

    gate_option: str | None = None
    gate_path: Path | None = None
    gate: Gate | None = None
    as_json: bool = False


def invocation() -> Invocation:
    return click.get_current_context().ensure_object(Invocation)


def gate_path() -> Path:
    """The gate's folder, for commands that must work when it cannot be opened."""
    from gatekeeper.cli.locate import locate_gate

    current = invocation()
    current.gate_path = current.gate_path or locate_gate(current.gate_option)
    return current.gate_path


def open_gate() -> Gate:
    """Opened on first use, and closed when the command ends."""
    path, current = gate_path(), invocation()
    if current.gate is None:
        from gatekeeper.jobs.recovery import wake_queue
        from gatekeeper.store.gate import Gate
        from gatekeeper.store.reserve import tend_reserve

        tend_reserve(Layout(path))
        context = click.get_current_context().find_root()
        current.gate = gate = context.with_resource(Gate(path))
        wake_queue(gate, patience=SAVING_SECONDS)  # after a reboot, whichever command comes next carries on
        context.call_on_close(lambda: _wake_for_new_jobs(gate))
        _end_orphans(current.gate)
    return current.gate


def _wake_for_new_jobs(gate: Gate) -> None:
    from gatekeeper.cli import output
    from gatekeeper.jobs.recovery import wake_queue
    from gatekeeper.store.receipts import signing_trouble

    if trouble := wake_queue(gate):
        output.warn(f"[{trouble.code}] {trouble.message}")
    elif trouble := signing_trouble(gate):
        output.warn(f"[{trouble.code}] {trouble.message} ", trouble.next_step)


def _end_orphans(gate: Gate) -> None:
    """Without a sandbox, a check or a set-up outlives a command that is killed."""
    if any(Path(gate.layout.state).glob("processes/*.json")):  # so that an idle gate need not load psutil
        from gatekeeper.sandbox.registry import Registry

        Registry(gate.layout).sweep()


def load_ticket(name: str) -> tuple[Gate, Ticket]:
    from gatekeeper.store.tickets import get_ticket

    gate = open_gate()
    return gate, get_ticket(gate, name)


def read_text_file(file: BinaryIO) -> str:
    from gatekeeper.core.text import decode_user_file

    name, data = str(getattr(file, "name", "The input")), file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise GateError("too-large", f"{name} is larger than {LARGEST_FILE:,} bytes.", "Use a smaller file.")
    return decode_user_file(data, name)


def complete_ticket(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from gatekeeper.cli.locate import locate_gate
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.tickets import list_tickets

    try:
        with Gate(locate_gate(context.find_root().params.get("gate"))) as gate:
            tickets = list_tickets(gate, "open")
    except GateError:  # a shell cannot show errors while completing; the command itself will
        return []
    return [
        CompletionItem(ticket.name, help=ticket.title)
        for ticket in tickets
        if ticket.name.startswith(typed.upper())
    ]


def _note_json(context: click.Context, _: click.Parameter, value: bool) -> bool:
    context.ensure_object(Invocation).as_json = value
    return value


json_option = click.option("--json", "as_json", is_flag=True, callback=_note_json, help="Print JSON.")
ticket_argument = click.argument("name", metavar="TICKET", shell_complete=complete_ticket)


def message_option(help_text: str) -> Callable[[FC], FC]:
    """As in git, each further -m adds a paragraph."""

    def join(_: click.Context, __: click.Parameter, paragraphs: tuple[str, ...]) -> str:
        return "\n\n".join(paragraphs)

    return click.option("-m", "--message", multiple=True, callback=join, metavar="TEXT", help=help_text)


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> str:
    if not text:
        return ""
    try:
        if span := re.fullmatch(r"(\d{1,4})([mhd])", text.strip()):
            start = datetime.now(UTC) - timedelta(minutes=int(span[1]) * _MINUTES[span[2]])
        else:
            start = datetime.fromisoformat(text.strip()).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise click.BadParameter("Give a date like 2027-01-31, or a span like 7d or 12h.") from error
    return start.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def since_option(help_text: str, name: str = "--since") -> Callable[[FC], FC]:
    """Gives a UTC timestamp, or an empty text."""
    return click.option(name, metavar="WHEN", callback=_moment, help=help_text)
