"""Flags, which a person must accept by name, and signals, which a reviewer should look at."""

from gatekeeper.flags.find import find_flags
from gatekeeper.flags.flag import Flag

__all__ = ["Flag", "find_flags"]
