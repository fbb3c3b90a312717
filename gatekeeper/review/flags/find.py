"""Runs every detector over one revision."""

from __future__ import annotations

from collections.abc import Sequence

from gatekeeper.core.text import from_git
from gatekeeper.review.flags.flag import Flag, make_flag
from gatekeeper.store.gate import Gate


def find_flags(
    gate: Gate,
    *,
    base: str,
    commit: str,
    tip: str,
    branch: str,
    previous_base: str | None,
    scope: Sequence[str],
) -> list[Flag]:
    from wcmatch import glob

    names = from_git(gate.git.run("diff-tree", "-r", "-z", "--name-only", base, commit)).split("\0")[:-1]
    return [
        make_flag("out-of-scope", name, None, "is outside the ticket's paths")
        for name in names
        if scope and not glob.globmatch(name, list(scope), flags=glob.GLOBSTAR | glob.DOTGLOB)
    ]
