from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate


@click.command()
@click.argument("destination", type=click.Path())
@json_option
def command(destination: str, as_json: bool) -> None:
    """Copy the whole gate to a new folder, also while it is busy.

    The copy holds the history, tickets, reviews, transcripts, settings and hooks. Clones are not copied, but
    the unsubmitted files of open tickets are saved in it as commits.

    \b
    Examples:
      gatekeeper backup /mnt/backups/app-monday.git
      cp -a /mnt/backups/app-monday.git app.git && gatekeeper --gate app.git doctor --fix
    """
    from gatekeeper.upkeep.backup import back_up

    with output.progress("Backing up") as progress:
        backup = back_up(open_gate(), destination, progress)
    if as_json:
        return output.print_json(backup.as_json())
    output.done(f"Backed up to {backup.path}, and verified.")
    for ticket, ref in backup.saved.items():
        output.say(f"{ticket}'s unsubmitted work is in the backup, at {ref}.")
    for ticket, reason in backup.not_saved.items():
        output.warn(f"{ticket}'s unsubmitted work is not in the backup. {reason}")
    output.say(("To restore: ", "dim"), backup.restore_command)
