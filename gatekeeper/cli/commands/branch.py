from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate


@click.group()
def command() -> None:
    """Manage branches that are not protected.

    \b
    Example:
      gatekeeper branch delete experiment
    """


@command.command()
@click.argument("branch")
@json_option
def delete(branch: str, as_json: bool) -> None:
    """Delete a branch from the gate. Its commits are kept under another ref."""
    from gatekeeper.upkeep.branches import delete_branch

    commit, kept = delete_branch(open_gate(), branch)
    if as_json:
        output.print_json({"branch": branch, "commit": commit, "kept": kept})
    else:
        output.done(f"Deleted {branch}. Its commit {commit[:12]} is kept at {kept}.")
