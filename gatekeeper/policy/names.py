"""How tickets, sessions, runs, refs and flags are spelled."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

ZERO = "0" * 40
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
HEADS = "refs/heads/"
TAGS = "refs/tags/"
FOR = "refs/for/"
RECEIPTS = "refs/notes/gatekeeper"
AGENT_PREFIX = "agent:"
FLAGS = (
    "secret",
    "tests-weakened",
    "undoes-landed",
    "sensitive-path",
    "out-of-scope",
    "large-file",
    "filtered-file",
    "conflict-markers",
    "run-failed",
)
SIGNALS = (
    "tests-changed",
    "old-tests-fail",
    "tests-prove-nothing",
    "no-tests",
    "lint-silenced",
    "stub",
    "error-swallowed",
    "test-aware",
    "new-dependency",
    "not-shown",
    "ignored-work",
    "name-clash",
    "large-change",
    "unfinished",
)
# These are added to a revision by whoever learns of them. The others are looked for, as flags are.
ADDED_SIGNALS = ("old-tests-fail", "tests-prove-nothing", "ignored-work")
LOOKED_FOR = (*FLAGS, *(code for code in SIGNALS if code not in ADDED_SIGNALS))


def ticket_name(number: int) -> str:
    return f"T-{number}"


def revision_ref(ticket: int, number: int) -> str:
    return f"refs/gatekeeper/tickets/T-{ticket}/{number}"


def saved_prefix(ticket: int) -> str:
    """Where a ticket's work that is in no revision is kept."""
    return f"refs/gatekeeper/saved/T-{ticket}/"


def parse_id(text: str, letter: str, *, bare: bool = True) -> int | None:
    """Read `T-1` or `t-1`, and with `bare` also `1`. None if the text is anything else."""
    digits = text.strip()
    if digits[:2].upper() == f"{letter}-":
        digits = digits[2:]
    elif not bare:
        return None
    # The length bound keeps the number inside SQLite's integers.
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) <= 15 else None


def is_agent(actor: str) -> bool:
    return actor.lower().startswith(AGENT_PREFIX)


def shell_word(text: str) -> str:
    """Quote one word of a suggested command. Stands in for shlex, which is too slow for hooks to import."""
    if text and all(char.isalnum() or char in "@%+=:,./-_" for char in text):
        return text
    return "'" + text.replace("'", "'\"'\"'") + "'"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def approved_by(people: Iterable[str], rules: Iterable[str]) -> str:
    """Who and what approved, as in "Approved by ...". Empty if nothing did."""
    return ", ".join([*people, *(f"rule {rule}" for rule in rules)])


def some(names: list[str], shown: int = 5) -> str:
    """A list short enough for a sentence."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest
