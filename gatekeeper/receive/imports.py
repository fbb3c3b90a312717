"""Recognises the one move that `upstream pull` has fetched and recorded. Part of the deciding path."""

from __future__ import annotations

from gatekeeper.core.history import History
from gatekeeper.core.liveness import is_alive
from gatekeeper.policy.names import ZERO

IMPORT = "import"

# config_cache is fresh here: loading the rules for this push has compared it with gate.toml.
_UNUSED_RECORD = (
    "SELECT process FROM imports i WHERE branch = ? AND old = ? AND new = ?"
    """ AND url = (SELECT json_extract(settings, '$."upstream.url"') FROM config_cache)"""
    " AND NOT EXISTS (SELECT 1 FROM landings l"
    " WHERE l.new = i.new AND l.branch = i.branch AND state = 'landed' AND l.at >= i.at)"
)


def is_recorded_import(history: History, branch: str, old: str, new: str) -> bool:
    """The old tip must stay an ancestor, but a forge's merge may take it off the first-parent line."""
    record = history.connection.execute(_UNUSED_RECORD, (branch, old, new)).fetchone()
    if record is None or not is_alive(record[0]):
        return False
    return old == ZERO or not history.ask("rev-list", "-1", old, f"^{new}", "--")
