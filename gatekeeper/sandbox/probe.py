"""Which protection is really active, found by starting a sandbox."""

from __future__ import annotations

import functools
import os
import re
import shutil
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.text import from_git, one_line
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Shell
from gatekeeper.sandbox.limits import Limits
from gatekeeper.sandbox.mounts import ISOLATION, arguments, system_mounts

_PROBE_SECONDS = 60
_INSTALL = Advice("Install the bubblewrap package, for example:", Shell("sudo apt install bubblewrap"))
_ALLOW = "Allow bwrap to create user namespaces. In a container, that takes looser seccomp rules."
_PRLIMIT = "/usr/bin/prlimit"
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
APPARMOR_PROFILES = Path("/etc/apparmor.d")


@dataclass(frozen=True)
class Protection:
    state: str  # active, off, missing, forbidden or unsupported
    reason: str
    next_step: str = ""
    program: str = ""
    sizes_scratch: bool = False  # bubblewrap 0.7 and later, unless it is setuid
    caps_processes: bool = False

    @property
    def confined(self) -> bool:
        return self.state == "active"

    def scratch_bytes(self, limits: Limits) -> int | None:
        return limits.scratch if self.sizes_scratch else None

    def ceiling(self, limits: Limits) -> list[str]:
        """Words to put before a command inside the sandbox. Set outside, it would count all of the user's processes."""
        return [_PRLIMIT, f"--nproc={limits.ceiling}", "--"] if self.caps_processes else []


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
    try:
        done = _start(program, 1 << 20)
        if not (is_sized := done.returncode == 0):
            done = _start(program, None)
    except subprocess.TimeoutExpired as error:
        # An overloaded machine is no reason to run an agent unconfined.
        reason = f"bubblewrap did not start within {_PROBE_SECONDS} seconds."
        raise GateError("no-sandbox", reason, Command("doctor")) from error
    except OSError as error:
        return Protection("forbidden", f"{program} cannot be run: {error.strerror}.", _INSTALL)
    if done.returncode:
        cause = one_line(from_git(done.stderr)) or f"it exited with {done.returncode}"
        if _is_kept_by_apparmor():
            reason = f"AppArmor keeps bubblewrap from making user namespaces ({cause})."
            return Protection("forbidden", reason, _apparmor_step(program))
        return Protection("forbidden", f"bubblewrap cannot make a sandbox here ({cause}).", _ALLOW)
    reason = "Agents, set-up and checks run inside bubblewrap."
    return Protection("active", reason, "", program, is_sized, _can_cap_processes(program))


def _start(program: str, scratch_bytes: int | None) -> subprocess.CompletedProcess[bytes]:
    argv = [
        program,
        *ISOLATION,
        "--unshare-net",
        *arguments(system_mounts(), scratch_bytes),
        "/bin/sh",
        "-c",
        ":",
    ]
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)


def _can_cap_processes(program: str) -> bool:
    """Linux counts them for each user namespace since 5.14. Root is exempt, and a setuid bubblewrap may make none."""
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    is_plain = os.getuid() != 0 and not os.stat(program).st_mode & stat.S_ISUID
    return is_plain and release >= (5, 14) and os.access(_PRLIMIT, os.X_OK)


def _is_kept_by_apparmor() -> bool:
    return os.getuid() != 0 and APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1"


def _apparmor_step(program: str) -> Advice:
    """Ubuntu's own recipe for a program that needs user namespaces. It lifts the rule for no other."""
    # With two profiles for one program the kernel attaches neither. Ubuntu 25.04 and later have this one.
    if (shipped := APPARMOR_PROFILES / "bwrap-userns-restrict").exists():
        return Advice(
            "Load Ubuntu's profile for it:", Shell(f"sudo apparmor_parser -r {shell_word(str(shipped))}")
        )
    profile = (
        "abi <abi/4.0>,",
        "include <tunables/global>",
        f'profile bwrap "{os.path.realpath(program)}" flags=(unconfined) {{',
        "  userns,",
        "}",
    )
    file = shell_word(str(APPARMOR_PROFILES / "bwrap"))
    write = f"printf '%s\\n' {' '.join(map(shell_word, profile))} | sudo tee {file}"
    return Advice("Give it a profile that allows them:", Shell(f"{write} && sudo apparmor_parser -r {file}"))
