"""The `gatekeeper` program, and its one error boundary."""

from __future__ import annotations

import importlib
import io
import os
import sys
from collections.abc import Sequence

import click

from gatekeeper import __version__
from gatekeeper.cli import commands, output
from gatekeeper.cli.implied_ticket import with_ticket
from gatekeeper.cli.options import Invocation
from gatekeeper.core.collector import collect_seldom

FAILED, INTERRUPTED = 1, 130
TASKS = {
    "Every day": ("status", "ticket", "run-agent", "review", "merge"),
    "Agents at work": ("plan", "queue", "session", "serve", "agents", "cost"),
    "One ticket's change": ("diff", "check", "shell", "submit", "revert"),
    "What has landed": ("why", "audit", "verify", "key", "upstream"),
    "Setting up": ("demo", "install", "doctor", "config", "branch", "user", "worker", "completion"),
    "Upkeep": ("log", "gc", "backup", "uninstall"),
}


class LazyCommands(click.Group):
    """Each module in `commands` is a command, imported only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        return sorted(
            name[:-3].replace("_", "-") for name in files if name.endswith(".py") and name[0] != "_"
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(
            f"{commands.__name__}.{cmd_name.replace('-', '_')}"
        ).command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (
            not ctx.resilient_parsing
            and not args[0].startswith("-")
            and args[0] not in self.list_commands(ctx)
        ):
            from difflib import get_close_matches

            guesses = get_close_matches(args[0], self.list_commands(ctx), n=1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean '{guesses[0]}'?" if guesses else ""))
        name, command, words = super().resolve_command(ctx, args)
        return (
            name,
            command,
            with_ticket(ctx, command, words) if command and not ctx.resilient_parsing else words,
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        others = [name for name in names if not any(name in listed for listed in TASKS.values())]
        width = max(map(len, names))
        for task, listed in {**TASKS, "Other commands": others}.items():
            found = ((name, self.get_command(ctx, name)) for name in listed)
            if rows := [(name.ljust(width), each.get_short_help_str(200)) for name, each in found if each]:
                with formatter.section(task):
                    formatter.write_dl(rows)


@click.group(
    "gatekeeper",
    cls=LazyCommands,
    epilog="Inside a ticket's clone, the ticket's name can be left out.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--gate", metavar="PATH", help="The gate. Default: $GATEKEEPER_GATE, else the one of this folder."
)
@click.version_option(__version__)
@click.pass_context
def cli(context: click.Context, gate: str | None) -> None:
    """A git gate for coding agents: nothing reaches a protected branch unreviewed.

    \b
    Examples:
      gatekeeper install --recommended             make a gate for this checkout
      gatekeeper run-agent --new "Add a greeting"  open T-1, and let the agent work
      gatekeeper review T-1                        read the change
      gatekeeper review T-1 --approve --merge      land it
    """
    if gate == "":  # most likely an unset shell variable, which must not select some other gate
        raise click.BadParameter("it is empty", param_hint="--gate")
    context.ensure_object(Invocation).gate_option = gate
    output.GATE_OPTION.set(gate)


def run(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    current = Invocation()
    output.GATE_OPTION.set(None)
    try:
        status = cli.main(arguments, "gatekeeper", obj=current, standalone_mode=False)
    except click.ClickException as error:
        if isinstance(error, click.NoSuchOption) and error.option_name == "--gate":
            error = click.UsageError("--gate goes before the command: gatekeeper --gate PATH ...", error.ctx)
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        output.say("Interrupted.", err=True)
        return INTERRUPTED
    except Exception as error:
        _report(error, current)
        return FAILED
    return status if isinstance(status, int) else 0


def main() -> None:
    collect_seldom()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a title in any script must not crash a plain terminal
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run())


def _report(error: Exception, current: Invocation) -> None:
    from gatekeeper.core.failures import explain_failure, fallback_log
    from gatekeeper.core.layout import Layout
    from gatekeeper.core.log import Log

    layout = Layout(current.gate_path) if current.gate_path else None
    log = Log(layout.log) if layout else fallback_log()
    cause = explain_failure(error, log.path, layout.database if layout else "the database")
    log.failure("command-failed", error, command=[word for word in sys.argv[1:3] if word.isidentifier()])
    if current.as_json:
        output.print_json({"error": cause.as_json()})
    output.show_error(cause)
