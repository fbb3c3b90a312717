from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.core.formats import ago
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.store.tokens import Token

_role = click.Choice(["read", "push", "review", "admin", "worker"])
_label = click.option("--label", default="", metavar="TEXT", help="What the token is for, like 'laptop'.")
_days = click.option("--days", type=click.IntRange(1, 3650), help="Let the token expire. Default: never.")


@click.group()
def command() -> None:
    """Manage who may use the workbench and push over HTTP.

    Each role includes those before it: read, push, review, admin. The worker role is for
    machines that run `gatekeeper worker`, and can do nothing else.

    \b
    Examples:
      gatekeeper user add reviewer --role review
      gatekeeper user token reviewer --label laptop --days 90
      gatekeeper user revoke 3
      gatekeeper user link
    """


@command.command()
@click.argument("name")
@click.option("--role", type=_role, default="push", show_default=True, help="What they may do.")
@_label
@_days
@json_option
def add(name: str, role: str, label: str, days: int | None, as_json: bool) -> None:
    """Add a person, and print their first token."""
    from gatekeeper.store.tokens import issue_token
    from gatekeeper.store.users import add_user

    gate = open_gate()
    with gate.transaction():
        user = add_user(gate, name, role)
        issued = issue_token(gate, user.name, label, days)
    _show_token(*issued, f"Added {user.name} with the {role} role.", as_json)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List people, with their tokens and signed-in browsers."""
    from gatekeeper.store.tokens import list_tokens
    from gatekeeper.store.users import list_users

    users, tokens = list_users(open_gate()), list_tokens(open_gate())
    held = {user: [token for token in tokens if token.user == user.name] for user in users}
    if as_json:
        return output.print_json(
            [{**vars(user), "tokens": [vars(token) for token in own]} for user, own in held.items()]
        )
    if not users:
        output.say("No users yet.")
        return output.next_step(Command("user add NAME --role review"))
    rows: list[list[output.Span]] = [
        [(user.name, "bold"), user.role, *cells]
        for user, own in held.items()
        for cells in [_cells(token) for token in own] or [[""] * 5]
    ]
    output.table(rows, ["USER", "ROLE", "TOKEN", "KIND", "USED", "EXPIRES", "LABEL"])


@command.command()
@click.argument("name")
@click.argument("role", type=_role)
@json_option
def role(name: str, role: str, as_json: bool) -> None:
    """Change what a person may do. It holds from their next request."""
    from gatekeeper.store.users import set_role

    user = set_role(open_gate(), name, role)
    _report(vars(user), f"{user.name} now has the {role} role.{user.consequence}", as_json)


@command.command()
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Remove a person and all their tokens. Their approvals stop counting for what has not landed."""
    from gatekeeper.store.users import remove_user

    user = remove_user(open_gate(), name)
    _report(vars(user), f"Removed {user.name} and their tokens.{user.consequence}", as_json)


@command.command()
@click.argument("name")
@_label
@_days
@json_option
def token(name: str, label: str, days: int | None, as_json: bool) -> None:
    """Print a new token for a person."""
    from gatekeeper.store.tokens import issue_token

    issued, secret = issue_token(open_gate(), name, label, days)
    _show_token(issued, secret, f"Made token {issued.id} for {issued.user}.", as_json)


@command.command()
@click.argument("number", type=click.IntRange(1, 10**15))
@json_option
def revoke(number: int, as_json: bool) -> None:
    """Revoke a token by its number in `user list`, and sign out the browsers that used it."""
    from gatekeeper.store.tokens import revoke_token

    revoked = revoke_token(open_gate(), number)
    _report(vars(revoked), f"Revoked token {number} of {revoked.user}.", as_json)


@command.command()
@click.argument("name", required=False)
@json_option
def link(name: str | None, as_json: bool) -> None:
    """Print a sign-in link for yourself or NAME. It works once, within 15 minutes."""
    from gatekeeper.store.users import get_user, local_user
    from gatekeeper.web.address import served_url, sign_in_link

    gate = open_gate()
    url = served_url(gate)
    user = get_user(gate, name) if name else local_user(gate)
    made = sign_in_link(gate, url, user)
    output.print_json({"user": user.name, "link": made}) if as_json else output.say(made)


def _cells(token: Token) -> list[str]:
    used = ago(token.used_at) if token.used_at else "never"
    return [str(token.id), token.kind, used, (token.expires_at or "never")[:10], token.label]


def _show_token(token: Token, secret: str, headline: str, as_json: bool) -> None:
    from gatekeeper.store.tokens import use_of

    if as_json:
        return output.print_json({**dataclasses.asdict(token), "token": secret})
    output.done(headline)
    output.say("\n  ", (secret, "bold"), "\n")
    output.say(f"This token is shown only now. {use_of(open_gate(), token)}")


def _report(facts: object, sentence: str, as_json: bool) -> None:
    output.print_json(facts) if as_json else output.done(sentence)
