"""A person's way into a ticket's sandbox."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence

from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.workspace import disarm_clone, prepare_clone, ticket_confinement
from gatekeeper.core.evidence import active_run
from gatekeeper.core.progress import Progress
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


def prepare_shell(gate: Gate, ticket: Ticket, argv: Sequence[str], progress: Progress) -> Confinement:
    """A clone that cannot be prepared is opened as it is, since a shell is how one mends it."""
    if active_run(gate.db.conn, ticket.id) is not None:
        at_work = f"An agent is at work in {ticket.name}'s clone."
        fate = "is set aside when it ends" if gate.config.workers.takes("run") else "becomes part of its work"
        progress.warn(f"{at_work} What you change there {fate}.")
    else:
        try:
            prepare_clone(gate, ticket, progress)
        except GateError as error:
            if error.code == "no-sandbox" or not TicketClone(gate, ticket).path.is_dir():
                raise
            gate.log.failure("shell.not-prepared", error, ticket=ticket.name)
            progress.warn(error.message)
    confinement = ticket_confinement(gate, ticket, purpose="shell", command=argv[:1])
    if not confinement.confined:
        progress.warn(f"This shell is not confined: {confinement.protection.reason}")
    return confinement


def run_shell(gate: Gate, ticket: Ticket, confinement: Confinement, argv: Sequence[str]) -> int:
    """Runs `argv`, or else the user's shell, on this process's own streams. Returns its exit status."""
    argv = argv or [_user_shell()]
    try:
        if os.name == "posix" and os.isatty(0) and os.isatty(1):
            from gatekeeper.sandbox.terminal import run_on_terminal

            status = run_on_terminal(confinement, argv)
        else:
            with confinement.spawn(argv, stdin=None) as process:
                status = process.wait()
    finally:
        disarm_clone(gate, ticket)
    return status if status >= 0 else 128 - status


def _user_shell() -> str:
    choices = (os.environ.get("SHELL"), os.environ.get("COMSPEC"), "bash")
    return next((found for name in choices if name and (found := shutil.which(name))), "/bin/sh")
