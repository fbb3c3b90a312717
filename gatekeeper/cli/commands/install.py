from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import invocation, json_option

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
@click.option("--from", "source", metavar="SOURCE", help="The path or URL to take the history from.")
@click.option("--empty", is_flag=True, help="Start from one empty commit.")
@click.option("--await-seed", is_flag=True, help="Let the first push create the protected branch.")
@click.option("--branch", metavar="NAME", help="The branch to protect. Default: the project's main one.")
@click.option("--convert", is_flag=True, help="If REPO has working files, move them to a folder beside it.")
@click.option("--replace-history", is_flag=True, help="Let SOURCE replace REPO's history. Old tips are kept.")
@json_option
def command(
    repo: str | None,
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

    \b
    Examples:
      gatekeeper install                            a gate for this checkout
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
    if as_json:
        output.print_json(report.as_json())
    else:
        _show(report)


def _named_gate() -> str | None:
    """The gate that --gate or the environment names, or that this folder is part of."""
    from gatekeeper.cli.locate import current_folder, gate_of_clone, is_gate

    if named := invocation().gate_option or os.environ.get("GATEKEEPER_GATE"):
        return os.path.expanduser(named)
    here = current_folder()
    gates = (folder if is_gate(folder) else gate_of_clone(folder) for folder in (here, *here.parents))
    return next((str(gate) for gate in gates if gate), None)


def _show(report: InstallReport) -> None:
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
    for label, findings in ((("note: ", "dim"), report.notes), (("warning: ", "yellow"), report.warnings)):
        for finding in findings:
            output.say(label, finding.message)
            if finding.next_step:
                output.say("  ", (finding.next_step, "cyan"))
    if report.suggestions:
        output.say("To have every change tested before it lands, these look right for this project:")
        for line in report.suggestions:
            output.say("  ", (line, "cyan"))
    output.next_step(report.next_step)
