"""Process 1 of a sandbox with a listed network: `python -IS -c THIS CHANNEL PROGRAM...`. See namespace.py.

It hands out sockets, which belong to the sandbox's network wherever they are used. As process 1 it cannot be
killed from inside, not even by an agent's `pkill python`.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` would double the time that this takes
import _socket
import _thread
import os
import sys


def hand_out(channel: _socket.socket) -> bytes:
    while (request := channel.recv(1)) == b"s":
        fresh = _socket.socket()
        number = fresh.fileno().to_bytes(4, sys.byteorder)
        channel.sendmsg([b"s"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, number)])
        fresh.close()
    return request


def become(argv: list[str]) -> None:
    with open("/proc/self/environ", "rb") as file:  # as it was before Python set a locale
        env = dict(each.split(b"=", 1) for each in file.read().split(b"\0") if each)
    try:
        try:
            os.execve(argv[0], argv, env)
        except OSError as error:
            if error.errno != 8:  # a script with no #! line
                raise
            os.execve("/bin/sh", ["sh", *argv], env)
    except OSError as error:
        print(f"bwrap: execvp {argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(1)


def main() -> None:
    for number in (_signal.SIGINT, _signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    channel = _socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    if hand_out(channel) != b"g":
        os._exit(1)
    if not (child := os.fork()):
        become(sys.argv[2:])
    _thread.start_new_thread(hand_out, (channel,))
    while (ended := os.wait())[0] != child:
        pass
    status = os.waitstatus_to_exitcode(ended[1])
    os._exit(128 - status if status < 0 else status)


if __name__ == "__main__":
    main()
