"""Who is acting. Advisory on one machine; the workbench sets it from a token."""

from __future__ import annotations

import os

from gatekeeper.core.text import one_line


def local_actor() -> str:
    for variable in ("GATEKEEPER_ACTOR", "LOGNAME", "USER", "USERNAME"):
        if name := one_line(os.environ.get(variable, "")):
            return name
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container user with no passwd entry
        return f"uid-{os.getuid()}"
