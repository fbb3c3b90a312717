"""Refs and files in a gate that let a branch move, or seem to be, other than the hooks decided."""

from __future__ import annotations

from gatekeeper.policy.names import HEADS


def is_look_alike(ref: str, protected: tuple[str, ...]) -> bool:
    name = ref.split("/", 2)[2]
    return not (ref.startswith(HEADS) and name in protected) and name.lower() in (*protected, "head")
