from __future__ import annotations

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate, read_text_file
from gatekeeper.cli.run_watch import first_interrupt, watch
from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command, GateError

if TYPE_CHECKING:
    from gatekeeper.upkeep.plans import PlanView

FAILED, INTERRUPTED = 1, 130


@click.command()
@click.argument("goal", required=False)
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: standard output.",
)
@click.option("--agent", metavar="NAME", help="The agent that plans. Default: runner.agent.")
@click.option("--model", metavar="MODEL", help="The model that plans.")
@click.option("--effort", metavar="EFFORT", help="Its reasoning effort.")
@click.option("--again", metavar="RUN", help="Plan for that run's goal, in place of GOAL.")
@click.option("--show", metavar="RUN", help="Write the plan that this run made, and ask no agent.")
@json_option
def command(
    goal: str | None, file: Path | None, again: str | None, show: str | None, as_json: bool, **options: Any
) -> None:
    """Have an agent split a goal into tickets, as a file for you to edit and import. It opens nothing.

    The agent reads a read-only checkout of the branch. `-` reads GOAL from standard input.

    \b
    Examples:
      gatekeeper plan "Let users export their data" -o plan.json
      gatekeeper ticket import plan.json --run
    """
    from gatekeeper.jobs.recovery import wake_queue
    from gatekeeper.upkeep.plans import PlanView, get_plan, start_plan

    if [goal, again, show].count(None) != 2:
        raise click.UsageError("Give a GOAL in quotes, or one of --again and --show.")
    file = None if file == Path("-") else file
    gate = open_gate()
    _require_room(file, show)
    with first_interrupt() as pressed:
        if show is not None:
            run = get_plan(gate, show)
        else:
            text = get_plan(gate, again or "").prompt if goal is None else goal
            text = read_text_file(sys.stdin.buffer) if goal == "-" else text
            run = start_plan(gate, text, attached=True, **options)
            wake_queue(gate)
        watched = not run.outcome
        if watched:
            run = watch(gate, run.root, err=as_json or not file, stop=None if show else pressed)
    view = PlanView(gate, run)
    _deliver(view, file, as_json)
    if view.error:
        if not (watched and run.error and run.outcome != "stopped"):  # which the live view has told
            output.show_error(view.error)
        click.get_current_context().exit(INTERRUPTED if pressed.is_set() else FAILED)


def _require_room(file: Path | None, run: str | None) -> None:
    """Before the agent is paid, and again before writing."""
    if file and file.is_file() and file.stat().st_size:
        reason = f"{file} already exists, and may hold your edits."
    elif file and not os.access(file if file.exists() else file.parent, os.W_OK):
        reason = f"{file} cannot be written: its folder is missing or read-only."
    else:
        return
    raise GateError(
        "bad-destination",
        reason,
        Command("plan --show", run, blank="-o FILE") if run else "Name another file.",
    )


def _deliver(view: PlanView, file: Path | None, as_json: bool) -> None:
    """An answer that is no plan is written as it is, since it may need only a small correction."""
    text = storable(view.as_file() if view.tickets else view.answer and f"{view.answer}\n")
    if file and text:
        _require_room(file, view.run.id)
        file.write_text(text, encoding="utf-8")
    for warning in view.warnings:
        output.warn(warning)
    if as_json:
        output.print_json({**vars(view), "file": str(file) if file and text else None})
    elif not file:
        if sys.stdout.isatty():
            output.say(text, end="")
        else:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8")  # as it will be read, whatever the locale
            sys.stdout.write(text)
        if view.tickets:
            output.next_step(Command("plan --show", view.run.id, "-o", "plan.json"), err=True)
    elif view.tickets:
        output.done(
            f"Wrote {count(len(view.tickets), 'ticket')} to {file}. Nothing was opened: read and edit it first."
        )
        for ticket in view.tickets:
            after = f"  after {one_line(', '.join(ticket['after']))}" if ticket["after"] else ""
            output.say(f"  {one_line(ticket['title'])}", (after, "dim"))
        output.next_step(Command("ticket import", str(file)))
    elif text:
        output.warn(f"{file} holds the agent's answer as it is.")
