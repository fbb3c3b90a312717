from __future__ import annotations

import os
import sys
from typing import Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, gate_path, json_option, load_ticket, open_gate
from gatekeeper.core.formats import ago, dollars
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command, Problem

MOST_SHOWN = 40
_UNIT = """\
# Save as ~/.config/systemd/user/gatekeeper.service, then run:
#   systemctl --user enable gatekeeper && loginctl enable-linger
[Unit]
Description=gatekeeper: carry on with the queue

[Service]
# Any command starts the dispatcher. The unit stays active, so that its jobs outlive this one.
Type=oneshot
RemainAfterExit=yes
Environment={path}
ExecStart={command}

[Install]
WantedBy=default.target
"""


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show what is running and waiting, why, and until when.

    \b
    Examples:
      gatekeeper queue
      gatekeeper queue pause
      gatekeeper queue retry --all
    """
    if context.invoked_subcommand is None:
        _show(as_json)


@command.command()
@json_option
def pause(as_json: bool) -> None:
    """Start nothing more. What is running goes on to its end."""
    from gatekeeper.jobs.control import pause_queue

    pause_queue(open_gate())
    _show(as_json)


@command.command()
@json_option
def resume(as_json: bool) -> None:
    """Carry on after a pause, or after logging an agent in again."""
    from gatekeeper.jobs.control import resume_queue

    resume_queue(open_gate())
    _show(as_json)


@command.command()
@click.argument("names", metavar="[TICKET]...", nargs=-1, shell_complete=complete_ticket)
@click.option("--all", "everything", is_flag=True, help="Every open ticket, and the caches.")
@json_option
def retry(names: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Try again what has failed or was cut off, and try now what waits for its provider."""
    from gatekeeper.jobs.control import retry_tickets
    from gatekeeper.store.tickets import list_tickets

    if bool(names) == everything:
        raise click.UsageError("Name the tickets, or give --all.")
    gate = open_gate()
    named = [load_ticket(name)[1] for name in names]
    tickets = named or sorted(list_tickets(gate, "open"), key=lambda ticket: ticket.id)
    result = retry_tickets(gate, tickets, caches=everything)
    if as_json:
        output.print_json(result)
    else:
        for name, done in result["retried"].items():
            output.done(f"{name}: {done}")
        for name, error in result["refused"].items():
            output.show_error(Problem(error["code"], f"{name}: {error['message']}", error["next"]))
        if not any(result.values()):
            output.say("Nothing has failed, and nothing waits for a provider.")
    click.get_current_context().exit(1 if result["refused"] else 0)


@command.command()
@click.argument("names", metavar="TICKET...", nargs=-1, required=True, shell_complete=complete_ticket)
@json_option
def withdraw(names: tuple[str, ...], as_json: bool) -> None:
    """Take these tickets' waiting jobs out of the queue, landings too."""
    from gatekeeper.jobs.control import withdraw_tickets

    withdrawn = withdraw_tickets(open_gate(), [load_ticket(name)[1] for name in names])
    if not as_json:
        output.done(f"Withdrew {', '.join(ticket.name for ticket in withdrawn)}.")
    _show(as_json)


@command.command()
def service() -> None:
    """Print a systemd user unit that carries on with the queue after each boot."""
    words = [sys.executable, "-P", "-m", "gatekeeper", "--gate", str(gate_path()), "queue"]
    started = " ".join(_unit_word(word).replace("$", "$$") for word in words)
    output.say(_UNIT.format(path=_unit_word(f"PATH={os.environ.get('PATH', '')}"), command=started), end="")


def _unit_word(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
    return f'"{escaped}"'


def _show(as_json: bool) -> None:
    from gatekeeper.jobs.control import queue_view

    view = queue_view(open_gate())
    if as_json:
        return output.print_json(view)
    if paused := view["paused"]:
        output.say((f"[{paused['code']}] ", "bold yellow"), paused["message"])
    if view["jobs"]:
        output.table([_row(job, paused) for job in view["jobs"][:MOST_SHOWN]], ["ticket", "job", "state", ""])
    else:
        output.say("Nothing is running or waiting.")
    if (more := len(view["jobs"]) - MOST_SHOWN) > 0:
        output.say(f"and {more:,} more: ", (Command("queue --json"), "cyan"))
    if view["workers"]:
        output.table([_worker_row(worker) for worker in view["workers"]], ["worker", "load", ""])
    for landing in view["landings"]:
        if landing["state"] == "when-ready":
            output.say((landing["ticket"], "yellow"), f"  {landing['message']}")
    if (spending := view["spending"]) and (spending["runs"] or spending["budget_usd"]):
        output.say((_spent(spending), "dim"))
    waits = [paused, *(job["waiting"] for job in view["jobs"])]
    for step in dict.fromkeys(wait["next"] for wait in waits if wait and wait["next"]):
        output.next_step(step)


def _spent(spending: dict[str, Any]) -> str:
    limit = f" of {dollars(spending['budget_usd'])}" if spending["budget_usd"] else ""
    said = (
        f"Spent {dollars(spending['spent_usd'])}{limit} in the last {spending['window_seconds'] / 3600:.4g}h."
    )
    if unpriced := spending["unpriced_runs"]:
        said += f" {unpriced:,} of {count(spending['runs'], 'run')} reported no cost, so the true sum may be higher."
    return said


def _worker_row(worker: dict[str, Any]) -> list[output.Span]:
    if not worker["online"]:
        return [worker["name"], ("offline", "yellow"), (f"Last seen {ago(worker['seen_at'])}.", "dim")]
    doing = ", ".join(job["title"] for job in worker["jobs"])
    return [worker["name"], (f"{worker['busy']} of {worker['slots']}", "blue"), (doing, "dim")]


def _row(job: dict[str, Any], paused: dict[str, Any] | None) -> list[output.Span]:
    wait = job["waiting"]
    why = job["progress"] if not wait else wait["code"] if wait == paused else wait["message"]
    state = (
        ("waiting", "yellow") if wait else ("running" if job["state"] == "running" else "starting", "blue")
    )
    if job["worker"]:
        state = (f"running on {job['worker']}", "blue")
    return [(job["ticket"], "yellow"), f"{job['kind']} {job['run'] or ''}".rstrip(), state, (why, "dim")]
