from __future__ import annotations

import os
import posixpath
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import approved_by
from gatekeeper.policy.problem import Advice, Command

if TYPE_CHECKING:
    from gatekeeper.landing.receipts.showing import ReceiptView

_ORIGINS = {
    "seed": "It was there when the gate was installed, so no ticket covers it.",
    "import": "It was imported from upstream.",
    "unrecorded": Advice(
        "No landing accounts for it: it did not come through the hooks. See:", Command("audit")
    ),
    "not-landed": "The gate's branch does not have this line: it has not landed, or has been changed since.",
}
_LONGEST_PROMPT = 12  # lines


@click.command()
@click.argument("place", metavar="FILE:LINE")
@click.option("--branch", metavar="NAME", help="The protected branch. Default: the first.")
@json_option
def command(place: str, branch: str | None, as_json: bool) -> None:
    """Show the ticket, prompt, model, checks, approver and receipt behind a line.

    In a checkout or a clone, FILE is found from this folder, and LINE is counted in the file as you have it.

    \b
    Example:
      gatekeeper why src/auth.py:42
    """
    from gatekeeper.reports.why import explain_line

    if not (parts := re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?:?", place, re.DOTALL)):
        raise click.BadParameter("Give a file and a line, like src/auth.py:42.", param_hint="FILE:LINE")
    gate = open_gate()
    path, local = _locate(gate.layout.repo, parts[1])
    view = explain_line(gate, path, int(parts[2]), branch=branch, local=None if branch else local)
    if as_json:
        return output.print_json(view)
    output.say((f"{view['path']}:{view['line']}", "bold"), "  ", view["text"].strip()[:200])
    if view["origin"] in _ORIGINS:
        output.say(_ORIGINS[view["origin"]])
    output.table([[(label, "dim"), text] for label, text in _facts(view)], indent=2)


def _locate(repo: str, name: str) -> tuple[str, bytes | None]:
    """The path from the project's top, and the file's content here, if this is a copy of the project."""
    file = Path(os.path.realpath(os.path.dirname(name) or "."), os.path.basename(name))
    if file.is_file() and (top := _project_top(repo)) and file.is_relative_to(top):
        return file.relative_to(top).as_posix(), None if file.is_symlink() else file.read_bytes()
    return posixpath.normpath(name.replace(os.sep, "/")), None


def _project_top(repo: str) -> Path | None:
    from gatekeeper.cli.locate import checkout_git, gate_of_clone, remote_for

    if remote_for(repo):
        return Path(checkout_git("rev-parse", "--show-toplevel"))
    # Git is never run in an agent's clone.
    return next(filter(gate_of_clone, (Path.cwd(), *Path.cwd().parents)), None)


def _facts(view: dict[str, Any]) -> list[tuple[str, str]]:
    facts, ticket, landing, commit = [], view["ticket"], view["landing"], view["commit"]
    if ticket:
        facts.append(("Ticket", f"{ticket['id']} {ticket['title']}"))
        if view["run"]:
            lines = view["prompt"].split("\n")
            shown = lines[:_LONGEST_PROMPT] + ["..."] * (len(lines) > _LONGEST_PROMPT)
            facts += [("" if number else "Prompt", line) for number, line in enumerate(shown)]
            facts.append(
                ("Model", f"{view['model'] or 'not reported'} (agent {view['agent']}, run {view['run']})")
            )
        elif view["submitted_by"]:
            facts.append(("Written", f"outside any run, and submitted by {view['submitted_by']}"))
        facts.append(("Checks", ", ".join(map(_check, view["checks"])) or "none"))
        facts.append(("Approved by", approved_by(view["approvers"], view["rules"]) or "nobody in this gate"))
        facts.append(("Landed", f"{landing['at'][:10]} as {landing['commit'][:12]} ({landing['how']})"))
    if commit and view["origin"] != "ticket":
        facts.append(("Commit", one_line(f"{commit['commit'][:12]} {commit['subject']}")))
        facts.append(("Author", one_line(f"{commit['author']}, {commit['at'][:10]}")))
    if receipt := view["receipt"]:
        facts.append(("Receipt", _receipt(receipt)))
    return facts


def _receipt(receipt: ReceiptView) -> str:
    if not (receipt.statement and receipt.key):
        return "not signed yet"
    facts = receipt.statement["predicate"]
    names = [
        f"{one['name']}'s name was {'' if one['authenticated'] else 'not '}authenticated"
        for one in facts.get("approvals", [])
    ]
    return "; ".join([f"{receipt.kind}, signed with the key {receipt.key[:16]}", *names])


def _check(check: dict[str, Any]) -> str:
    waiver = check["waiver"]
    waived = f" (waived by {waiver['actor']}: {one_line(waiver['reason'])})" if waiver else ""
    return f"{check['name']} {check['status']}{' (flaky)' * ('flaky' in check)}{waived}"
