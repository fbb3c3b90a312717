"""Who is asking, and whether they may.

There are no cookies. Browsers send a cookie to every port of a host, so a development server that an agent
starts on loopback would be handed it. A browser keeps its key in local storage, which belongs to one port,
and sends it in a header, which no other site can make it do.
"""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.tokens import LINK, Token, find_token, note_use
from gatekeeper.store.users import WORKER, User, get_user

NOBODY = "anonymous"


def bearer_secret(header: str) -> str:
    scheme, _, value = header.partition(" ")
    return value if scheme.lower() == "bearer" else ""


def git_secret(header: str) -> str:
    """Only git's routes take Basic authentication, since a browser repeats it unasked. The name is ignored."""
    scheme, _, value = header.partition(" ")
    if scheme.lower() != "basic":
        return bearer_secret(header)
    try:
        name, _, password = base64.b64decode(value).decode(errors="replace").partition(":")
    except ValueError:
        return ""
    return password or name


@contextmanager
def admitted(repo: str, secret: str, role: str) -> Iterator[tuple[Gate, User, Token]]:
    """The gate, opened as the owner of the secret."""
    if not secret:
        raise GateError("sign-in", "This needs a token.", "Ask the gate's admin for one.")
    with Gate(repo, NOBODY) as gate:
        token = find_token(gate, secret)
        if token is None or token.kind == LINK:
            raise unknown_token()
        user = get_user(gate, token.user)
        gate.actor, gate.authenticated = user.name, True
        require_role(user, role)
        note_use(gate, token)
        yield gate, user, token


def require_role(user: User, role: str) -> None:
    if not user.may(role):
        reason = f"This needs the {role} role, and {user.name} has the {user.role} role."
        if WORKER in (role, user.role):
            step = Advice("People and workers need tokens of their own:", Command("user add --help"))
            raise GateError("forbidden", reason, step)
        grant = Advice("Ask an admin to run:", Command("user role", user.name, role))
        raise GateError("forbidden", reason, Advice(grant, browser="Ask an admin for it."))


def unknown_token() -> GateError:
    reason = "That token or link is not valid. It may have been used, revoked or left to expire."
    step = Advice("Ask the gate's admin for a new one, or run:", Command("user link"))
    return GateError("bad-token", reason, step)
