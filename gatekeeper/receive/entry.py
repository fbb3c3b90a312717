"""Where the hooks enter Python, and their one error boundary: anything unexpected refuses the push.

Installed hooks call `main` with these arguments, so it must stay as it is in every later release.
"""

from __future__ import annotations

import os
import sys

from gatekeeper.core.text import to_git
from gatekeeper.receive.enforce import enforce
from gatekeeper.receive.protocol import parse_update, parse_updates
from gatekeeper.receive.push import Push, say_refused


def main(hook: str, git_program: str, receive_pack: str, *arguments: str) -> None:
    push = Push(git_program, int(receive_pack))
    accepted = False
    try:
        accepted = _run(hook, push, arguments)
    except Exception as error:
        from gatekeeper.core.failures import explain_failure

        cause = explain_failure(error, push.layout.log, push.layout.database)
        say_refused("gate-broken", "", cause.message, cause.next_step)
        push.log.failure("gate-broken", error, hook=hook, actor=push.actor)
    os._exit(
        0 if accepted else 1
    )  # everything is flushed and committed; shutting Python down only costs time


def _run(hook: str, push: Push, arguments: tuple[str, ...]) -> bool:
    if hook == "pre-receive":
        return enforce(push, parse_updates(sys.stdin.buffer.read()), whole_push=True)
    if hook == "update":
        ref, old, new = arguments
        return enforce(push, [parse_update(to_git(f"{old} {new} {ref}"))], whole_push=False)
    from gatekeeper.receive.for_review import serve

    serve(push, sys.stdin.buffer, sys.stdout.buffer)
    return True
