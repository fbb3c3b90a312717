"""Planning: a goal, the agent's proposal as a list to edit, and the one button that opens it."""

from __future__ import annotations

from starlette.responses import Response

from gatekeeper.policy.names import count
from gatekeeper.policy.problem import GateError
from gatekeeper.store.runs import list_runs
from gatekeeper.store.tickets import PLANS
from gatekeeper.upkeep.importing import import_tickets
from gatekeeper.upkeep.plans import MOST_PLANNED, PlanView, get_plan, start_plan
from gatekeeper.upkeep.ticket_files import Draft, TicketFile
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
_LISTED = 10


@routes.get("/plan", "read")
def page(visit: UserRequest) -> Response:
    gate, named = visit.gate, visit.text("run")
    run = get_plan(gate, named) if named else None
    plan = PlanView(gate, run) if run else None
    # By number, so that a dependency outlasts an edit of the title.
    numbers = {ticket["title"]: str(place) for place, ticket in enumerate(plan.tickets if plan else [], 1)}
    return visit.page(
        "plan.html",
        plan=plan,
        asked=run and {"agent": run.agent, "model": run.asked_model, "effort": run.asked_effort},
        waits=[
            ", ".join(numbers.get(name, name) for name in one["after"])
            for one in (plan.tickets if plan else [])
        ],
        earlier=[one for one in reversed(list_runs(gate, ticket=PLANS)) if one.prompt],
        listed=_LISTED,
        branch=gate.config.protected[0],
    )


@routes.post("/plan", "push")
def start(visit: UserRequest) -> Response:
    choices = {key: visit.text(key) for key in ("agent", "model", "effort")}
    return done(go=f"/plan?run={start_plan(visit.gate, visit.text('goal'), **choices).name}")


@routes.post("/plan/open", "push")
def open_tickets(visit: UserRequest) -> Response:
    kept = [str(place) for place in range(1, MOST_PLANNED + 1) if visit.text(f"keep-{place}")]
    titles = {place: visit.text(f"title-{place}") for place in kept}
    if not kept:
        raise GateError("bad-import", "No ticket is ticked.", "Tick those that should be opened.")
    file = TicketFile("The plan")
    for at, place in enumerate(kept):
        after = visit.text(f"after-{place}").replace(",", " ").split()
        for other in (name for name in after if name.isdigit() and name not in kept[:at]):
            reason = f"Number {place} waits for number {other}, which is not a ticked one above it."
            raise GateError("bad-after", reason, "Tick that one, or take it out of “Waits for”.")
        waits, paths = (
            tuple(titles.get(name, name) for name in after),
            visit.text(f"paths-{place}").splitlines(),
        )
        file.drafts.append(
            Draft(f"number {place}", titles[place], visit.text(f"body-{place}"), waits, tuple(paths))
        )
    imported = import_tickets(visit.gate, file)
    already = f" {len(imported.existing)} already existed." if imported.existing else ""
    return done(f"Opened {count(len(imported.opened), 'ticket')}.{already}", go="/")
