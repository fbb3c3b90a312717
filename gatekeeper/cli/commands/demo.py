from __future__ import annotations

from pathlib import Path

import click

from gatekeeper.cli import output
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command


@click.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--serve", is_flag=True, help="Then queue a night's work, and open the workbench.")
@click.option("--port", type=click.IntRange(0, 65535), help="With --serve: the port to listen on.")
@click.option("--no-browser", is_flag=True, help="With --serve: do not open a browser.")
def command(folder: Path | None, serve: bool, port: int | None, no_browser: bool) -> None:
    """See the whole flow on a scratch project, with a real gate and real pushes.

    The agent is a small script, so no model or key is needed. FOLDER defaults to a new temporary one.

    \b
    Examples:
      gatekeeper demo
      gatekeeper demo --serve
    """
    import tempfile

    from gatekeeper.cli.demo import story
    from gatekeeper.cli.demo.stage import Stage

    stage = Stage((folder or Path(tempfile.mkdtemp(prefix="gatekeeper-demo-"))).resolve())
    stage.set_up()
    output.say(f"A scratch project is in {stage.checkout}. Every command below really runs there.")
    story.one_ticket(stage)
    if serve:
        from gatekeeper.cli.commands.serve import announce
        from gatekeeper.web.server import serve as serve_workbench

        try:
            story.a_morning(stage)
            output.say(f"Commands reach this gate after: cd {shell_word(str(stage.checkout))}")
            stage.lend_environment()
            serve_workbench(stage.gate, port=port, open_browser=not no_browser, announce=announce)
        finally:
            story.stop_agents(stage)
    output.say()
    output.done("That was the whole flow. The demo's files stay until you delete them:")
    output.say(f"  rm -rf {shell_word(str(stage.folder))}")
    output.say(("next: ", "dim"), "in a checkout of your own, run ", (Command("install"), "bold cyan"))
