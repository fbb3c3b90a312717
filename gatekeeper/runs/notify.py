"""`runner.notify`: the user's own command, run when a ticket needs them."""

from __future__ import annotations

import json
import os
import subprocess

from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.runs.recorder import report_failure
from gatekeeper.sandbox.confinement import shell_command
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import WARM, Job, jobs_caused_by
from gatekeeper.store.runs import Run, list_runs
from gatekeeper.store.tickets import Ticket, get_ticket

NOTIFY_SECONDS = 20
_LONGEST_MESSAGE = 500


def notify_of_ending(gate: Gate, run: Run) -> None:
    """Of every run that went wrong and is not tried again; of one that went well, unless a later one took over."""
    if run.outcome == "stopped" or stop_was_asked(gate, run.id):
        return
    if run.error:
        due = all(job.arguments.get("tell") for job in jobs_caused_by(gate, run.id))
    else:
        due = not any(_takes_over(other, run) for other in list_runs(gate, ticket=run.ticket))
    if due:
        notify(gate, run, "finished")


def notify(gate: Gate, run: Run, event: str, asked: str = "") -> None:
    try:
        if gate.config.runner.notify:
            ticket = get_ticket(gate, run.ticket)
            message = (
                f"{run.name} waits for your answer: {asked}"
                if event == "waiting"
                else _news(gate, ticket, run)
            )
            about = {**run.labels, "title": ticket.title, "outcome": run.outcome or ""}
            _send(gate, event, f"{ticket.name}: {message}", **about)
    except Exception as error:
        report_failure(gate, run, "notify-failed", error)


def notify_of_failure(gate: Gate, job: Job, error: Problem) -> None:
    ticket = get_ticket(gate, job.ticket)
    about = {"ticket": ticket.name, "title": ticket.title, "outcome": "failed"}
    message = error.message if job.kind == WARM else f"{ticket.name}: its {job.kind} failed. {error.message}"
    _send_or_log(gate, "finished", message, **about)


def notify_of_pause(gate: Gate, pause: Wait) -> bool:
    """False if the command could not even be started."""
    return _send_or_log(gate, "paused", pause.message)


def _send_or_log(gate: Gate, event: str, message: str, **about: str) -> bool:
    try:
        _send(gate, event, message, **about)
    except (GateError, OSError) as error:
        gate.log.failure("notify-failed", error, about=event)
        return isinstance(error, GateError)
    return True


def _send(gate: Gate, event: str, message: str, **about: str) -> None:
    """The facts go in variables and on standard input, so no agent's text is ever read by the shell."""
    if command := gate.config.runner.notify:
        facts = {"event": event, **dict.fromkeys(("ticket", "run", "title", "outcome"), ""), **about}
        _call(
            command,
            {**facts, "message": redact(one_line(message))[:_LONGEST_MESSAGE], "gate": gate.layout.repo},
        )
        gate.log.info("run.notified", about=event, ticket=facts["ticket"], run=facts["run"])


def _news(gate: Gate, ticket: Ticket, run: Run) -> str:
    from gatekeeper.review.readiness import blockers
    from gatekeeper.review.report import call_for_help

    if run.error:
        return f"{run.name} ended as {run.outcome}: {run.error.message}"
    if run.role == "plan":
        return f"{run.name} has finished its plan."
    if need := call_for_help(gate, ticket):
        return need.message
    made = f"made revision {run.revision}" if run.revision else "changed nothing"
    did = "finished its review" if run.role == "review" else made
    return " ".join([f"{run.name} {did}.", *(blocker.message for blocker in blockers(gate, ticket))])


def _takes_over(other: Run, run: Run) -> bool:
    return other.id > run.id and other.outcome != "stopped"


def _call(command: str, facts: dict[str, str]) -> None:
    import tempfile

    variables = {f"GATEKEEPER_{name.upper()}": value for name, value in facts.items()}
    # A file, because a pipe would stay open for as long as anything that the command leaves running.
    with tempfile.TemporaryFile() as printed:
        try:
            status = subprocess.run(
                shell_command(command),
                input=json.dumps(facts).encode() + b"\n",
                stdout=printed,
                stderr=printed,
                cwd=os.path.dirname(facts["gate"]),
                env={**os.environ, **variables},
                timeout=NOTIFY_SECONDS,
            ).returncode
            problem = f"exited with status {status}" if status else ""
        except subprocess.TimeoutExpired:
            problem = f"did not finish within {NOTIFY_SECONDS} seconds"
        if problem:
            printed.seek(0)
            words = one_line(printed.read(_LONGEST_MESSAGE).decode(errors="replace"))
            reason = f"runner.notify {problem}" + (f": {words}" if words else ".")
            raise GateError("notify-failed", reason, Command("config get runner.notify"))
