from __future__ import annotations

import json
from typing import Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, gate_path, json_option
from gatekeeper.policy.names import parse_id

_LEVELS = {"info": "dim", "warning": "yellow", "error": "bold red"}
_NOT_DETAIL = ("time", "level", "event", "pid", "message", "traceback")
_LONGEST_LIST = 160
_OBJECT_IDS = ("old", "new", "commit", "tree")


@click.command()
@click.option(
    "--ticket", metavar="TICKET", shell_complete=complete_ticket, help="Only this ticket's entries."
)
@click.option("--run", metavar="RUN", help="Only this run's entries.")
@click.option("--event", metavar="NAME", help="Only events whose name holds this.")
@click.option("--level", type=click.Choice(list(_LEVELS)), default="info", help="Only this level and above.")
@click.option(
    "-n",
    "--lines",
    type=click.IntRange(0, 10**9),
    help="How many of the last entries. Default: 50, or all with --json.",
)
@click.option("-f", "--follow", is_flag=True, help="Keep printing new entries.")
@json_option
def command(
    ticket: str | None,
    run: str | None,
    event: str | None,
    level: str,
    lines: int | None,
    follow: bool,
    as_json: bool,
) -> None:
    """Show what the gate has been doing. With --follow, --json prints one object a line.

    \b
    Examples:
      gatekeeper log --level warning
      gatekeeper log --ticket T-1 --follow
    """
    from gatekeeper.core.layout import Layout
    from gatekeeper.core.log import Log
    from gatekeeper.core.log_reader import read_log

    numbers = {field: _number(field, text) for field, text in (("ticket", ticket), ("run", run)) if text}
    hidden = list(_LEVELS)[: list(_LEVELS).index(level)]

    def wanted(entry: dict[str, Any]) -> bool:
        about = all(parse_id(str(entry.get(field)), field[0].upper()) == numbers[field] for field in numbers)
        return about and entry.get("level") not in hidden and (event or "") in str(entry.get("event"))

    last = (10**9 if as_json and not follow else 50) if lines is None else lines
    log = Log(Layout(gate_path()).log)
    if lines is None and not as_json and len(list(read_log(log, wanted, last + 1, follow=False))) > last:
        output.say((f"These are the last {last} entries; --lines shows more.", "dim"), err=True)
    entries = read_log(log, wanted, last, follow=follow)
    if as_json and not follow:
        return output.print_json(list(entries))
    for entry in entries:
        output.say(json.dumps(entry)) if as_json else _show(entry)


def _number(field: str, text: str) -> int:
    number = parse_id(text, field[0].upper())
    if number is None:
        raise click.BadParameter(f"write it like {field[0].upper()}-1", param_hint=f"--{field}")
    return number


def _show(entry: dict[str, Any]) -> None:
    details = [
        f"{key}={_brief(key, value)}"
        for key, value in entry.items()
        if key not in _NOT_DETAIL and value not in (None, "", [])
    ]
    message = f"{entry['message']} " if entry.get("message") else ""
    output.say(
        (str(entry.get("time"))[:19].replace("T", " ") + "Z ", "dim"),
        (f"{entry.get('level')!s:<8}", _LEVELS.get(str(entry.get("level")), "")),
        (f"{entry.get('event')} ", "bold"),
        message.replace("\n", "\\n"),
        (" ".join(details).replace("\n", "\\n"), "dim"),
    )
    for line in str(entry.get("traceback", "")).splitlines():
        output.say(("    " + line, "dim"))


def _brief(key: str, value: object) -> str:
    """--json has the whole of it."""
    if isinstance(value, str):
        return value[:12] if key in _OBJECT_IDS else value
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_LIST else f"{text[:_LONGEST_LIST]}..."
