"""How long work tells whoever is waiting: the terminal, a run's followers or a ticket's page."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

Kind = Literal["doing", "say", "warn"]


class Progress:
    def __init__(self, tell: Callable[[Kind, str], None]) -> None:
        self.doing = partial(tell, "doing")  # matters only until the next message
        self.say = partial(tell, "say")  # a result, which stays
        self.warn = partial(tell, "warn")  # something that a person should read

    @staticmethod
    def into(notes: list[str]) -> Progress:
        """Keeps all that is meant to stay."""
        return Progress(lambda kind, message: None if kind == "doing" else notes.append(message))


SILENT = Progress(lambda kind, message: None)
