from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import gate_path
from gatekeeper.policy.problem import Advice, Command

if TYPE_CHECKING:
    from gatekeeper.web.address import Address


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: the first free one from 7420.")
@click.option("--url", metavar="URL", help="Where people reach it through a proxy: https://gate.example.com")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option(
    "--no-link", is_flag=True, help="Make no sign-in link, as for a service whose output is logged."
)
def command(host: str, port: int | None, url: str | None, no_browser: bool, no_link: bool) -> None:
    """Open the workbench in the browser, and serve the gate to git over HTTP.

    Every request needs a token. Agents, checks and merges go on when the server stops.

    \b
    Examples:
      gatekeeper serve
      gatekeeper serve --port 7420 --url https://gate.example.com --no-link
    """
    from gatekeeper.web.server import serve

    serve(
        gate_path(),
        host=host,
        port=port,
        url=url,
        open_browser=not no_browser,
        link=not no_link,
        announce=announce,
    )


def announce(address: Address) -> None:
    output.done("The workbench is at ", (address.url, "bold"), ". Ctrl-C stops it.")
    if address.link:
        output.say(("  sign in: ", "dim"), (address.link, "bold cyan"))
        again = Advice("It works once, within 15 minutes. For another:", Command("user link"))
        output.say(" " * 11, (again, "dim"))
    output.say(("  git:     ", "dim"), address.git_url)
    if address.exposed:
        output.warn(
            "other machines can connect, and tokens reach this port unencrypted. Put a TLS proxy in front."
        )
