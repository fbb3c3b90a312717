"""The workbench's error boundary."""

from __future__ import annotations

from gatekeeper.core.failures import explain_failure
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import GateError

_CODES = {
    400: ("bad-request",),
    401: ("sign-in", "bad-token"),
    403: ("forbidden",),
    404: ("not-found", "no-ticket", "no-session", "no-run", "no-revision", "no-user", "no-token"),
    408: ("too-slow",),
    413: ("too-large",),
    500: ("unexpected", "system-error", "disk-full", "git-failed"),
    503: ("database-missing", "database-corrupt", "database-locked", "database-newer", "database-failed"),
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes}


def report(repo: str, error: Exception, **fields: object) -> tuple[GateError, int]:
    """Logs a failure. Returns what to tell the user, and the HTTP status."""
    layout = Layout(repo)
    log = Log(layout.log)
    cause = explain_failure(error, layout.log, layout.database)
    status = _STATUSES.get(cause.code, 409)
    if status >= 500:
        log.failure("request-failed", error, **fields)
    # Git and browsers both ask once without a token, and a worker's wait for news ends with its assignment.
    elif cause.code != "sign-in" and not (
        cause.code == "lease-lost" and str(fields["path"]).endswith("/news")
    ):
        log.warning("request-refused", **cause.as_json(), **fields)
    return cause, status


def not_found(what: str) -> GateError:
    return GateError("not-found", f"There is no such {what}.", "Check the address.")


def too_slow(reason: str) -> GateError:
    return GateError("too-slow", reason, "Check the connection, and send it again.")
