from __future__ import annotations

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import load_ticket, ticket_argument
from gatekeeper.policy.problem import Advice, Command


@click.command()
@ticket_argument
@click.argument("argv", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
def command(name: str, argv: tuple[str, ...]) -> None:
    """Open a shell in a ticket's clone, inside the sandbox that its agent gets.

    With a command, run that instead and exit with its status.

    \b
    Examples:
      gatekeeper shell T-1
      gatekeeper shell T-1 -- pytest -q
    """
    from gatekeeper.clones.shell import prepare_shell, run_shell

    gate, ticket = load_ticket(name)
    with output.progress(f"Preparing {ticket.name}'s clone") as progress:
        confinement = prepare_shell(gate, ticket, argv, progress)
    if not argv:
        output.say(
            f"In {confinement.spec.work}. Leave with `exit`; then, to submit what you changed:", err=True
        )
        output.next_step(Command("submit", ticket.name), err=True)
    status = run_shell(gate, ticket, confinement, argv)
    for refusal in confinement.refusals():
        output.warn(Advice(refusal.message, refusal.next_step))
    click.get_current_context().exit(status)
