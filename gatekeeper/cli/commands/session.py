from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import complete_ticket, json_option, open_gate
from gatekeeper.core.formats import ago, dollars
from gatekeeper.policy.problem import Command, GateError

if TYPE_CHECKING:
    from gatekeeper.runs.views import SessionSummary
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.runs import Run
    from gatekeeper.store.sessions import Session

session_argument = click.argument("name", metavar="SESSION", shell_complete=complete_ticket)
notes_option = click.option("--notes", is_flag=True, help="Show the agent's thinking too.")


@click.group()
def command() -> None:
    """Read, follow and control conversations with agents. SESSION is S-1, or T-1 for its newest.

    \b
    Examples:
      gatekeeper session follow T-1
      gatekeeper session answer T-1 --allow
      gatekeeper session show S-1 --json
    """


@command.command("list")
@click.argument("ticket", required=False, shell_complete=complete_ticket)
@click.option("--all", "archived", is_flag=True, help="Archived sessions too.")
@json_option
def list_(ticket: str | None, archived: bool, as_json: bool) -> None:
    """List sessions, newest first: all, or one ticket's."""
    from gatekeeper.runs.views import SessionSummary
    from gatekeeper.store.sessions import list_sessions
    from gatekeeper.store.tickets import get_ticket

    gate = open_gate()
    number = None if ticket is None else get_ticket(gate, ticket).id
    summaries = [SessionSummary(gate, session) for session in list_sessions(gate, number, archived)]
    if as_json:
        return output.print_json(summaries)
    if not summaries:
        output.say("No sessions." if archived else "No sessions. --all would add archived ones.")
        return output.next_step(Command("run-agent", f"T-{number}") if number else Command("status"))
    headings = ("session", "ticket", "agent", "model", "runs", "status", "cost", "active")
    output.table([_row(summary) for summary in summaries], headings)


@command.command()
@session_argument
@click.option("--notes", is_flag=True, help="Show the agent's thinking and its tools' output too.")
@json_option
def show(name: str, notes: bool, as_json: bool) -> None:
    """Show each prompt with its reply, outcome and cost."""
    from gatekeeper.cli.run_lines import run_page
    from gatekeeper.runs.views import SessionView

    gate, session = _open(name)
    view = SessionView(gate, session)
    if as_json:
        return output.print_json(view)
    about = f"  {view.ticket} · {view.agent} · {view.state} · {dollars(view.cost_usd)}"
    clone = gate.layout.clone(session.ticket)
    runs = (line for run in view.runs for line in chain([[]], run_page(run, clone, notes=notes)))
    output.page(chain([[(session.name, "bold yellow"), (about, "dim")]], runs))


@command.command()
@session_argument
@notes_option
@json_option
def follow(name: str, notes: bool, as_json: bool) -> None:
    """Watch the current run from its start, then each queued one. Ctrl-C leaves them going."""
    from gatekeeper.cli.commands.run_agent import FAILED
    from gatekeeper.cli.run_result import show_result
    from gatekeeper.cli.run_watch import watch
    from gatekeeper.runs.views import SessionView
    from gatekeeper.store.runs import list_runs
    from gatekeeper.store.tickets import get_ticket

    gate, session = _open(name)
    runs = list_runs(gate, session=session.id)
    root: int | None = next((run for run in runs if not run.follow_up_done), runs[-1]).root
    while root is not None:
        last = watch(gate, root, notes=notes, err=as_json)
        root = min((run.root for run in list_runs(gate, session=session.id) if run.root > root), default=None)
        if root is not None:
            output.say(err=as_json)
    if as_json:
        output.print_json(SessionView(gate, session))
    else:
        show_result(gate, get_ticket(gate, session.ticket), last, as_json=False)
    if last.outcome != "succeeded":
        click.get_current_context().exit(FAILED)


@command.command()
@session_argument
@json_option
def stop(name: str, as_json: bool) -> None:
    """Stop the session's run and its queued prompts; given T-1, all of the ticket's. Their work is kept."""
    from gatekeeper.jobs.run_control import stop_session
    from gatekeeper.policy.names import parse_id
    from gatekeeper.runs.views import RunSummary, RunView

    gate, session = _open(name)
    with output.progress("Stopping"):
        stopped = stop_session(gate, session, whole_ticket=parse_id(name, "T", bare=False) is not None)
    if as_json:
        return output.print_json({"id": session.name, "runs": [RunSummary(run) for run in stopped]})
    if not stopped:
        output.say(f"Nothing is running in {session.name}.")
    for run in stopped:
        unsaved = [
            each["message"] for each in RunView(gate, run).notices if each["code"] == "snapshot-failed"
        ]
        output.done(f"Stopped {run.name}." if unsaved else _stop_report(run))
        for cause in unsaved:
            output.warn(f"not all of its work was saved. {cause}")


