"""What a queued run's process does until it is needed: next to nothing, in a tenth of a worker's memory.

It becomes the worker, under the same PID, when its file is taken away or when nobody else watches the queue.
Every import here is paid for by every queued run.
"""

import os
import sys
import time

CAN_NAP = os.name == "posix"
WATCH_VARIABLE = "GATEKEEPER_WATCH"  # hands the locked folder's descriptor on to the worker
_NAP_SECONDS = 0.2


def take_watch(folder: int) -> bool:
    """Whether this descriptor of the naps' folder now holds the lock, which ends with its process."""
    import fcntl

    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def main(file: str, *worker: str) -> None:
    folder = os.open(os.path.dirname(file), os.O_RDONLY)
    while os.path.exists(file):
        if take_watch(folder):
            os.set_inheritable(folder, True)
            os.environ[WATCH_VARIABLE] = str(folder)
            break
        time.sleep(_NAP_SECONDS)
    os.execv(worker[0], worker)


if __name__ == "__main__":
    main(*sys.argv[1:])
