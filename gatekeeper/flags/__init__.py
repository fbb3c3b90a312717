"""Flags: what in a revision a person must accept by name."""

from gatekeeper.flags.find import find_flags
from gatekeeper.flags.flag import Flag

__all__ = ["Flag", "find_flags"]
