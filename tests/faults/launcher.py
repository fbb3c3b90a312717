"""Runs a program so that it, and all that it starts, stops for this process's parent before each change to a file.

Linux only. Other system calls run at full speed, because a seccomp filter picks the ones that stop.
"""

import ctypes
import os
import signal
import struct
import sys

# Each call's number on x86_64 and on aarch64, what we call it, and which argument names its file.
_CALLS = (
    (1, 64, "write", "fd"),
    (18, 68, "write", "fd"),
    (77, 46, "truncate", "fd"),
    (82, None, "rename", 0),
    (264, 38, "rename", 1),
    (316, 276, "rename", 1),
    (86, None, "link", 0),
    (265, 37, "link", 1),
    (87, None, "remove", 0),
    (84, None, "remove", 0),
    (263, 35, "remove", 1),
    (83, None, "mkdir", 0),
    (258, 34, "mkdir", 1),
    (231, 94, "exit", None),
)
MACHINES = ("x86_64", "aarch64")
libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long] * 4


def watched_calls():
    column = MACHINES.index(os.uname().machine)
    return {row[column]: row[2:] for row in _CALLS if row[column] is not None}


def _filter():
    load_number, jump_if_equal, answer, allow, trace = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FF00000
    numbers = list(watched_calls())
    program = [
        (load_number, 0, 0, 0),
        *((jump_if_equal, len(numbers) - index, 0, number) for index, number in enumerate(numbers)),
        (answer, 0, 0, allow),
        (answer, 0, 0, trace),
    ]
    return len(program), b"".join(struct.pack("HBBI", *line) for line in program)


def main(argv):
    trace_me, no_new_privileges, set_seccomp, by_filter = 0, 38, 22, 2
    length, code = _filter()
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", length, ctypes.addressof(buffer))
    if (
        libc.ptrace(trace_me, 0, 0, 0)
        or libc.prctl(no_new_privileges, *map(ctypes.c_long, (1, 0, 0, 0)))
        or libc.prctl(set_seccomp, ctypes.c_long(by_filter), program)
    ):
        sys.exit(f"This system does not let a process trace its child: {os.strerror(ctypes.get_errno())}")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(argv[0], argv)


if __name__ == "__main__":
    main(sys.argv[1:])
