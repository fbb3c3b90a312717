"""What a queued run's process does until it is needed: next to nothing, in a fifth of a worker's memory.

It becomes the worker, under the same PID, when its file is written to or when nobody else watches the queue.
It ends when its file is removed. Every import here is paid for by every queued run.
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


def nap(file: str) -> bool:
    """False if its runs were called off."""
    try:
        folder = os.open(os.path.dirname(file), os.O_RDONLY)
        while not os.path.getsize(file):
            if take_watch(folder):
                os.set_inheritable(folder, True)
                os.environ[WATCH_VARIABLE] = str(folder)
                break
            time.sleep(_NAP_SECONDS)
    except FileNotFoundError:
        return False
    return True


if __name__ == "__main__" and nap(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
