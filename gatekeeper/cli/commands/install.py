from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import invocation, json_option, open_gate

if TYPE_CHECKING:
    from gatekeeper.install.options import InstallReport

_HEADLINES = {
    "created": "Made a gate at",
    "adopted": "Made a gate of the repository",
    "converted": "Converted to a gate:",
    "verified": "The gate is already installed, and nothing was seeded:",
}


@click.command(short_help="Make a gate for this checkout, or of a repository.")
@click.argument("repo", required=False, type=click.Path(readable=False))
@click.option("--recommended", is_flag=True, help="Also turn on checks and the rest, and try them.")
@click.option("--from", "source", metavar="SOURCE", help="The path or URL to take the history from.")
@click.option("--empty", is_flag=True, help="Start from one empty commit.")
@click.option("--await-seed", is_flag=True, help="Let the first push create the protected branch.")
@click.option("--branch", metavar="NAME", help="The branch to protect. Default: the project's main one.")
@click.option("--convert", is_flag=True, help="If REPO has working files, move them to a folder beside it.")
@click.option("--replace-history", is_flag=True, help="Let SOURCE replace REPO's history. Old tips are kept.")
@json_option
def command(
    repo: str | None,
    recommended: bool,
    source: str | None,
    empty: bool,
    await_seed: bool,
    branch: str | None,
    convert: bool,
    replace_history: bool,
    as_json: bool,
) -> None:
    """Make a gate: a bare repository whose protected branch takes only reviewed work.

    REPO is the gate, and SOURCE is where its history comes from. With neither, the gate is made under your
    data directory from this checkout, which gets the remote "gate" and is otherwise left as it is. Running
    it again is safe, and finishes an install that was cut short.

    --recommended, on a new gate or an old one, turns on set-up, checks, caches, probes, the listed network, fix
    rounds, chains, resuming and receipts. It runs the project's set-up and tests once, and changes no setting
    of yours.

    \b
    Examples:
      gatekeeper install --recommended              a gate for this checkout, ready to use
      gatekeeper install                            the same, with only review turned on
      gatekeeper install /srv/app.git --from ~/app  choose where the gate lives
      gatekeeper install /srv/app.git               adopt a bare repository
      gatekeeper install /srv/new.git --empty       a new project
    """
    from gatekeeper.install.installer import InstallOptions, install
    from gatekeeper.install.options import WrongOptions

    options = InstallOptions(
        repo=_named_gate() if repo is None else os.path.expanduser(repo),
        source=source and os.path.expanduser(source),
        empty=empty,
        await_seed=await_seed,
        branch=branch,
        convert=convert,
        replace_history=replace_history,
    )
    try:
        with output.progress() as progress:  # no title: it would draw over git's prompt for a password
            report = install(options, progress)
    except WrongOptions as error:
        raise click.UsageError(str(error)) from error
    if not as_json:
        _show_gate(report)
    if recommended:
        _recommend(report, as_json)
    if as_json:
        output.print_json(report.as_json())
    else:
        _show_advice(report)


def _recommend(report: InstallReport, as_json: bool) -> None:
    from gatekeeper.upkeep.recommended import try_on_the_branch, write_recommended

    invocation().gate_path = Path(report.gate)
    gate = open_gate()
    write_recommended(gate, report)
    shown = set(report.settings)
    if not as_json:  # before the checks, which people may not wait for
        _show_settings(f"Wrote to {gate.layout.config}:", report.settings)
        _show_settings("Left as you had set it:", report.own_settings)
        if not shown:
            output.done("There was no recommended setting left to write")
    with output.progress(quiet=as_json) as progress:
        try_on_the_branch(gate, report, progress)
    if not as_json:
        _show_trials(report, gate.config.protected[0])
        later = {key: value for key, value in report.settings.items() if key not in shown}
        _show_settings("After trying the checks, wrote too:", later)


def _named_gate() -> str | None:
    """The gate that --gate or the environment names, or that this folder is part of."""
    from gatekeeper.cli.locate import current_folder, gate_of_clone, is_gate

    if named := invocation().gate_option or os.environ.get("GATEKEEPER_GATE"):
        return os.path.expanduser(named)
    here = current_folder()
    gates = (folder if is_gate(folder) else gate_of_clone(folder) for folder in (here, *here.parents))
    return next((str(gate) for gate in gates if gate), None)


def _show_gate(report: InstallReport) -> None:
    from gatekeeper.policy.names import HEADS, count

    output.done(f"{_HEADLINES[report.action]} ", (report.gate, "bold"))
    if report.source and report.tip:
        others = [ref for ref in report.seeded if ref != HEADS + report.branch]
        rest = f", and {count(len(others), 'other ref')}," if others else ""
        output.done(f"Seeded {report.branch} at {report.tip[:12]}{rest} from {report.source}")
    for ref, place in report.kept.items():
        output.done(f"The old {ref} is kept as {place}")
    if report.tip:
        output.done(f"Protected {report.branch}: a real, unreviewed push was refused")
    else:
        output.done(f"The hooks are on. One push may create {report.branch}; after that it is protected")
    if report.checkout:
        output.done(f"The remote gate of {report.checkout} leads there")


def _show_settings(heading: str, settings: dict[str, object]) -> None:
    if settings:
        output.done(heading)
    for key, value in settings.items():
        output.say("    ", (key, "cyan"), " = ", json.dumps(value, ensure_ascii=False))


def _show_trials(report: InstallReport, branch: str) -> None:
    from gatekeeper.cli.findings_view import log_lines
    from gatekeeper.core.formats import duration

    for trial in report.checks:
        if trial.status == "passed":
            output.done(f"The check {trial.name} passes on {branch}, in {duration(trial.seconds or 0)}")
        else:
            how = "already fails" if trial.status == "failed" else "cannot finish"
            output.say(("✗ ", "red"), f"The check {trial.name} {how} on {branch}")
            for line in log_lines(trial.output, trial.log):
                output.say(*line)


def _show_advice(report: InstallReport) -> None:
    for label, findings in ((("note: ", "dim"), report.notes), (("warning: ", "yellow"), report.warnings)):
        for finding in findings:
            output.say(label, finding.message)
            if finding.next_step:
                output.say("  ", (finding.next_step, "cyan"))
    if report.suggestions:
        output.say("To have every change tested before it lands, these look right for this project:")
        for line in report.suggestions:
            output.say("  ", (line, "cyan"))
        output.say("To set these and more in one go, run this again with --recommended.")
    output.next_step(report.next_step)
