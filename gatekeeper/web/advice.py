"""Advice as the browser gives it: it names the button for a command, and never an option."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from markupsafe import Markup

from gatekeeper.core.text import printable
from gatekeeper.policy.names import parse_id
from gatekeeper.policy.problem import Advice

# The first that fits counts. An option here must be among the command's.
BUTTONS = {
    "review --fix": "Press “Send to the agent” in {}'s Review tab.",
    "review --waive": "Press “Waive” under the check, in {}'s Review tab.",
    "review": "Open {}'s Review tab.",
    "diff": "Open {}'s Review tab.",
    "merge --when-ready": "Press “Merge when ready” in {}'s Review tab.",
    "merge": "Press “Merge” in {}'s Review tab.",
    "check": "Press “Run” under the check, in {}'s Review tab.",
    "submit": "Press “Submit the clone's work” in {}'s menu.",
    "ticket update": "Press “Update” in {}'s menu.",
    "ticket close": "Press “Close ticket” in {}'s menu.",
    "ticket reopen": "Press “Reopen” on {}'s page.",
    "ticket edit": "Press “Edit” on {}'s page.",
    "ticket show": "Open {}'s page.",
    "ticket proposed": "Open the Board.",
    "ticket list": "Open the Board.",
    "status": "Open the Board.",
    "run-agent --new-session": "Press “New” beside {}'s conversations.",
    "run-agent": "Write to the agent in {}'s Conversation tab.",
    "session": "Open {}'s Conversation tab.",
    "queue resume": "Press “Resume” on the Queue page.",
    "queue retry": "Press “Retry” on the Queue page.",
    "queue pause": "Press “Pause” on the Queue page.",
    "queue withdraw": "Press “Withdraw” on the Queue page.",
    "queue": "Open the Queue page.",
    "config set runner.budget": "Press “Set budget” on the Queue page, or ask an admin to.",
    "plan": "Press “Plan” on the Board.",
    "user list": "Open People.",
}


def as_text(text: str) -> str:
    if not isinstance(text, Advice):
        return text
    return " ".join(f"`{words}`" if is_code else words for words, is_code in _pieces(text))


def as_html(advice: Advice) -> Markup:
    shapes = {True: Markup("<code>{}</code>"), False: Markup("{}")}
    return Markup(" ").join(shapes[is_code].format(printable(words)) for words, is_code in _pieces(advice))


def _pieces(advice: Advice) -> Iterator[tuple[str, bool]]:
    """Each with whether it is to be typed."""
    for before, part in zip([None, *advice.in_browser], advice.in_browser, strict=False):
        if isinstance(part, str):
            yield part, False
            continue
        words = list(part[3:] if list(part[1:2]) == ["--gate"] else part[1:])
        if button := next((text for name, text in BUTTONS.items() if _fits(name, words)), None):
            tickets = (word for word in words if parse_id(word, "T", bare=False))
            yield button.format(next(tickets, "the ticket")), False
            continue
        if not isinstance(before, str):
            yield "then" if before else "On the gate's machine, run", False
        # Without its options, one of our commands says in the terminal which of them it needs.
        yield " ".join([part[0], *takewhile(lambda word: not word.startswith("--"), words)]), True


def _fits(name: str, words: list[str]) -> bool:
    wanted = enumerate(name.split())
    return all(word in (words if word.startswith("--") else words[at : at + 1]) for at, word in wanted)
