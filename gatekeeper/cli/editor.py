"""The user's editor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import click

from gatekeeper.policy.problem import GateError


@contextmanager
def editor_errors() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        step = "Set VISUAL or EDITOR to a program that is installed, then try again."
        raise GateError("editor-failed", f"{error.message}. Nothing was changed.", step) from error