@command.command()
@session_argument
@click.argument("texts", metavar="[ANSWER]...", nargs=-1)
@click.option("--allow", is_flag=True, help="Give the permission, this once.")
@click.option("--always", is_flag=True, help="Give it for requests like this one too.")
@click.option("--deny", is_flag=True, help="Refuse or decline. ANSWER may say what to do instead.")
@click.option("--ask", "ask_id", metavar="ID", help="Which one, by its id in --json. Default: the oldest.")
@json_option
def answer(
    name: str,
    texts: tuple[str, ...],
    allow: bool,
    always: bool,
    deny: bool,
    ask_id: str | None,
    as_json: bool,
) -> None:
    """Answer the permission request or the questions that a run is waiting on.

    \b
    Examples:
      gatekeeper session answer T-1            shows the request, and asks you
      gatekeeper session answer T-1 --allow
      gatekeeper session answer T-1 --deny "Use the copy in the repository"
      gatekeeper session answer T-1 Red        one ANSWER for each question, or an option's number
      gatekeeper session answer T-1 1,3        several options, where the question allows that
    """
    from gatekeeper.cli.run_asks import ask_at_terminal, read_answer
    from gatekeeper.core.text import one_line
    from gatekeeper.jobs.run_control import answer_ask, open_asks
    from gatekeeper.store.runs import list_runs

    if deny and (allow or always):
        raise click.UsageError("Choose one of --allow and --deny.")
    is_given = bool(texts or allow or always or deny)
    if as_json and not is_given:
        raise click.UsageError("Give --allow or --deny for a permission, or an ANSWER for a question.")
    gate, session = _open(name)
    asks = [(run, ask) for run in list_runs(gate, session=session.id) for ask in open_asks(gate, run)]
    run, ask = next(((run, ask) for run, ask in asks if ask_id in (None, ask["id"])), (None, None))
    if run is None or ask is None:
        reason = f"{session.name} is not waiting for {'that' if ask_id else 'an'} answer."
        raise GateError("nothing-asked", reason, Command("session show", session.name))
    if not is_given:
        if not ask_at_terminal(gate, run, ask):
            click.get_current_context().exit(2)
        return output.next_step(Command("session follow", session.name))
    reply = read_answer(ask, texts, allow=allow, always=always, deny=deny)
    answer_ask(gate, run, reply, ask["id"])
    if as_json:
        return output.print_json({"id": session.name, "run": run.name, "ask": ask, "allowed": reply.allow})
    verb = "Declined" if not reply.allow else "Allowed" if ask["kind"] == "permission" else "Answered"
    output.done(f"{verb}: {one_line(ask['title'])}")
    output.next_step(Command("session follow", session.name))


@command.command()
@session_argument
@json_option
def archive(name: str, as_json: bool) -> None:
    """Stop a session and put it away. It stays readable."""
    from gatekeeper.jobs.run_control import archive_session

    gate, session = _open(name)
    archive_session(gate, session)
    if as_json:
        return output.print_json({"id": session.name, "state": "archived"})
    output.done(f"Archived {session.name}. `", Command("session show", session.name), "` still reads it.")


@command.command()
@session_argument
@json_option
def delete(name: str, as_json: bool) -> None:
    """Stop a session, and erase its prompts and transcripts. Its work, outcomes and costs are kept."""
    from gatekeeper.jobs.run_control import delete_session

    gate, session = _open(name)
    delete_session(gate, session)
    if as_json:
        return output.print_json({"id": session.name, "state": "deleted"})
    output.done(
        f"Deleted {session.name}'s prompts and transcripts. The clone, snapshots and revisions are kept."
    )


def _open(name: str) -> tuple[Gate, Session]:
    from gatekeeper.store.sessions import get_session

    gate = open_gate()
    return gate, get_session(gate, name)


def _stop_report(run: Run) -> str:
    if run.outcome != "stopped":
        return f"{run.name} had already ended as {run.outcome}. Nothing more follows from it."
    if not run.started_at:
        return f"Took {run.name} out of the queue."
    return f"Stopped {run.name}." + (f" The clone's work is saved at {run.ref}." if run.snapshot else "")


def _row(summary: SessionSummary) -> list[output.Span]:
    from gatekeeper.cli.run_lines import STYLES
    from gatekeeper.core.text import one_line

    waits = {"ask": "waiting", "rate-limit": "rate-limited"}
    status = waits.get((summary.waiting or {}).get("kind", ""), summary.status)
    return [
        (summary.id, "bold yellow"),
        summary.ticket,
        summary.agent + {"review": " (reviewer)", "plan": " (planner)"}.get(summary.role, ""),
        one_line(summary.model or "-"),
        str(summary.run_count),
        (status + ", archived" * (summary.state == "archived"), STYLES.get(status, "red")),
        dollars(summary.cost_usd),
        (ago(summary.active_at), "dim"),
    ]
