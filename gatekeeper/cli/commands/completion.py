from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that makes your shell complete commands, tickets and keys.

    \b
    Examples:
      eval "$(gatekeeper completion bash)"     in ~/.bashrc
      gatekeeper completion fish | source      in ~/.config/fish/config.fish
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "gatekeeper", "_GATEKEEPER_COMPLETE").source())
