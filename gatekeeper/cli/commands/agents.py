from __future__ import annotations

from typing import Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.policy.problem import Command


@click.command()
@click.argument("name", metavar="[AGENT]", required=False)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """List the agents, with the models and efforts that each installed one really offers.

    Each program is started and asked, which takes a few seconds. No model is called.

    \b
    Examples:
      gatekeeper agents
      gatekeeper agents opencode --json
    """
    from gatekeeper.agents.choices import describe_agents

    with output.progress("Asking the agents") as progress:
        agents = describe_agents(open_gate(), name, progress)
    if as_json:
        return output.print_json(agents)
    for agent in agents:
        _show(agent)
    if usable := next((agent for agent in agents if agent["models"]), None):
        output.next_step(Command("run-agent TICKET --agent", usable["name"], "--model", "MODEL"))


def _show(agent: dict[str, Any]) -> None:
    from gatekeeper.core.text import one_line

    about = " · ".join(filter(None, [agent["kind"], "the default" * agent["default"]]))
    output.say((agent["name"], "bold"), (f"  {about}".rstrip(), "dim"))
    if error := agent["error"]:
        output.say((f"  [{error.code}] ", "yellow"), error.message)
        output.say(("  next: ", "dim"), (error.next_step, "cyan"))
    elif agent["models"]:
        default = "default" + (f", at {one_line(agent['effort'])}" if agent["effort"] else "")
        rows: list[list[output.Span]] = [
            [
                one_line(model),
                one_line(", ".join(efforts)) or "-",
                (default * (model == agent["model"]), "green"),
            ]
            for model, efforts in agent["models"].items()
        ]
        output.table(rows, ("model", "efforts", ""), indent=2)
        if agent["warning"]:
            output.say(("  [free-model] ", "yellow"), one_line(agent["warning"]))
    else:
        output.say(("  It lists no models; --model and --effort are passed on to it as they are.", "dim"))
