"""The tools that an agent has during a run. Whatever it starts can call them too, so none decides anything."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gatekeeper.agents.mcp import Json, Toolbox
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.redact import redact
from gatekeeper.core.resources import template
from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.problem import GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.reports import DONE, LONGEST_REPORT, STATUSES, set_report
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import get_ticket


@dataclass(frozen=True)
class _Tool:
    description: str
    fields: dict[str, Json] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    read_only: bool = False


def _text(description: str, **more: object) -> Json:
    return {"type": "string", "description": description, **more}


_TOOLS = {
    "check": _Tool(
        "Run the project's checks as the gate will: on your files as they are now, committed or not, together"
        " with the branch's newest commit, in a clean checkout. Gives each verdict, the end of a failed check's"
        " output, and the flags and signals that a reviewer will see.",
        {"name": _text("One check. Leave it out for all that apply to your change.")},
        read_only=True,
    ),
    "ticket": _Tool("Read the ticket as it is now, with the review comments that are open.", read_only=True),
    "finish": _Tool(
        "Give your report to the person who reviews the work, then end your turn.",
        {
            "status": _text(
                "done: all that was asked is done. blocked: something that you cannot mend is in the way."
                " needs-input: you need a person's answer.",
                enum=list(STATUSES),
            ),
            "report": _text(
                "Markdown. For done: what you changed, how you checked it and what is left."
                " Otherwise begin with the obstacle or the question."
            ),
        },
        ("status", "report"),
    ),
    "propose": _Tool(
        "Propose a follow-up ticket for work that you found and that is not part of this one."
        " A person takes or drops it. It never runs by itself.",
        {
            "title": _text("Short and imperative."),
            "body": _text("Markdown that stands alone: what to change, why, and where to start."),
            "independent": {"type": "boolean", "description": "True if it need not wait for this ticket."},
        },
        ("title",),
    ),
}
# A planner has none: it has no ticket, and its plan is all that it proposes.
_FOR_ROLE = {"work": tuple(_TOOLS), "review": ("ticket",)}
_TYPES = {"string": str, "boolean": bool}


def toolbox(gate: Gate, run: Run) -> Toolbox | None:
    if not (gate.config.runner.tools and run.role in _FOR_ROLE):
        return None
    checks = ", ".join(gate.config.checks) or "none"
    instructions = template(f"prompts/{run.role}-tools.md").replace("$checks", checks)
    return Toolbox(instructions, [_listed(name) for name in _FOR_ROLE[run.role]])


def call(
    gate: Gate,
    run: Run,
    name: str,
    arguments: Json,
    cancelled: Callable[[], bool] = lambda: False,
    *,
    commit: str | None = None,
) -> str:
    """What to tell the agent. `commit` holds the clone's work, if the clone is on another machine."""
    try:
        if name not in _FOR_ROLE.get(run.role, ()):
            raise GateError("no-tool", f"This run has no tool named {one_line(name)[:50]}.")
        answer = _act(gate, run, name, _checked(name, arguments), cancelled, commit)
    except Exception as error:
        cause = explain_failure(error, gate.layout.log, gate.layout.database)
        if not isinstance(error, GateError) or error.__cause__:
            gate.log.failure("tool.failed", error, tool=name, **run.labels)
        gate.log.info("tool.called", tool=name, code=cause.code, **run.labels)
        raise cause.error(next_step=step_for_agent(cause.next_step)) from error
    gate.log.info("tool.called", tool=name, **run.labels)
    return answer


def step_for_agent(step: str) -> str:
    """The gate's commands are for people."""
    parts = getattr(step, "parts", ())
    is_ours = any(not isinstance(part, str) and part[0] == "gatekeeper" for part in parts)
    return "If you cannot mend this in the clone, say so in your report." if is_ours else step


def _act(
    gate: Gate, run: Run, name: str, given: Json, cancelled: Callable[[], bool], commit: str | None
) -> str:
    # Most runs call no tool, so what they need is loaded here.
    if name == "check":
        from gatekeeper.runs.trial import try_work

        return try_work(gate, run, commit, given.get("name") or None, cancelled)
    if name == "ticket":
        from gatekeeper.runs.prompts import ticket_with_comments

        return ticket_with_comments(gate, get_ticket(gate, run.ticket))
    if name == "propose":
        from gatekeeper.review.follow_ups import propose

        made = propose(gate, run, given["title"], given.get("body", ""), after=not given.get("independent"))
        return f"Proposed as {made.name}. It waits for a person. Leave that work out of this ticket."
    return _finish(gate, run, given["status"], given["report"])


def _finish(gate: Gate, run: Run, status: str, report: str) -> str:
    if len(report) > LONGEST_REPORT:
        reason = f"The report has {len(report):,} characters; the limit is {LONGEST_REPORT:,}."
        raise GateError("too-large", reason, "Shorten it.")
    set_report(gate, run.id, redact(storable(report)).strip(), status)
    then = "goes to review" if status == DONE else "is kept, and a person is told that you need them"
    return f"Your report is recorded as {status}. End your turn now: the work in the clone {then}."


def _listed(name: str) -> Json:
    tool = _TOOLS[name]
    schema = {"type": "object", "properties": tool.fields, "required": list(tool.required)}
    hints = {"readOnlyHint": tool.read_only, "destructiveHint": False, "openWorldHint": False}
    return {"name": name, "description": tool.description, "inputSchema": schema, "annotations": hints}


def _checked(name: str, arguments: Json) -> dict[str, Any]:
    tool = _TOOLS[name]
    given = {key: value for key, value in arguments.items() if value is not None}
    faults = [f"{key} is missing" for key in tool.required if not str(given.get(key, "")).strip()]
    for key, value in given.items():
        if (schema := tool.fields.get(key)) is None:
            faults.append(f"it takes no {one_line(key)[:50]}")
        elif not isinstance(value, _TYPES[schema["type"]]):
            faults.append(f"{key} must be a {schema['type']}")
        elif value not in schema.get("enum", [value]):
            faults.append(f"{key} must be one of {', '.join(schema['enum'])}")
    if faults:
        takes = f"It takes {', '.join(tool.fields) or 'nothing'}."
        raise GateError("bad-arguments", f"Cannot call {name}: {'; '.join(faults[:5])}.", takes)
    return given
