"""`python -m gatekeeper.jobs.after_push GATE TICKET`, which a push starts so that it need not wait for checks."""

from __future__ import annotations

import sys

from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.runs.preparation import prepare_revision
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import get_ticket


def main(repo: str, name: str) -> int:
    try:
        with Gate(repo) as gate:
            if (ticket := get_ticket(gate, name)).state == "open":
                prepare_revision(gate, ticket)
    except Exception as error:  # nobody is watching; the ticket goes on showing check-missing
        Log(Layout(repo).log).failure("after-push-failed", error, ticket=name)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
