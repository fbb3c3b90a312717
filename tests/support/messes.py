"""What a careless program leaves in a folder, and a way to meet it without root's powers."""

import ctypes
import os
import subprocess
import sys
from contextlib import contextmanager

from tests.support.programs import require
from tests.support.world import Result

_OVERRIDES = 1 << 1 | 1 << 2  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH


def nest(folder, depth=1100, name="deep", file="bottom.txt"):
    """Folders inside each other, past the longest path that the system opens."""
    handle = os.open(folder, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=handle)
        outer, handle = handle, os.open(name, os.O_RDONLY, dir_fd=handle)
        os.close(outer)
    if file:
        with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o644, dir_fd=handle), "w") as bottom:
            bottom.write("bottom\n")
    os.close(handle)


@contextmanager
def bound_by_modes():
    """In the block, file modes bind this thread even if it is root's."""
    if os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None, use_errno=True)
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~_OVERRIDES
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        assert libc.capset(header, sets) == 0


def plain_user_cli(world, *words):
    """The real program and all that it starts, bound by file modes even under root."""
    drop = "-dac_override,-dac_read_search"
    prefix = [] if os.geteuid() else [require("setpriv"), f"--bounding-set={drop}", f"--inh-caps={drop}"]
    argv = [*prefix, sys.executable, "-m", "gatekeeper", *words]
    done = subprocess.run(argv, cwd=world.checkout, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr)
