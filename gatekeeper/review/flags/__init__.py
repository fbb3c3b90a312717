"""Flags: what in a revision a person must accept by name."""

from gatekeeper.review.flags.find import find_flags
from gatekeeper.review.flags.flag import Flag

__all__ = ["Flag", "find_flags"]
