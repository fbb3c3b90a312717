"""An interactive program on a pseudo-terminal of its own, so that it cannot type into the user's."""

from __future__ import annotations

import fcntl
import os
import select
import signal
import termios
import tty
from collections.abc import Sequence

from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.process import Process

_KEYBOARD, _SCREEN = 0, 1


def run_on_terminal(confinement: Confinement, argv: Sequence[str]) -> int:
    """Relays the user's terminal until the program ends. Job control and Ctrl-C work inside."""
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(_KEYBOARD)

    def copy_size(*_: object) -> None:
        termios.tcsetwinsize(ours, termios.tcgetwinsize(_KEYBOARD))

    earlier = signal.signal(signal.SIGWINCH, copy_size)
    try:
        termios.tcsetattr(theirs, termios.TCSANOW, modes)
        copy_size()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        with confinement.spawn(argv, None, terminal=True, preexec_fn=_take_terminal, **streams) as process:
            tty.setraw(_KEYBOARD, termios.TCSANOW)
            _relay(ours, process)
        return process.returncode
    finally:
        termios.tcsetattr(_KEYBOARD, termios.TCSADRAIN, modes)
        signal.signal(signal.SIGWINCH, earlier)
        os.close(theirs)
        os.close(ours)


def _take_terminal() -> None:
    fcntl.ioctl(_KEYBOARD, termios.TIOCSCTTY, 0)


def _relay(terminal: int, process: Process) -> None:
    os.set_blocking(terminal, False)
    typed = b""  # held back while the program is not reading, so that its output still flows
    while True:
        has_ended = process.poll() is not None
        readable, writable, _ = select.select([terminal, _KEYBOARD], [terminal] if typed else [], [], 0.05)
        if terminal in readable:
            shown = os.read(terminal, 65_536)
            while shown:
                shown = shown[os.write(_SCREEN, shown) :]
        elif has_ended:
            return
        if writable:
            typed = typed[os.write(terminal, typed[:1024]) :]
        if _KEYBOARD in readable:
            if not (keys := os.read(_KEYBOARD, 65_536)):  # the user's terminal was closed
                return
            typed += keys
