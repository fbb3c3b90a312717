"""A ticket's conversations with its agents."""

from __future__ import annotations

from typing import Any

from starlette.responses import JSONResponse, Response

from gatekeeper.agents.base import Answer
from gatekeeper.jobs import run_control
from gatekeeper.policy.problem import GateError
from gatekeeper.review.choices import default_agent, own_choices
from gatekeeper.runs.start import list_agents, start_run
from gatekeeper.store.runs import Run, get_run, list_runs
from gatekeeper.store.sent_comments import prompt_like
from gatekeeper.store.sessions import Session, get_session, list_sessions
from gatekeeper.store.tickets import get_ticket
from gatekeeper.upkeep.settings import add_to_setting
from gatekeeper.web.bubbles import Conversation
from gatekeeper.web.failures import not_found
from gatekeeper.web.routes.attachments import uploads
from gatekeeper.web.routes.tickets import heading, keep_failure
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
NEW = "new"


@routes.get("/tickets/{ticket}", "read")
def conversation(visit: UserRequest) -> Response:
    gate = visit.gate
    sessions = list_sessions(gate, visit.ticket.id, archived=True)
    session = _shown_session(visit, sessions)
    transcript = Conversation(session.id if session else 0)
    if not visit.text("live"):
        transcript.catch_up(gate)
    runs, usual = list_runs(gate, session=session.id) if session else [], default_agent(gate, visit.ticket)
    return visit.page(
        "conversation.html",
        **heading(visit),
        asked=visit.text("session"),
        sessions=sessions,
        session=session,
        runs=runs,
        chosen=own_choices(gate, runs[-1]) if runs else {},
        usual_agent=usual,
        transcript=transcript.html(gate),
        cursor=transcript.cursor,
        agents=[agent for agent in list_agents(gate) if agent["name"] == usual or not agent["error"]],
    )


@routes.get("/choices", "push")
def choices(visit: UserRequest) -> Response:
    """With `ticket`, the defaults are those that its runs would get."""
    gate, agent = visit.gate, visit.text("agent")
    offer = dict(vars(visit.request.app.state.choices.of(gate, agent)))
    if visit.text("ticket") and agent == default_agent(
        gate, ticket := get_ticket(gate, visit.text("ticket"))
    ):
        offer |= {"default_model": ticket.model, "warning": ""} if ticket.model else {}
        offer |= {"default_effort": ticket.effort} if ticket.effort else {}
    return JSONResponse(offer)


@routes.get("/agents", "push")
def agents(visit: UserRequest) -> Response:
    return JSONResponse(
        {"agents": [agent["name"] for agent in list_agents(visit.gate) if not agent["error"]]}
    )


@routes.post("/tickets/{ticket}/prompt", "push")
def prompt(visit: UserRequest) -> Response:
    gate, ticket, named = visit.gate, visit.ticket, visit.text("session")
    session = get_session(gate, named) if named else None
    # The menu always shows an agent. Left as it was, it is no choice of this run's.
    is_usual = session is None and visit.text("agent") == default_agent(gate, ticket)
    try:
        with gate.transaction():
            run = start_run(
                gate,
                ticket,
                visit.text("prompt") if session or visit.text("prompt").strip() else None,
                agent=None if is_usual else visit.text("agent"),
                model=visit.text("model"),
                effort=visit.text("effort"),
                session=session,
                new_session=session is None,
                keep_warm=True,
                attachments=uploads(visit),
            )
    except GateError as error:
        if error.code != "empty-prompt":
            keep_failure(visit, ticket, error)
        raise
    return done(go="" if session and session.id == run.session else address_of(run))


@routes.post("/runs/{run}/retry", "push")
def retry(visit: UserRequest) -> Response:
    """Sends the same prompt again, in the same conversation."""
    gate, old = visit.gate, _run(visit)
    chosen = own_choices(gate, old)
    run = start_run(
        gate,
        get_ticket(gate, old.ticket),
        prompt_like(gate, old.id, old.prompt),
        agent=old.agent,
        model=chosen["model"],
        effort=chosen["effort"],
        session=get_session(gate, old.session),
        from_revision=None if old.started_at else old.from_revision,
        keep_warm=True,
    )
    return done(f"Sent again as {run.name}.", go="" if run.session == old.session else address_of(run))


@routes.post("/network/allow", "admin")
def allow_host(visit: UserRequest) -> Response:
    add_to_setting(visit.gate, "sandbox.allow", visit.text("host"))
    return done(f"{visit.text('host')} is allowed from the next run on.")


@routes.post("/runs/{run}/stop", "push")
def stop_run(visit: UserRequest) -> Response:
    run_control.stop_run(visit.gate, _run(visit))
    return done()


@routes.post("/runs/{run}/answer", "push")
def answer(visit: UserRequest) -> Response:
    choice = visit.text("choice")
    given = Answer(
        allow=choice in ("allow", "always"), always=choice == "always", texts=_texts(visit, choice)
    )
    run_control.answer_ask(visit.gate, _run(visit), given, visit.text("ask"))
    return done()


@routes.post("/sessions/{session}/stop", "push")
def stop_session(visit: UserRequest) -> Response:
    run_control.stop_session(visit.gate, _session(visit))
    return done()


@routes.post("/sessions/{session}/archive", "push")
def archive(visit: UserRequest) -> Response:
    session = _session(visit)
    run_control.archive_session(visit.gate, session)
    return done(f"Archived {session.name}.", go=f"/tickets/T-{session.ticket}")


@routes.post("/sessions/{session}/delete", "admin")
def delete(visit: UserRequest) -> Response:
    session = _session(visit)
    run_control.delete_session(visit.gate, session)
    return done(f"Deleted {session.name}.", go=f"/tickets/T-{session.ticket}")


def address_of(run: Run) -> str:
    return f"/tickets/T-{run.ticket}?session=S-{run.session}"


def _shown_session(visit: UserRequest, sessions: list[Session]) -> Session | None:
    """Named as S-1 or by one of its runs. By default, the one that the next prompt would go to."""
    asked = visit.text("session")
    if asked == NEW:
        return None
    if not asked:
        return next((one for one in sessions if (one.role, one.state) == ("work", "open")), None)
    session = get_session(visit.gate, asked)
    if session.ticket != visit.ticket.id:
        raise not_found("conversation on this ticket")
    return session


def _texts(visit: UserRequest, choice: str) -> tuple[str, ...]:
    """One reply to each question, or why it is refused."""
    if choice == "deny":
        return tuple(filter(None, [visit.text("reason").strip()]))
    asks = [ask for ask in _run(visit).asks if ask["id"] == visit.text("ask")]
    return tuple(_reply(visit, *numbered) for ask in asks for numbered in enumerate(ask["questions"]))


def _reply(visit: UserRequest, number: int, question: dict[str, Any]) -> str:
    """What was typed is added to several choices, and wins over a single one."""
    ticked, typed = visit.fields.getlist(f"picked-{number}"), visit.text(f"typed-{number}").strip()
    picked = [option for index, option in enumerate(question["options"]) if str(index) in ticked]
    if typed and not question.get("multiple"):
        return typed
    return ", ".join(filter(None, [*picked, typed]))


def _run(visit: UserRequest) -> Run:
    return get_run(visit.gate, visit.request.path_params["run"])


def _session(visit: UserRequest) -> Session:
    return get_session(visit.gate, visit.request.path_params["session"])
