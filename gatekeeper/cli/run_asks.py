"""Answering an agent's requests and questions at the terminal, without ever blocking the live view."""

from __future__ import annotations

import os
import select
import sys
import time
from collections.abc import Collection, Sequence
from typing import Any

from gatekeeper.agents.base import Answer
from gatekeeper.cli.run_lines import answer_lines, ask_lines
from gatekeeper.cli.run_screen import Screen
from gatekeeper.core.formats import shorten
from gatekeeper.jobs.following import POLL_SECONDS
from gatekeeper.jobs.run_control import answer_ask, open_asks
from gatekeeper.policy.problem import GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, list_runs
from gatekeeper.store.sessions import session_name


class Asker:
    def __init__(self, gate: Gate, screen: Screen, root: int) -> None:
        self._gate = gate
        self._screen = screen
        self._root = root
        self._current = ""
        self._texts: list[str] = []
        self.listening = False

    def attend(self, shown: Collection[tuple[int, str]]) -> None:
        """Call this often, with the asks that the user has seen. Another may answer first, or time run out."""
        asking = [run for run in list_runs(self._gate, root=self._root) if run.asks] if shown else []
        asks = ((run, ask) for run in asking if run.role == "work" for ask in open_asks(self._gate, run))
        run, ask = next(((run, ask) for run, ask in asks if (run.id, ask["id"]) in shown), (None, None))
        if run is None or ask is None or self._gate.config.runner.permissions != "ask":
            self._current = ""
        elif ask["id"] != self._current:
            self._begin(run, ask)
        elif self.listening and not self._screen.prompting:
            self._prompt(ask)  # again: other output has come between
        elif self.listening and select.select([sys.stdin], [], [], 0)[0]:
            self._hear(run, ask, os.read(sys.stdin.fileno(), 65536).decode(errors="replace"))

    def _begin(self, run: Run, ask: dict[str, Any]) -> None:
        self._current, self._texts, self.listening = ask["id"], [], _take_keyboard()
        if self.listening:
            self._prompt(ask)
        else:
            self._point_to_command(run, ask)

    def _point_to_command(self, run: Run, ask: dict[str, Any]) -> None:
        self._screen.lines(answer_lines(session_name(run.session), ask))

    def _prompt(self, ask: dict[str, Any]) -> None:
        if ask["kind"] == "permission":
            self._screen.prompt(
                f"  Allow {shorten(ask['title'], 40)}? [y]es, [a]lways, [n]o, or what to do instead: "
            )
        else:
            which = f" to question {len(self._texts) + 1}" if len(ask["questions"]) > 1 else ""
            several = ask["questions"][len(self._texts)].get("multiple")
            numbers = "the options' numbers" if several else "an option's number"
            self._screen.prompt(f"  Your answer{which}, or {numbers}: ")

    def _hear(self, run: Run, ask: dict[str, Any], typed: str) -> None:
        if not typed:  # Ctrl-D
            self.listening = False
            return self._point_to_command(run, ask)
        self._screen.entered()
        answer = self._read(ask, typed.strip()) if typed.strip() else None
        if answer is None:
            return self._prompt(ask)
        try:
            answer_ask(self._gate, run, answer, ask["id"])
        except GateError as error:  # too late, which is no reason to stop showing the run
            self._screen.line((f"  {error.message}", "yellow"))

    def _read(self, ask: dict[str, Any], text: str) -> Answer | None:
        self._texts.append(text)
        if len(self._texts) < len(ask["questions"]):
            return None
        texts, self._texts = self._texts, []
        return read_answer(ask, texts)


def ask_at_terminal(gate: Gate, run: Run, ask: dict[str, Any]) -> bool:
    """Shows an ask, and returns True once it is answered. Without a keyboard it says how to answer instead."""
    screen = Screen()
    screen.lines(ask_lines(ask))
    asker = Asker(gate, screen, run.root)
    try:
        while any(each["id"] == ask["id"] for each in open_asks(gate, run)):
            asker.attend({(run.id, ask["id"])})
            if not asker.listening:
                return False
            time.sleep(POLL_SECONDS)
    finally:
        screen.settle()
    return True


def read_answer(
    ask: dict[str, Any],
    texts: Sequence[str],
    *,
    allow: bool = False,
    always: bool = False,
    deny: bool = False,
) -> Answer:
    """What a person means by these words. Only a clear yes gives a permission."""
    if deny:
        return Answer(allow=False, texts=tuple(texts))
    if ask["kind"] == "question":
        questions: list[dict[str, Any]] = [*ask["questions"], *[{}] * len(texts)]
        return Answer(allow=True, texts=tuple(map(_chosen, questions, texts)))
    word = " ".join(texts).lower()
    if allow or always or word in ("y", "yes", "allow", "once", "a", "always"):
        return Answer(allow=True, always=always or word in ("a", "always"))
    return Answer(allow=False, texts=() if word in ("n", "no", "deny", "reject") else tuple(texts))


def _chosen(question: dict[str, Any], text: str) -> str:
    """A number stands for the option that was listed with it, unless it is an option itself."""
    options = list(question.get("options", ()))
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    words = text.replace(",", " ").split() if question.get("multiple") else [text]
    if text in options or not all(word in options or word in numbered for word in words):
        return text
    # Joined as OpenCode joins several answers for the model.
    return ", ".join(dict.fromkeys(word if word in options else numbered[word] for word in words))


def _take_keyboard() -> bool:
    """Whether there is one. What was typed before the question must not answer it."""
    if sys.platform == "win32" or not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    import termios

    try:
        if os.tcgetpgrp(sys.stdin.fileno()) != os.getpgrp():
            return False  # a background job, which reading would suspend
    except OSError:  # a terminal, but not the one that controls this process
        pass
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return True
