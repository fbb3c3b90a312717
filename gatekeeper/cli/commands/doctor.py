from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import gate_path, json_option

if TYPE_CHECKING:
    from gatekeeper.install.doctor import Diagnosis
    from gatekeeper.install.topic import Topic

_MARKS = {"ok": ("✓ ", "green"), "warning": ("! ", "yellow"), "problem": ("✗ ", "bold red")}
_COLUMN = 10


@click.command(short_help="Check that the gate is really on, and repair it.")
@click.option("--fix", is_flag=True, help="Repair what can be repaired. Nothing is deleted.")
@click.option("--checks", is_flag=True, help="Also try set-up and every check on the protected branch.")
@json_option
def command(fix: bool, checks: bool, as_json: bool) -> int:
    """Check that the gate is really on, and prove it with a push that cannot do harm.

    Exits 1 if the gate cannot be relied on, or a required check fails. A missing agent or sandbox is only a warning.

    \b
    Examples:
      gatekeeper doctor
      gatekeeper doctor --fix     after an upgrade, or when the gate was moved
      gatekeeper doctor --checks  see that the checks work in the sandbox
    """
    from gatekeeper.core.layout import Layout
    from gatekeeper.install.doctor import diagnose

    layout = Layout(gate_path())
    with output.progress("Examining the gate") as progress:
        diagnosis = diagnose(layout, fix=fix, checks=checks, progress=progress)
    if as_json:
        output.print_json(diagnosis.as_json())
    else:
        _show(diagnosis)
    return 1 if diagnosis.problems else 0


def _show(diagnosis: Diagnosis) -> None:
    from gatekeeper.policy.names import count

    output.say(("gate: ", "dim"), diagnosis.gate)
    explained = {note.code for note in diagnosis.notes}
    for finding in [each for each in diagnosis.fixed if each.code not in explained] + diagnosis.notes:
        output.say(("fixed: ", "green"), finding.message)
    steps = list(dict.fromkeys(problem.next_step for problem in diagnosis.problems))
    for topic in diagnosis.topics:
        _show_topic(topic, steps)
    if not diagnosis.is_on:
        output.say(
            (f"The gate cannot be relied on: {count(len(diagnosis.problems), 'problem')}.", "bold red")
        )
    else:
        output.say(("The gate is on.", "bold"))
    for step in steps or filter(None, [diagnosis.next_step]):
        output.next_step(step)


def _show_topic(topic: Topic, shown_last: list[str]) -> None:
    name = topic.name.ljust(_COLUMN)
    if topic.status == "ok":
        output.say(_MARKS["ok"], name, topic.summary)
    for status, findings in (("problem", topic.problems), ("warning", topic.warnings)):
        for finding in findings:
            output.say(_MARKS[status], name, finding.message, (f" [{finding.code}]", "dim"))
            if finding.next_step and finding.next_step not in shown_last:
                output.say(" " * (_COLUMN + 2), ("next: ", "dim"), (finding.next_step, "cyan"))
