"""People, their roles and their tokens."""

from __future__ import annotations

from starlette.responses import Response

from gatekeeper.policy.problem import GateError
from gatekeeper.store import tokens, users
from gatekeeper.web.address import sign_in_link
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
MOST_DAYS = 3650


@routes.get("/people", "admin")
def people(visit: UserRequest) -> Response:
    listed, held = users.list_users(visit.gate), tokens.list_tokens(visit.gate)
    return visit.page(
        "people.html",
        people=listed,
        tokens=held,
        roles=users.ALL_ROLES,
        current=visit.token.id,
        most_days=MOST_DAYS,
    )


@routes.post("/people", "admin")
def add(visit: UserRequest) -> Response:
    with visit.gate.transaction():
        users.add_user(visit.gate, visit.text("name"), visit.text("role"))
        return issue(visit)


@routes.post("/people/token", "admin")
def issue(visit: UserRequest) -> Response:
    days = visit.number("days")
    if days is not None and not 1 <= days <= MOST_DAYS:
        reason = f"A token can last from 1 to {MOST_DAYS:,} days."
        raise GateError("bad-request", reason, "Leave the days empty for one that never expires.")
    token, secret = tokens.issue_token(visit.gate, visit.text("name"), visit.text("label"), days)
    text = f"It is shown only now. {tokens.use_of(visit.gate, token)}"
    return done(title=f"A token for {token.user}", text=text, secret=secret, owner=token.user)


@routes.post("/people/link", "admin")
def link(visit: UserRequest) -> Response:
    user = users.get_user(visit.gate, visit.text("name"))
    made = sign_in_link(visit.gate, visit.site.url_for(visit.request.headers["host"]), user)
    text = "It works once, within 15 minutes."
    return done(title=f"A sign-in link for {user.name}", text=text, secret=made)


@routes.post("/people/role", "admin")
def change_role(visit: UserRequest) -> Response:
    user = users.set_role(visit.gate, _someone_else(visit), visit.text("role"))
    return _changed(f"{user.name} now has the {user.role} role.", user)


@routes.post("/people/remove", "admin")
def remove(visit: UserRequest) -> Response:
    user = users.remove_user(visit.gate, _someone_else(visit))
    return _changed(f"Removed {user.name}.", user)


@routes.post("/people/revoke", "admin")
def revoke(visit: UserRequest) -> Response:
    return done(f"Revoked token {tokens.revoke_token(visit.gate, visit.required_number('number')).id}.")


def _changed(news: str, user: users.ChangedUser) -> Response:
    return done(title=news, text=user.consequence.strip()) if user.affected else done(news)


def _someone_else(visit: UserRequest) -> str:
    name = users.get_user(visit.gate, visit.text("name")).name
    if name == visit.user.name:
        reason = "That would lock you out of this page."
        step = "Ask another admin, or use `gatekeeper user` on the gate's machine."
        raise GateError("own-account", reason, step)
    return name
