"""Options for what a ticket carries, which several commands take."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from gatekeeper.review.attachments import Upload


def choice_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--priority", type=int, metavar="N", help="Higher starts sooner. Default: 0."),
        click.option("--effort", metavar="EFFORT", help="The reasoning effort of its runs."),
        click.option(
            "--model", metavar="MODEL", help="The model of its runs. `gatekeeper agents` lists them."
        ),
        click.option("--agent", metavar="NAME", help="The agent that works on it. Default: runner.agent."),
    ):
        command = option(command)
    return command


def read_attachments(paths: tuple[str, ...]) -> list[Upload]:
    from gatekeeper.review.attachments import LARGEST_FILE, checked

    uploads = []
    for path in paths:
        with open(path, "rb") as file:
            uploads.append(checked(path, file.read(LARGEST_FILE + 1)))
    return uploads


attach_option = click.option(
    "--attach",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Give the agent a screenshot or file of up to 10 MB. Repeatable.",
)
