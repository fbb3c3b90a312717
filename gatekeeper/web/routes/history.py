"""Landings and refusals, and the audit."""

from __future__ import annotations

import json
import subprocess

from starlette.responses import Response

from gatekeeper.core.detached import module_command
from gatekeeper.landing.receipts.showing import receipts_of
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.runs.activity import ticket_activity
from gatekeeper.store.gate import Gate
from gatekeeper.store.ledger import latest_entries
from gatekeeper.store.receipts import signing_trouble
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.tickets import get_ticket
from gatekeeper.web.routing import Routes, UserRequest

routes = Routes()
PAGE = 50
_LANDINGS = ("landing", "landed-upstream")
_KINDS = {"": (*_LANDINGS, "refusal"), "landings": _LANDINGS, "refusals": ("refusal",)}


@routes.get("/history", "read")
def history(visit: UserRequest) -> Response:
    gate, only = visit.gate, visit.text("only") if visit.text("only") in _KINDS else ""
    entries = latest_entries(gate, _KINDS[only], before=visit.number("before"), limit=PAGE + 1)
    numbers = {entry.ticket for entry in entries if entry.ticket}
    moves = {
        (each.detail.get("branch", ""), each.detail.get("new", ""))
        for each in entries
        if each.kind == "landing"
    }
    return visit.page(
        "history.html",
        only=only,
        entries=entries[:PAGE],
        receipts=receipts_of(gate, moves),
        signing_trouble=signing_trouble(gate),
        more=len(entries) > PAGE,
        tickets={number: get_ticket(gate, number) for number in numbers},
        authors={number: _authors(gate, number) for number in numbers},
        costs={number: activity.cost_usd for number, activity in ticket_activity(gate, numbers).items()},
    )


@routes.get("/history/audit", "read")
def audit(visit: UserRequest) -> Response:
    """It reads the whole ledger. In a process of its own, it neither slows the streams nor swells the server."""
    command = module_command("gatekeeper", "--gate", visit.site.repo, "audit", "--json")
    with visit.gate.lock("workbench-audit"):
        finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if not finished.stdout:
        cause = finished.stderr.decode(errors="replace").strip()[-500:] or f"status {finished.returncode}"
        raise GateError("unexpected", f"The audit ended without a result: {cause}", Command("audit"))
    result = json.loads(finished.stdout)
    if error := result.get("error"):
        raise Problem.from_json(error).error()
    return visit.fragment("audit.html", audit=result)


def _authors(gate: Gate, ticket: int) -> list[str]:
    return list(dict.fromkeys(revision.author for revision in list_revisions(gate, ticket)))
