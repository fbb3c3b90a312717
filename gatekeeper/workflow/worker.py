"""For processes of release 0.1 that outlive an upgrade. A queued run's process starts this module by name.

Their other modules are in memory and cannot be mixed with this release's, so they hand over to a new process.
"""

from __future__ import annotations

import subprocess
import sys
import threading
from typing import NoReturn

_TURN_IS_OVER = "turn-is-over"


def hand_over(*, turn_is_over: bool) -> NoReturn:
    """Ends the calling thread. The queue takes up the run once its process has gone."""
    if "gatekeeper.workflow.worker" not in sys.orig_argv:
        sys.exit("gatekeeper was upgraded while this command ran. Nothing is lost: see gatekeeper status")
    if turn_is_over and threading.current_thread() is not threading.main_thread():
        sys.exit()  # it is only loading ahead
    subprocess.run([*sys.orig_argv, *[_TURN_IS_OVER] * turn_is_over], check=True)
    sys.exit()


def main(repo: str, _ticket: str, worker: str, state: str = "") -> None:
    from gatekeeper.jobs.recovery import wake_queue
    from gatekeeper.store.gate import Gate

    with Gate(repo) as gate:
        if state == _TURN_IS_OVER:  # with no step, it could not load its agent, and so sent nothing
            unsent = "SELECT id FROM runs WHERE worker = ? AND outcome IS NULL AND steps = 0"
            gate.db.execute(f"UPDATE jobs SET sent = 0 WHERE run IN ({unsent})", [worker])
        wake_queue(gate)


if __name__ == "__main__":
    main(*sys.argv[1:])
