"""Loading Kingfisher's rules. Compiling them takes seconds, so it is done once and the result is kept."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from gatekeeper.core.log import Log
from gatekeeper.policy.problem import GateError

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

COMPILING = "Compiling the rules that find secrets. This takes about ten seconds"
_tell: ContextVar[Callable[[str], None]] = ContextVar("tell", default=lambda _: None)


@contextmanager
def announcing_waits(tell: Callable[[str], None]) -> Iterator[None]:
    """`tell` is given one line if a revision made inside this block has to wait for the rules."""
    token = _tell.set(tell)
    try:
        yield
    finally:
        _tell.reset(token)


@contextmanager
def must_work(log: Log) -> Iterator[None]:
    """Without its scanner the gate makes no revision. Running out of time is for the caller to flag."""
    try:
        yield
    except TimeoutError:
        raise
    except Exception as error:
        log.failure("scanner-failed", error)
        reason = f"The secret scanner failed, so nothing was submitted: {type(error).__name__}: {error}"
        step = "Reinstall gatekeeper with its package kingfisher-secret-scanner, then submit again."
        raise GateError("scanner-failed", reason, step) from error


def load_scanner(state_folder: str, log: Log) -> Scanner:
    from filelock import FileLock
    from kingfisher_sdk import Rules, Scanner, __version__

    folder = cache_folder(state_folder)
    compiled = Path(folder, f"compiled-{__version__}") if folder else None
    with ExitStack() as held:
        if compiled is None:
            _tell.get()(f"{COMPILING}, unless your cache folder has them.")
        elif not compiled.exists():
            _tell.get()(f"{COMPILING}, once.")
            compiled.parent.mkdir(0o700, exist_ok=True)
            held.enter_context(FileLock(compiled.with_name("lock")))  # the others wait, then load the result
        rules = Rules(cache_dir=folder)
        if rules.cache_status == "bypassed":
            log.warning("secret-rules-not-cached", folder=folder)
        elif compiled and not compiled.exists():
            compiled.touch()
    return Scanner(rules)


def cache_folder(state_folder: str) -> str | None:
    """Where the compiled rules are kept. None means the user's cache.

    Whoever can write there can blind the scanner, so it is a place as trusted as this code or as the gate.
    """
    environment = [sys.prefix] if sys.prefix != sys.base_prefix else []
    for parent in (*environment, state_folder):
        folder = os.path.join(parent, "secret-rules")
        if os.access(folder if os.path.exists(folder) else parent, os.W_OK) and _is_private(
            Path(parent).resolve()
        ):
            return folder
    return None


def _is_private(folder: Path) -> bool:
    """Kingfisher refuses a cache below a folder in which others may replace entries."""
    modes = (path.stat().st_mode for path in (folder, *folder.parents))
    return all(mode & stat.S_ISVTX or not mode & (stat.S_IWGRP | stat.S_IWOTH) for mode in modes)
