"""Work that the deciding path leaves to a process of its own, since its Python starts without packages."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from gatekeeper.core.failures import explain_failure
from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import is_alive
from gatekeeper.core.log import Log
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision


def _migrate(repo: str) -> None:
    """Opening the gate does that. Runs that the older release had queued are now the queue's to start."""
    with Gate(repo) as gate:
        wake_queue(gate)


def _find_flags(repo: str, *tickets: str) -> None:
    from gatekeeper.flags.current import refresh_flags

    with Gate(repo) as gate:
        for ticket in tickets:
            refresh_flags(gate, get_revision(gate, int(ticket)))


def _verify_content(repo: str, *revisions: str) -> None:
    from gatekeeper.review.lfs import verify_revision

    with Gate(repo) as gate:
        for revision in revisions:
            verify_revision(gate, int(revision))


def _wake_after(repo: str, push: str) -> None:
    """After a plain push, no command of ours may come for hours."""
    while is_alive(push):
        time.sleep(0.05)
    with Gate(repo) as gate:
        wake_queue(gate)


_ERRANDS: dict[str, Callable[..., None]] = {
    "migrate": _migrate,
    "flags": _find_flags,
    "lfs": _verify_content,
    "wake": _wake_after,
}


def main(errand: str, repo: str, *arguments: str) -> None:
    """The hook shows what is written to standard error."""
    try:
        _ERRANDS[errand](repo, *arguments)
    except Exception as error:
        layout = Layout(repo)
        Log(layout.log).failure("errand-failed", error, errand=errand)
        sys.exit(explain_failure(error, layout.log, layout.database).message)


if __name__ == "__main__":
    main(*sys.argv[1:])
