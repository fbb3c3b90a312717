"""People, their roles and their tokens."""

from __future__ import annotations

from starlette.responses import Response

from gatekeeper.core.errors import GateError
from gatekeeper.store import tokens, users
from gatekeeper.web.routing import Routes, Visit, done

routes = Routes()


@routes.get("/people", "admin")
def people(visit: Visit) -> Response:
    held = [token for token in tokens.list_tokens(visit.gate) if token.kind != tokens.LINK]
    listed = users.list_users(visit.gate)
    return visit.page("people.html", people=listed, tokens=held, roles=users.ROLES, current=visit.token.id)


@routes.post("/people", "admin")
def add(visit: Visit) -> Response:
    with visit.gate.transaction():
        users.add_user(visit.gate, visit.text("name"), visit.text("role"))
        return issue(visit)


@routes.post("/people/token", "admin")
def issue(visit: Visit) -> Response:
    token, secret = tokens.issue_token(visit.gate, visit.text("name"))
    return done(secret=secret, owner=token.user)


@routes.post("/people/role", "admin")
def change_role(visit: Visit) -> Response:
    user = users.set_role(visit.gate, _someone_else(visit), visit.text("role"))
    return done(f"{user.name} now has the {user.role} role.")


@routes.post("/people/remove", "admin")
def remove(visit: Visit) -> Response:
    return done(f"Removed {users.remove_user(visit.gate, _someone_else(visit)).name}.")


@routes.post("/people/revoke", "admin")
def revoke(visit: Visit) -> Response:
    return done(f"Revoked token {tokens.revoke_token(visit.gate, visit.required_number('number')).id}.")


def _someone_else(visit: Visit) -> str:
    name = users.get_user(visit.gate, visit.text("name")).name
    if name == visit.user.name:
        reason = "That would lock you out of this page."
        raise GateError(
            "own-account", reason, "Ask another admin, or use `gatekeeper user` on the gate's machine."
        )
    return name
