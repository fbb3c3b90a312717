"""One thing that doctor examines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from gatekeeper.policy.problem import GateError, Problem


@dataclass
class Topic:
    name: str
    summary: str = ""  # what holds if nothing was found
    problems: list[Problem] = field(default_factory=list)  # the gate cannot be relied on
    warnings: list[Problem] = field(default_factory=list)  # the gate holds, but work may be hindered

    @property
    def status(self) -> str:
        return "problem" if self.problems else "warning" if self.warnings else "ok"

    def as_json(self) -> dict[str, str]:
        found = " ".join(finding.message for finding in self.problems + self.warnings)
        return {"name": self.name, "status": self.status, "summary": found or self.summary}


def examine(name: str, look: Callable[[Topic], None]) -> Topic:
    """One broken part must not hide the others."""
    topic = Topic(name)
    try:
        look(topic)
    except GateError as error:
        topic.problems.append(error)
    return topic
