"""What is wrong and what to do about it: one value for refusals, errors, warnings and the inbox."""

from __future__ import annotations

from gatekeeper.policy.names import shell_word, ticket_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Self

    Part = str | Sequence[str]  # words for a person, or a command's words as a shell reads them


class Advice(str):
    """Text that knows the commands in it. As a plain string it is what --json, hooks and the log show.

    The terminal adds --gate to its commands, and the browser names buttons for them. Words that name an option
    need other words for the `browser`.
    """

    parts: list[Part]
    in_browser: list[Part]

    def __new__(cls, *given: Part, browser: str = "") -> Self:
        parts = [each for one in given for each in getattr(one, "parts", [one]) if each]
        shown = [browser] if browser else given
        self = super().__new__(cls, _spell(parts))
        self.parts = parts
        self.in_browser = [each for one in shown for each in getattr(one, "in_browser", [one]) if each]
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def aimed_at(self, gate: str) -> Advice:
        """Every gatekeeper command names this gate, so that none acts on another."""
        return Advice(*(_aimed(part, gate) for part in self.parts))


class Command(Advice):
    """A gatekeeper command. Values are quoted; `blank` is shown as it is, for the person to fill in."""

    def __new__(cls, name: str, *values: object, gate: str = "", blank: str = "") -> Self:
        words = ["gatekeeper", *name.split(), *(shell_word(str(value)) for value in values), *blank.split()]
        return super().__new__(cls, _aimed(words, gate) if gate else words)


class Shell(Advice):
    """Another program's command, already quoted."""

    def __new__(cls, line: str) -> Self:
        return super().__new__(cls, [line])


class Problem:
    """A stable code, the cause, and a next step that is safe to obey literally."""

    def __init__(self, code: str, message: str, next_step: str = "", ticket: int | None = None) -> None:
        self.code, self.message, self.next_step, self.ticket = code, message, next_step, ticket

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and self.as_json() == other.as_json()

    def __hash__(self) -> int:
        return hash((self.code, self.message))

    def but(self, **changes: Any) -> Problem:
        same = {name: getattr(self, name) for name in ("code", "message", "next_step", "ticket")}
        return Problem(**{**same, **changes})

    def error(self, **changes: Any) -> GateError:
        return GateError(**vars(self.but(**changes, ticket=None)))

    def as_json(self) -> dict[str, str]:
        about = {} if self.ticket is None else {"ticket": ticket_name(self.ticket)}
        return {"code": self.code, **about, "message": self.message, "next": self.next_step}

    @staticmethod
    def from_json(data: dict[str, str]) -> Problem:
        return Problem(data["code"], data["message"], read_step(data["next"]))


class GateError(Problem, Exception):
    """A problem that is raised: the one error type that reaches users."""

    def __str__(self) -> str:
        return self.message


def reword(text: str, *changes: Callable[[str], str]) -> str:
    """The text after each change, such as a redaction. Advice keeps its commands."""
    changed = text
    for change in changes:
        changed = change(changed)
    return text if changed == text else read_step(changed) if isinstance(text, Advice) else changed


def pack(fields: dict[str, Any]) -> dict[str, Any]:
    """For storing as JSON. Each text stays where format 1 has it, and the parts of advice go beside it."""
    advice = {key: [one.parts, one.in_browser] for key, one in fields.items() if isinstance(one, Advice)}
    return {**fields, "advice": advice} if advice else fields


def unpack(fields: dict[str, Any]) -> dict[str, Any]:
    for key, (parts, in_browser) in fields.pop("advice", {}).items():
        fields[key] = Advice(*parts)
        fields[key].in_browser = in_browser
    return fields


def read_step(text: str) -> str:
    """A next step that came as bare text: stored by format 1, or relayed by git from a hook."""
    lead, found, line = f": {text}".partition(": gatekeeper ")
    if isinstance(text, Advice) or not found:
        return text
    commands = (["gatekeeper", *each.split(" ")] for each in line.split(" && gatekeeper "))
    return Advice(f"{lead}:"[2:], *commands)


def _aimed(part: Part, gate: str) -> Part:
    if isinstance(part, str) or part[0] != "gatekeeper" or part[1] in ("--gate", "install"):
        return part
    return [part[0], "--gate", shell_word(gate), *part[1:]]


def _spell(parts: list[Part]) -> str:
    words: list[str] = []
    for before, part in zip(["", *parts], parts, strict=False):
        words += [part] if isinstance(part, str) else part if isinstance(before, str) else ["&&", *part]
    return " ".join(words)
