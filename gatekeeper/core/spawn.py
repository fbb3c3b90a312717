"""Run a program and collect its output, without the import cost of `subprocess`."""

from __future__ import annotations

import os
import select

_SIGPIPE = 13


def spawn(argv: list[bytes], env: dict[str, str], data: bytes = b"") -> tuple[int, bytes, bytes]:
    """Returns the exit status, standard output and standard error."""
    if not hasattr(os, "posix_spawnp"):
        import subprocess

        done = subprocess.run([os.fsdecode(word) for word in argv], env=env, input=data, capture_output=True)
        return done.returncode, done.stdout, done.stderr
    (child_in, stdin), (stdout, child_out), (stderr, child_err) = os.pipe(), os.pipe(), os.pipe()
    theirs = (child_in, child_out, child_err)
    try:
        actions = [(os.POSIX_SPAWN_DUP2, descriptor, number) for number, descriptor in enumerate(theirs)]
        pid = os.posix_spawnp(argv[0], argv, env, file_actions=actions, setsigdef=(_SIGPIPE,))
    except BaseException:
        for descriptor in (stdin, stdout, stderr):
            os.close(descriptor)
        raise
    finally:
        for descriptor in theirs:
            os.close(descriptor)
    try:
        output, errors = _exchange(stdin, stdout, stderr, data)
    finally:
        status = os.waitpid(pid, 0)[1]
    return os.waitstatus_to_exitcode(status), output, errors


def _exchange(stdin: int, stdout: int, stderr: int, data: bytes) -> tuple[bytes, bytes]:
    received: dict[int, list[bytes]] = {stdout: [], stderr: []}
    unsent = memoryview(data)
    still_open = {stdin, stdout, stderr}
    os.set_blocking(stdin, False)
    poller = select.poll()
    for descriptor in still_open:
        poller.register(descriptor, select.POLLOUT if descriptor == stdin else select.POLLIN)
    try:
        while still_open:
            for descriptor, _ in poller.poll():
                if descriptor == stdin:
                    try:
                        unsent = unsent[os.write(stdin, unsent) :]
                    except BrokenPipeError:  # the program stopped reading; its exit status says why
                        unsent = unsent[:0]
                    finished = not unsent
                else:
                    received[descriptor].append(os.read(descriptor, 1 << 16))
                    finished = not received[descriptor][-1]
                if finished:
                    poller.unregister(descriptor)
                    still_open.remove(descriptor)
                    os.close(descriptor)
    finally:
        for descriptor in still_open:
            os.close(descriptor)
    return b"".join(received[stdout]), b"".join(received[stderr])
