from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.policy.problem import Command


@click.command()
@click.option("--rotate", is_flag=True, help="Replace the key first, and sign every receipt again.")
@click.option("--lost", is_flag=True, help="With --rotate: go on although the old private key is gone.")
@json_option
def command(rotate: bool, lost: bool, as_json: bool) -> None:
    """Print the public key that verifies the gate's receipts.

    \b
    Examples:
      gatekeeper key > gate.pem
      gatekeeper key --rotate
    """
    from gatekeeper.landing.receipts.keys import public_text
    from gatekeeper.landing.receipts.signing import public_key, rotate_key

    if lost and not rotate:
        raise click.UsageError("--lost goes with --rotate.")
    gate = open_gate()
    with output.progress("Signing every receipt again" if rotate else ""):
        handed_over = rotate_key(gate, lost=lost) if rotate else None
    key = public_key(gate)
    if as_json:
        return output.print_json({"id": key.keyid, "key": public_text(key), "handed_over": handed_over})
    output.say(public_text(key), end="")
    output.say(("id: ", "dim"), key.keyid, err=True)  # so that the key alone goes to a file
    if handed_over:
        output.say(
            "The old key has handed over to this one. Clones follow when they fetch the receipts.", err=True
        )
    elif rotate:
        output.warn(
            "The old key could not hand over, so each clone needs this one:",
            " ",
            Command("verify --key FILE"),
        )
    if rotate and gate.config.upstream.url:
        output.next_step(Command("upstream publish"), err=True)
