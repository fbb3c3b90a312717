from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.upkeep.gc import Item


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be freed.")
@click.option("--caches", is_flag=True, help="Free the check directories although tickets are open.")
@json_option
def command(dry_run: bool, caches: bool, as_json: bool) -> None:
    """Free the clones and agent data of merged and closed tickets.

    Work that never landed is saved in the gate first, or its clone is kept. Ignored files that are
    not build output are moved aside. Revisions, reviews and transcripts always stay.

    \b
    Examples:
      gatekeeper gc --dry-run
      gatekeeper gc
    """
    from rich.filesize import decimal

    from gatekeeper.clones.unsaved_files import named
    from gatekeeper.upkeep.gc import collect_garbage

    with output.progress("Looking for things to free") as progress:
        result = collect_garbage(open_gate(), dry_run=dry_run, caches=caches, progress=progress)
    if as_json:
        return output.print_json(result.as_json())
    output.table([[_name(item), decimal(item.bytes), _remark(item, dry_run)] for item in result.freed])
    for item in result.freed:
        if item.ignored:
            verb = "would be" if dry_run else "are"
            output.warn(
                f"{item.ticket}'s ignored files {verb} kept in {item.ignored_in}: {named(item.ignored)}."
            )
    for item in result.kept:
        output.warn(f"Kept {item.path}. {item.reason}")
        if item.next:
            output.next_step(item.next, err=True)
    for warning in result.warnings:
        output.warn(warning["message"])
        output.next_step(warning["next"], err=True)
    if not result.freed:
        output.done("Nothing to free.")
    elif dry_run:
        output.say(f"Would free {decimal(result.freed_bytes)}.")
        output.next_step(Command("gc --caches") if caches else Command("gc"))
    else:
        output.done(f"Freed {decimal(result.freed_bytes)}.")


def _name(item: Item) -> str:
    return f"{item.ticket or ''} {item.kind.replace('-', ' ')}".strip()


def _remark(item: Item, dry_run: bool) -> str:
    if item.saved:
        return f"its work is saved at {', '.join(item.saved)}"
    return "has unsubmitted work, which would be saved first" if item.has_work and dry_run else ""
