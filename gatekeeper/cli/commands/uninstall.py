from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import gate_path, json_option
from gatekeeper.policy.names import count, some
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.upkeep.uninstall import Removal


@click.command()
@click.option("--yes", is_flag=True, help="Do it. Without this, it only says what it would do.")
@json_option
def command(yes: bool, as_json: bool) -> None:
    """Make an ordinary bare repository of the gate, keeping all work.

    Work that has not landed goes on branches, the hooks that were there first come back, and the tickets,
    reviews and logs move to a folder beside the repository. After that, any push is accepted.

    \b
    Examples:
      gatekeeper uninstall
      gatekeeper uninstall --yes
    """
    from gatekeeper.store.gate import Gate
    from gatekeeper.upkeep.uninstall import uninstall

    # Not `open_gate`, which would start the jobs that wait.
    with (
        Gate(gate_path()) as gate,
        output.progress("Looking for work that has not landed", quiet=as_json) as progress,
    ):
        removal = uninstall(gate, dry_run=not yes, progress=progress)
    if as_json:
        return output.print_json({**vars(removal), "warnings": [each.as_json() for each in removal.warnings]})
    _show(removal)


def _show(removal: Removal) -> None:
    branches, hooks = removal.branches, ", ".join(removal.restored_hooks)
    steps = [
        ("Put", "Put", branches and f"work that has not landed on branches: {some(branches, 20)}"),
        ("Drop", "Dropped", removal.dropped_jobs and count(removal.dropped_jobs, "waiting job")),
        ("Remove", "Removed", "the gate's hooks and git settings, so that no branch is protected"),
        ("Restore", "Restored", hooks and f"the hooks that were there first: {hooks}"),
        ("Move", "Moved", f"the tickets, reviews, settings and logs to {removal.records}"),
        (
            "Leave",
            "Left",
            removal.clones and f"the clones, with their ignored files and stashes, in {removal.clones}",
        ),
    ]
    if not removal.done:
        output.say("Nothing has been changed. Uninstalling ", (removal.gate, "bold"), " would:")
    for verb, past, what in steps:
        if what and removal.done:
            output.done(f"{past} {what}")
        elif what:
            output.say(f"  {verb.lower()} {what}")
    for warning in removal.warnings:
        output.warn(warning.message)
    if removal.done:
        output.say((removal.gate, "bold"), " is an ordinary bare repository now.")
    else:
        output.next_step(Command("uninstall --yes"))
