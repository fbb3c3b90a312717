from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import click

from gatekeeper.cli import output
from gatekeeper.core.progress import Progress
from gatekeeper.policy.problem import Advice, Command, GateError

_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?", re.ASCII)


@click.command()
@click.option("--url", required=True, metavar="URL", help="The gate's workbench: https://gate.example.com")
@click.option("--temporal", metavar="ADDRESS", help="As this machine reaches it. Default: workers.temporal.")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="For its clones and conversations. Default: one in ~/.local/share/gatekeeper.",
)
@click.option("--slots", type=click.IntRange(1, 250), default=2, show_default=True, help="Jobs at a time.")
def command(url: str, temporal: str | None, folder: Path | None, slots: int) -> None:
    """Run checks and agents for a gate on another machine.

    Its token comes from $GATEKEEPER_TOKEN. It makes only outgoing connections.

    \b
    Examples:
      gatekeeper config set workers.temporal temporal.example.com:7233     on the gate's machine
      gatekeeper user add builder-1 --role worker                          prints the token
      gatekeeper worker --url https://gate.example.com                     on the worker's machine
    """
    if not _ADDRESS.fullmatch(url := url.strip().rstrip("/")):
        raise click.BadParameter(
            "Give a scheme, a host and perhaps a port: https://gate.example.com", param_hint="--url"
        )
    token = os.environ.pop("GATEKEEPER_TOKEN", "").strip()  # so that nothing which we start inherits it
    if not re.fullmatch(r"[!-~]+", token):
        step = Advice("Make one on the gate's machine:", Command("user add NAME --role worker"))
        raise GateError("sign-in", "$GATEKEEPER_TOKEN does not hold a token.", step)
    from gatekeeper.workers.service import work

    address = urlsplit(url)
    if address.scheme == "http" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
        output.warn(
            "the token, the code and all prompts cross the network unencrypted. Put a TLS proxy in front."
        )
    progress = Progress(lambda kind, said: output.warn(said) if kind == "warn" else output.say(said))
    work(url, token, temporal, folder, slots, progress)
