"""Waking the queue after a plain push, if there is something to do once the branch has moved."""

from __future__ import annotations

import os

from gatekeeper.core.claims import signs_receipts
from gatekeeper.receive.push import Push

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

ERRANDS = "gatekeeper.receive.errands"
_WATCHED = (
    "SELECT 1 FROM meta WHERE key = 'landings_looked' UNION ALL "
    "SELECT 1 FROM footings CROSS JOIN tickets ON id = ticket WHERE state = 'open' UNION ALL "
    "SELECT 1 FROM followed_tips UNION ALL SELECT 1 FROM held_rounds"
    " CROSS JOIN revisions ON revisions.id = revision CROSS JOIN tickets ON tickets.id = ticket"
    " WHERE state = 'open' AND revision = (SELECT max(id) FROM revisions WHERE ticket = tickets.id) LIMIT 1"
)


def wake_after(push: Push, connection: Connection) -> None:
    """Our own commands and the server do that themselves, with the user's variables."""
    if os.environ.keys() & {"GATEKEEPER_OWN_PUSH", "GATEKEEPER_URL", "GATEKEEPER_CLONE"}:
        return
    if signs_receipts(connection) or connection.execute(_WATCHED).fetchone():
        from gatekeeper.core.detached import start_detached

        repo = os.path.abspath(push.layout.repo)
        try:
            start_detached(ERRANDS, "wake", repo, push.process, cwd=push.layout.state)
        except OSError as error:  # no reason to refuse the push: the next command wakes it
            push.log.failure("queue.not-woken", error)
