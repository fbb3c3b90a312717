"""The inbox on the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gatekeeper.cli import output
from gatekeeper.cli.findings_view import follow_up_line
from gatekeeper.core.formats import ago, dollars, shorten
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.reports.inbox import InboxEntry

LONGEST_MESSAGE = 300
_SECTIONS = {
    "needs_you": ("Needs you", "bold yellow"),
    "running": ("Running", "bold blue"),
    "waiting": ("Waiting", "bold"),
    "in_review": ("In review", "bold"),
    "ready": ("Ready to land", "bold green"),
    "not_started": ("Not started", "bold"),
    "landed": ("Recently landed", "bold magenta"),
}
_TONES = {"good": "green", "bad": "red", "warn": "yellow", "quiet": "dim"}
_ONE_LINE = ("waiting", "not_started", "landed")


def show_inbox(view: dict[str, Any]) -> None:
    if view["health"]:
        output.say(("The gate is not in working order.", "bold red"))
        for problem in view["health"]:
            output.say((f"  [{problem.code}] ", "red"), problem.message)
        output.next_step(view["health"][0].next_step)
    for warning in view["warnings"]:
        output.say((f"[{warning.code}] ", "bold red"), warning.message)
        output.next_step(warning.next_step)
    alarmed = view["health"] or view["warnings"]
    shown = [section for section in _SECTIONS if view[section]]
    width = max((len(entry.id) for section in shown for entry in view[section]), default=0)
    for position, section in enumerate(shown):
        if position or alarmed:
            output.say()
        output.say(_SECTIONS[section])
        for entry in view[section]:
            _show_entry(entry, width, brief=section in _ONE_LINE, act=section != "running")
        if section == "needs_you":
            _show_queue([entry for entry in view[section] if entry.reviewable])
    if view["proposed"]:
        output.say("\n" * bool(shown or alarmed), ("Proposed by agents", "bold"))
        for follow_up in view["proposed"]:
            output.say("  ", *follow_up_line(follow_up))
        output.say(("  To read, take or drop them: ", "dim"), (Command("ticket proposed"), "cyan"))
    if view["hidden"]:
        output.say(f"\n{count(view['hidden'], 'more open ticket')}: ", (Command("status --all"), "cyan"))
    if set(shown) <= {"landed"} and not alarmed:
        output.say("\n" * bool(shown or view["proposed"]), "No open tickets.")
        output.next_step(Command("ticket new", blank='"What to do"'))


def _show_entry(entry: InboxEntry, width: int, *, brief: bool, act: bool) -> None:
    message = shorten(entry.message, LONGEST_MESSAGE)
    cost = dollars(entry.cost_usd) if entry.cost_usd else ""
    about = " · ".join(filter(None, [message.rstrip(".") * brief, cost, ago(entry.active_at)]))
    digest, margin = entry.evidence, " " * (width + 4)
    mark = ("  ▲ riskiest" * bool(digest and digest.riskiest), "bold red")
    output.say((f"  {entry.id:<{width}}  ", "yellow"), entry.title, mark, (f"  {about}", "dim"))
    if brief:
        return
    step = (entry.next or "") if act else ""
    if not digest:
        output.say(margin, message)
    else:
        output.say(margin, message, "  ", (step, "cyan"))
        marks = [span for tone, words in digest.marks for span in ((" · ", "dim"), (words, _TONES[tone]))]
        output.say(margin, digest.extent, *marks)
    claims = act and not entry.quotes_agent
    if claims and entry.report:
        output.say(margin, ("agent: ", "dim"), (entry.report, "italic"))
    if claims and entry.answer:
        label = "agent, later: " if entry.report else "agent: "
        output.say(margin, (label, "dim"), (shorten(entry.answer, LONGEST_MESSAGE), "italic"))
    if step and not digest:
        output.say(margin, (step, "cyan"))


def _show_queue(queue: list[InboxEntry]) -> None:
    if len(queue) > 1 and not all(entry.shown for entry in queue):
        output.say((f"  To read the {len(queue)} in turn: ", "dim"), (Command("review --next"), "cyan"))
