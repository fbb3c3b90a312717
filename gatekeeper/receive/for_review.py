"""proc-receive: turns pushes to `refs/for/*`, and pushes from a ticket's clone, into revisions."""

from __future__ import annotations

import os
from typing import BinaryIO

from gatekeeper.core.text import from_git, one_line, to_git
from gatekeeper.flags.scanner import announcing_waits
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.policy.names import FOR, HEADS, ticket_name
from gatekeeper.policy.problem import GateError
from gatekeeper.policy.refs import Update
from gatekeeper.receive.protocol import parse_update, read_packets, write_packets
from gatekeeper.receive.push import Push, say, say_refused
from gatekeeper.review.by_push import PushOptions, submit_push
from gatekeeper.review.readiness import blockers
from gatekeeper.runs.preparation import queue_checks
from gatekeeper.store.gate import Gate


def serve(push: Push, incoming: BinaryIO, outgoing: BinaryIO) -> None:
    greeting = b" ".join(read_packets(incoming))
    has_options = b"push-options" in greeting
    write_packets(outgoing, [b"version=1\0push-options" if has_options else b"version=1"])
    updates = [parse_update(line) for line in read_packets(incoming)]
    options = [from_git(option) for option in read_packets(incoming)] if has_options else []
    with Gate(push.layout.repo, push.actor) as gate, announcing_waits(say):
        gate.git.program = push.git_program  # not whichever git the pusher's PATH finds
        replies = [reply for update in updates for reply in _answer(push, gate, update, options)]
    write_packets(outgoing, [to_git(reply) for reply in replies])


def _answer(push: Push, gate: Gate, update: Update, options: list[str]) -> list[str]:
    if update.ref.startswith(FOR):
        target = update.ref.removeprefix(FOR)
    elif push.clone_of is not None and update.ref.removeprefix(HEADS) not in gate.config.protected:
        target = ticket_name(push.clone_of)
    else:
        return [f"ok {update.ref}", "option fall-through"]  # git goes on to the update hook
    try:
        result = submit_push(gate, target, update.new, PushOptions.parse(options), push.remote, push.clone_of)
    except GateError as error:
        say_refused(error.code, update.ref, error.message, error.next_step)
        gate.log.failure("refused", error, ref=update.ref, actor=gate.actor)
        gate.record(
            "refusal", None, code=error.code, reason=error.message, ref=one_line(update.ref), new=update.new
        )
        return [f"ng {update.ref} {error.code}"]
    say(f"gatekeeper: {result.headline}", *(f"  {note}" for note in result.notes))
    name, needs = result.ticket.name, blockers(gate, result.ticket)
    for blocker in needs:
        say(f"  needs [{blocker.code}] {blocker.message}")
    # Over HTTP a hook lacks the user's variables and keys. The server wakes the queue, which has them.
    by_server = "GATEKEEPER_URL" in os.environ
    if result.created and queue_checks(gate, result.ticket, **({"environment": ""} if by_server else {})):
        if not by_server:
            wake_queue(gate)
        say(
            f"  The {'checks are' if gate.config.checks else 'agent review is'} queued, to run in the background."
        )
    say(f"  next: {needs[0].next_step if needs else f'gatekeeper merge {name}'}")
    reply = [f"ok {update.ref}", f"option refname {result.revision.ref}"]
    return reply if result.created else [*reply, f"option old-oid {update.new}"]
