"""What a revision's flags depend on besides its commits, so that a hook can tell cheaply when they are out of date."""

from __future__ import annotations

from gatekeeper.core.lean import sha256
from gatekeeper.policy.names import LOOKED_FOR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

OFF = "off"

_SETTINGS = (
    """SELECT json_extract(settings, '$."flags.off"'), json_extract(settings, '$."flags.sensitive_paths"'),"""
    """ json_extract(settings, '$."flags.max_file_size"') FROM config_cache"""
)
# The last landing that may have given a path a filter. Upstream's commits have no list of paths.
_NEW_ATTRIBUTES = (
    "SELECT max(id) FROM ("
    " SELECT max(id) AS id FROM landings INDEXED BY landings_imported"
    " WHERE kind = 'import' AND state = 'landed' AND branch = ?1"
    " UNION ALL SELECT l.id FROM revision_paths p INDEXED BY attribute_changes"
    " CROSS JOIN revisions r ON r.id = p.revision CROSS JOIN landings l ON l.ticket = r.ticket"
    " WHERE CAST(path AS TEXT) LIKE '%.gitattributes' AND state = 'landed' AND +l.branch = ?1)"
)


def flag_inputs(connection: Connection, *, branch: str, title: str, paths: str) -> dict[str, str]:
    """Today's, for each flag. Load the rules first: that brings the stored settings up to date. `paths` is JSON."""
    off, sensitive_paths, max_file_size = connection.execute(_SETTINGS).fetchone()
    inputs = {
        "secret": sha256(title.encode()),
        "sensitive-path": sensitive_paths,
        "out-of-scope": paths,
        "large-file": max_file_size,
        "filtered-file": connection.execute(_NEW_ATTRIBUTES, (branch,)).fetchone()[0],
    }
    return {code: OFF if f'"{code}"' in off else str(inputs.get(code) or "") for code in LOOKED_FOR}


def outdated_flags(connection: Connection, revision: int) -> dict[str, str]:
    """Today's inputs of the detectors that were last given others."""
    branch, title, paths = connection.execute(
        "SELECT branch, title, paths FROM revisions JOIN tickets ON tickets.id = ticket WHERE revisions.id = ?",
        (revision,),
    ).fetchone()
    given = dict(connection.execute("SELECT code, inputs FROM flag_inputs WHERE revision = ?", (revision,)))
    today = flag_inputs(connection, branch=branch, title=title, paths=paths)
    return {code: inputs for code, inputs in today.items() if given.get(code) != inputs}
