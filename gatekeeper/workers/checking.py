"""A check on a worker."""

from __future__ import annotations

import io
from base64 import b64encode
from typing import Any

from gatekeeper.checks.directory import claim_directory, forget_setups
from gatekeeper.checks.inputs import load_subject
from gatekeeper.checks.remote import CheckTask
from gatekeeper.checks.run import run_command
from gatekeeper.workers.link import Lease
from gatekeeper.workers.mirror import Mirror
from gatekeeper.workers.upkeep import warming_failure


class _SentLog(io.BytesIO):
    def __init__(self, lease: Lease) -> None:
        self._lease = lease

    def write(self, data: Any) -> int:
        self._lease.send(output=b64encode(data).decode())
        return len(data)


def do_check(mirror: Mirror, lease: Lease) -> str:
    check, config = CheckTask(**lease.task["check"]), mirror.config
    files = load_subject(mirror, config, check.commit, check.branch)
    files.warnings.extend(filter(None, [*lease.task["warnings"], warming_failure(mirror, check.branch)]))
    with claim_directory(
        mirror, config, files, check.ticket, lease.require, for_probe=check.for_probe
    ) as place:
        if check.fresh and config.runner.setup:
            forget_setups(mirror)
        result = run_command(config, check.name, place, _SentLog(lease), lambda _: lease.require())
    lease.require()  # a signal that stops the worker may have reached the check too
    lease.send(result=result.why.as_json(), exit_status=result.exit_status, confined=result.confined)
    return result.why.code
