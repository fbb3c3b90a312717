"""One push, as a hook sees it: who sends it, and how to answer them."""

from __future__ import annotations

import os
import sys

from gatekeeper.core.actor import local_actor
from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import process_token
from gatekeeper.core.log import Log
from gatekeeper.core.text import printable
from gatekeeper.policy.names import parse_id


class Push:
    def __init__(self, git_program: str, receive_pack: int) -> None:
        self.layout = Layout(".")
        self.log = Log(self.layout.log)
        self.git_program = git_program
        self.process = process_token(receive_pack)
        # The pusher can set everything below, so none of it may turn a refusal into a landing.
        self.actor = local_actor()
        self.remote = os.environ.get("GATEKEEPER_URL") or self.layout.repo
        self.clone_of = parse_id(os.environ.get("GATEKEEPER_CLONE", ""), "T")
        self.is_probe = os.environ.get("GATEKEEPER_PROBE") == "1"

    def note_path(self, kind: str) -> str:
        return os.path.join(self.layout.pushes, f"{self.process}.{kind}")


def say(*lines: str) -> None:
    """git shows these to the pusher."""
    text = "".join(printable(line).replace("\n", "\\n") + "\n" for line in lines)
    sys.stderr.buffer.write(text.encode())
    sys.stderr.buffer.flush()


def say_refused(code: str, subject: str, reason: str, next_step: str) -> None:
    say(f"gatekeeper: refused [{code}] {subject}".rstrip(), f"  {reason}", f"  next: {next_step}")
