"""Which protection is really active, found by starting a sandbox."""

from __future__ import annotations

import functools
import shutil
import subprocess
import sys
from dataclasses import dataclass

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.problem import Advice, Command, GateError, Shell
from gatekeeper.sandbox.mounts import ISOLATION, arguments, system_mounts

_PROBE_SECONDS = 60
_INSTALL = Advice("Install the bubblewrap package, for example:", Shell("sudo apt install bubblewrap"))
_ALLOW = (
    "Allow bwrap to create user namespaces: an AppArmor profile on Ubuntu, "
    "or looser seccomp rules in a container."
)


@dataclass(frozen=True)
class Protection:
    state: str  # active, off, missing, forbidden or unsupported
    reason: str
    next_step: str = ""
    program: str = ""

    @property
    def confined(self) -> bool:
        return self.state == "active"


def probe(config: SandboxConfig) -> Protection:
    if config.mode == "off":
        return Protection("off", 'sandbox.mode is "off".', Command("config set sandbox.mode auto"))
    if not sys.platform.startswith("linux"):
        return Protection("unsupported", "The sandbox needs Linux.", "Run the gate in a Linux machine.")
    if program := shutil.which("bwrap"):
        return _try(program)
    return Protection("missing", "bubblewrap (bwrap) is not installed.", _INSTALL)


def demand(config: SandboxConfig) -> Protection:
    """Like `probe`, but refuses to go on unconfined when the mode is "required"."""
    protection = probe(config)
    if config.mode == "required" and not protection.confined:
        reason = f'sandbox.mode is "required", but: {protection.reason}'
        raise GateError("no-sandbox", reason, protection.next_step)
    return protection


@functools.cache
def _try(program: str) -> Protection:
    argv = [program, *ISOLATION, "--unshare-net", *arguments(system_mounts()), "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
    except subprocess.TimeoutExpired as error:
        # An overloaded machine is no reason to run an agent unconfined.
        reason = f"bubblewrap did not start within {_PROBE_SECONDS} seconds."
        raise GateError("no-sandbox", reason, Command("doctor")) from error
    except OSError as error:
        return Protection("forbidden", f"{program} cannot be run: {error.strerror}.", _INSTALL)
    if done.returncode:
        cause = one_line(from_git(done.stderr)) or f"it exited with {done.returncode}"
        return Protection("forbidden", f"bubblewrap cannot make a sandbox here ({cause}).", _ALLOW)
    return Protection("active", "Agents, set-up and checks run inside bubblewrap.", program=program)
