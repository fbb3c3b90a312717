from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, message_option, open_gate
from gatekeeper.policy.names import approved_by, count, some, ticket_name
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.landing.audit import Audit
    from gatekeeper.store.gate import Gate


@click.command()
@click.option(
    "--acknowledge", "finding", metavar="ID", help="Take responsibility for a finding, on the record."
)
@message_option("The reason for --acknowledge.")
@click.option("--ledger", is_flag=True, help="Print the ledger's entries instead.")
@json_option
@click.pass_context
def command(context: click.Context, finding: str | None, message: str, ledger: bool, as_json: bool) -> None:
    """Account for every commit on each protected branch. Exits with 1 if anything is unexplained.

    \b
    Examples:
      gatekeeper audit
      gatekeeper audit --acknowledge 3f9c2b1a07de -m "Restored by hand after the disk failed."
    """
    from gatekeeper.landing.audit import acknowledge, run_audit

    if message and finding is None:
        raise click.UsageError("-m goes with --acknowledge.")
    if ledger and finding is not None:
        raise click.UsageError("--ledger and --acknowledge do not go together.")
    gate = open_gate()
    if ledger:
        return _show_ledger(gate, as_json)
    if finding is not None:
        acknowledged = acknowledge(gate, finding, message)
        if not as_json:
            output.done(f"Acknowledged: {acknowledged.message}")
    audit = run_audit(gate)
    output.print_json(audit.as_json()) if as_json else _show(audit)
    if audit.findings and not finding:
        gate.log.warning("audit-findings", findings=[one.message for one in audit.findings])
        context.exit(1)


def _show(audit: Audit) -> None:
    for branch in audit.branches:
        facts = f"{count(branch['commits'], 'commit')} since the seed, {count(branch['landings'], 'landing')}"
        owned_up = f", {count(branch['acknowledged'], 'acknowledged move')}" if branch["acknowledged"] else ""
        output.say((branch["branch"], "bold"), f": {facts}{owned_up}" if branch["tip"] else ": not created")
        by_rule: dict[str, list[str]] = {}
        for landing in reversed(branch["by_rule"]):
            by_rule.setdefault(approved_by((), landing["rules"]), []).append(landing["ticket"])
        for rules, tickets in by_rule.items():
            output.say(f"  approved by {rules}: {some(tickets, 10)}")
    entries = "1 entry" if audit.entries == 1 else f"{audit.entries:,} entries"
    output.say(("ledger", "bold"), f": {entries}, newest hash {audit.head[:16]}")
    for finding in audit.findings:
        output.say()
        output.say((f"✗ [{finding.code}] ", "bold red"), finding.message)
        for commit in finding.commits:
            output.say((f"    {commit[:12]}", "yellow"), commit[40:])
        step = Command("audit --acknowledge", finding.id, blank='-m "why"')
        output.say(("  if this was meant: ", "dim"), step)
    if not audit.findings:
        output.done("The audit is clean: every commit is accounted for.")


def _show_ledger(gate: Gate, as_json: bool) -> None:
    import dataclasses
    import json

    from gatekeeper.store.ledger import latest_entries

    entries = latest_entries(gate, limit=-1)[::-1]
    if as_json:
        return output.print_json(
            [
                {**dataclasses.asdict(entry), "ticket": entry.ticket and ticket_name(entry.ticket)}
                for entry in entries
            ]
        )
    output.page(
        [
            (f"{entry.id} {entry.at} ", "dim"),
            (entry.kind, "bold"),
            f" {ticket_name(entry.ticket)}" if entry.ticket else "",
            f" by {entry.actor} ",
            (json.dumps(entry.detail, ensure_ascii=False), "dim"),
        ]
        for entry in entries
    )
