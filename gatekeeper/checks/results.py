"""What the end of a check's command means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gatekeeper.core.config import CheckConfig
from gatekeeper.core.formats import duration
from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import Advice, Command, Problem
from gatekeeper.store.checks import COULD_NOT_RUN, FAILED, PASSED, TIMED_OUT, Attempt

if TYPE_CHECKING:  # listing tickets must not load the sandbox
    from gatekeeper.sandbox.streaming import Ending

NOT_STARTED = {126: "could not be executed", 127: "was not found"}  # the shell's own exit statuses
_COLOR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_KILLED = (-9, -15, 128 + 9, 128 + 15)


class Result(NamedTuple):
    why: Problem  # its code is the attempt's status
    exit_status: int | None = None
    confined: bool = False


def judge(ending: Ending, name: str, check: CheckConfig, confined: bool) -> Result:
    last_line = one_line(ending.tail.strip().rpartition("\n")[2])[:300]
    if ending.limit:
        why = ending.limit.but(code=FAILED)
    elif ending.status == 0:
        why = Problem(PASSED, "")
    elif ending.status is None:
        longer = Command("config set", f"checks.{name}.timeout", f"{int(check.timeout * 2) + 1}s")
        reason = f"It did not finish within {duration(check.timeout)}."
        why = Problem(TIMED_OUT, reason, Advice("If it needs longer:", longer))
    elif ending.status in NOT_STARTED:
        reason = f"A program {NOT_STARTED[ending.status]}. {last_line}".strip()
        step = Advice("Install it in runner.setup, or put it on PATH:", Command("config edit"))
        why = Problem(COULD_NOT_RUN, reason, step)
    elif ending.status in _KILLED:
        why = Problem(COULD_NOT_RUN, "It was killed from outside.")
    elif confined and ending.tail.startswith("bwrap: "):
        why = Problem(COULD_NOT_RUN, f"The sandbox did not start: {last_line}", Command("doctor"))
    else:
        why = Problem(FAILED, f"It exited with {ending.status}.")
    if ending.refusals and why.code in (FAILED, TIMED_OUT) and not ending.limit:
        why = ending.refusals[0].but(code=why.code, message=f"{why.message} {ending.refusals[0].message}")
    return Result(why, ending.status, confined)


def is_flaky(attempts: Sequence[Attempt]) -> bool:
    """Whether one check has both passed and failed on one tree."""
    seen = {attempt.status for attempt in attempts}
    return PASSED in seen and bool(seen & {FAILED, TIMED_OUT})


def without_colors(output: str) -> str:
    return _COLOR_CODES.sub("", output)
