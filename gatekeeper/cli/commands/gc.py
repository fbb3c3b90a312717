from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate, since_option
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.upkeep.gc import Item
    from gatekeeper.upkeep.space import Share


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what would be freed.")
@click.option(
    "--caches", is_flag=True, help="Free the caches, and the check directories although tickets are open."
)
@since_option("Delete finished tickets' snapshots and saved work from before then, such as 30d.", "--expire")
@json_option
def command(dry_run: bool, caches: bool, expire: str, as_json: bool) -> None:
    """Free the clones and agent data of merged and closed tickets, and show what takes the space.

    Work that never landed is saved in the gate first, or its clone is kept. Ignored files that are
    not build output are moved aside. Revisions, reviews and transcripts always stay.

    \b
    Examples:
      gatekeeper gc --dry-run
      gatekeeper gc
      gatekeeper gc --expire 30d
    """
    from rich.filesize import decimal

    from gatekeeper.clones.unsaved_files import named
    from gatekeeper.upkeep.gc import collect_garbage

    with output.progress("Looking for things to free") as progress:
        result = collect_garbage(
            open_gate(), dry_run=dry_run, caches=caches, expire_before=expire, progress=progress
        )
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
    if result.expired:
        output.table([[each["ticket"], each["ref"], (each["commit"][:12], "dim")] for each in result.expired])
        amount = f"{count(len(result.expired), 'snapshot')}, {decimal(result.expired_bytes)}"
        output.say(f"Would delete {amount}." if dry_run else f"Deleted {amount}.")
    elif expire:
        output.say("No finished ticket has a snapshot that old.")
    if result.freed and dry_run:
        output.say(f"Would free {decimal(result.freed_bytes)}.")
    elif result.freed:
        output.done(f"Freed {decimal(result.freed_bytes)}.")
    elif not result.expired:
        output.done("Nothing to free.")
    output.say(f"\nIn use: {decimal(sum(share.bytes for share in result.space))}")
    output.table(
        [[each.kind.replace("-", " "), decimal(each.bytes), (_hint(each), "dim")] for each in result.space],
        indent=2,
    )
    if dry_run and (result.freed or result.expired):
        output.next_step(Command("gc", *["--caches"] * caches, *["--expire", expire] * bool(expire)))


def _hint(share: Share) -> str:
    return share.next or (f"the most in {share.largest}" if share.largest else "")


def _name(item: Item) -> str:
    return f"{item.ticket or ''} {item.kind.replace('-', ' ')}".strip()


def _remark(item: Item, dry_run: bool) -> str:
    if item.saved:
        return f"its work is saved at {', '.join(item.saved)}"
    return "has unsubmitted work, which would be saved first" if item.has_work and dry_run else ""
