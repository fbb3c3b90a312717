"""`plan`: an agent reads the project and proposes tickets. A plan is a run, and its answer is all that is kept."""

from __future__ import annotations

import json
import re
from typing import Any

from gatekeeper.clones.workspace import agent_data
from gatekeeper.core.view import View
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.runs.start import require_runnable, start_run
from gatekeeper.runs.views import RunSummary, RunView
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, get_run
from gatekeeper.store.tickets import plans_ticket
from gatekeeper.upkeep.importing import check_drafts
from gatekeeper.upkeep.ticket_files import Draft, TicketFile, read_ticket_file

MOST_PLANNED = 100
_OBJECT = re.compile(r'\{\s*"tickets"\s*:')
_LIST = re.compile(r"^\[\s*\{", re.MULTILINE)


def start_plan(gate: Gate, goal: str, **options: Any) -> Run:
    """`options` are those of `start_run`."""
    if not goal.strip():
        raise GateError("empty-prompt", "The goal is empty.", "Say what the tickets should achieve.")
    require_runnable(gate, goal, options.get("agent"))
    with gate.transaction():
        holder = plans_ticket(gate)
        return start_run(
            gate, holder, goal, role="plan", workdir=agent_data(gate, holder) / "checkout", **options
        )


def get_plan(gate: Gate, name: str) -> Run:
    if (run := get_run(gate, name)).role != "plan":
        raise GateError("no-run", f"{run.name} is not a plan.", Command("session list"))
    return run


class PlanView(View):
    def __init__(self, gate: Gate, run: Run) -> None:
        self.run = RunSummary(run)
        self.goal = run.prompt
        self.answer = RunView(gate, run).answer
        self.tickets: list[dict[str, Any]] = []
        self.warnings: list[str] = []
        self.error: Problem | None = run.error
        if not run.outcome:
            return
        # Also after a failure: a run may pass its limit of cost with the very step that answers.
        try:
            file = _read_answer(self.answer)
        except GateError as error:
            reason = f"The answer of {run.name} holds no plan that can be read. {error.message}"
            step = Advice(run.resume_command, browser="Press “Plan again”.")
            self.error = run.error or GateError("plan-unreadable", reason, step)
            return
        self.tickets = [
            {key: getattr(one, key) for key in ("title", "body", "paths", "after")} for one in file.drafts
        ]
        try:
            check_drafts(gate, file)
        except GateError as error:
            self.warnings.append(f"Correct this before the tickets are opened. {error.message}")

    def as_file(self) -> str:
        """For a person to edit, so a body has one string for each line."""
        entries = [
            {**ticket, "body": lines if len(lines := ticket["body"].split("\n")) > 1 else ticket["body"]}
            for ticket in self.tickets
        ]
        return json.dumps(entries, indent=2, ensure_ascii=False) + "\n"


def _read_answer(answer: str) -> TicketFile:
    """The last list of tickets in it. What runs them, and on which branch, is not the planner's to say."""
    openings = list(_OBJECT.finditer(answer)) or list(_LIST.finditer(answer))
    if not openings:
        raise GateError("plan-unreadable", 'It has no JSON object with "tickets".', "")
    rest = answer[openings[-1].start() :].lstrip()
    try:
        text = rest[: json.JSONDecoder(strict=False).raw_decode(rest)[1]]
    except (ValueError, RecursionError):  # the file reader takes looser JSON, and names what is wrong
        text = rest.partition("\n```")[0]
    drafts = read_ticket_file(text, "Its JSON").drafts
    if len(drafts) > MOST_PLANNED:
        raise TicketFile("It").too_large(f"{MOST_PLANNED} tickets")
    return TicketFile(
        "The plan", [Draft(one.where, one.title, one.body, one.after, one.paths) for one in drafts]
    )
