"""A ticket's own agent, model and effort, and how they reach the runs that name none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.resolve import require_known, resolve_agent
from gatekeeper.core.text import one_line
from gatekeeper.store import jobs, runs, sessions
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import Ticket, get_ticket, set_choices

CHOICES = ("agent", "model", "effort")
_LONGEST_NAME = 200


def clean_choice(name: str | None) -> str:
    return one_line(name or "")[:_LONGEST_NAME]


def default_agent(gate: Gate, ticket: Ticket) -> str:
    return ticket.agent or gate.config.runner.agent


def change_choices(gate: Gate, ticket: Ticket, given: Mapping[str, str]) -> None:
    """Call it in a transaction. An empty value goes back to the default."""
    wanted = {key: clean_choice(name) for key, name in given.items()}
    if agent := wanted.get("agent"):
        require_known(gate.config, agent)
    if "agent" in wanted and (agent or gate.config.runner.agent) != default_agent(gate, ticket):
        wanted = {"model": "", "effort": "", **wanted}  # they were the other agent's
    if changed := {key: name for key, name in wanted.items() if name != getattr(ticket, key)}:
        set_choices(gate, ticket.id, **changed)
        if "agent" in changed:
            runs.unpin_sessions(gate, ticket.id)
        ticket = get_ticket(gate, ticket.id)
        pass_on_choices(gate, ticket, default_agent(gate, ticket) if "agent" in changed else "")


def left_to_ticket(gate: Gate, run: int) -> list[str]:
    """The choices that the run did not make itself."""
    return next((list(job.arguments.get("defaults", ())) for job in jobs.jobs_of_run(gate, run)), [])


def own_choices(gate: Gate, run: Run) -> dict[str, str]:
    """The model and effort that were asked for this run, and not by its ticket."""
    asked, left = {"model": run.asked_model, "effort": run.asked_effort}, left_to_ticket(gate, run.id)
    return {key: "" if key in left else name for key, name in asked.items()}


def pass_on_choices(gate: Gate, ticket: Ticket, agent: str) -> None:
    """To each run that still waits. Those that named no agent go to `agent`, if there is one."""
    waiting = [
        (job, run)
        for job in jobs.unfinished_jobs(gate, ticket.id)
        if job.run and job.state == jobs.WAITING and job.arguments.get("defaults")
        if not (run := runs.get_run(gate, job.run)).outcome
    ]
    moving = defaultdict(list)
    for job, run in waiting:
        if agent and run.agent != agent and "agent" in job.arguments["defaults"]:
            moving[run.session].append(run)
    for session, group in moving.items():
        _hand_to(gate, session, group, agent)
    for job, run in waiting:
        run, left = runs.get_run(gate, run.id), job.arguments["defaults"]
        # A model belongs to its agent, and an effort to its model.
        fits = run.agent == default_agent(gate, ticket)
        model = ticket.model * fits if "model" in left else run.asked_model
        effort = ticket.effort * (fits and model == ticket.model) if "effort" in left else run.asked_effort
        runs.update_run(gate, run.id, asked_model=model, asked_effort=effort)
        jobs.update_job(gate, job, account=account_of(resolve_agent(gate.config, run.agent), model))


def account_of(spec: AgentSpec, model: str) -> str:
    """Whose usage limit and login a run needs. OpenCode has one for each provider."""
    provider, slash, _ = (model or spec.model).partition("/")
    name = spec.name if spec.env or not spec.preset else spec.preset  # its own variables may hold its own key
    return f"{name} ({provider})" if spec.kind == "opencode" and slash else name


def _hand_to(gate: Gate, session: int, group: list[Run], agent: str) -> None:
    """A conversation belongs to one agent, so they leave one that has other runs."""
    if len(runs.list_runs(gate, session=session)) > len(group):
        session = sessions.insert_session(gate, group[0].ticket, "work", agent, False)
    for run in group:
        first = run
        while first.repeats:  # "carry on" would mean nothing to another agent
            first = runs.get_run(gate, first.repeats)
        runs.move_run(gate, run.id, session, agent, first.prompt or run.prompt)
