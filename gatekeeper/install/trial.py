"""Trying the configured checks on the protected branch, before an agent's work depends on them."""

from __future__ import annotations

from gatekeeper.checks.run import try_checks
from gatekeeper.core.layout import Layout
from gatekeeper.core.progress import Progress
from gatekeeper.install.advice import suggest_checks
from gatekeeper.install.topic import Topic
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, Command, Problem
from gatekeeper.store.checks import log_path
from gatekeeper.store.gate import Gate


def run_trial(layout: Layout, progress: Progress, topic: Topic) -> None:
    with Gate(layout.repo) as gate:
        branch = gate.config.protected[0]
        if not gate.config.checks:
            lines = suggest_checks(gate, gate.tip(branch), layout.repo)
            step = Advice(*lines) or Command("config set checks.tests.run COMMAND", gate=layout.repo)
            topic.warnings.append(Problem("no-checks", "There are no checks to try.", step))
            return
        attempts = try_checks(gate, lambda event: progress.doing(f"Running the check {event.attempt.name}"))
        where = "in the sandbox" if all(attempt.confined for attempt in attempts) else "unconfined"
        topic.summary = f"Passed on {branch}, {where}: {', '.join(attempt.name for attempt in attempts)}."
        for attempt in (attempt for attempt in attempts if not attempt.passed):
            log = str(log_path(gate, attempt.id))
            message = f"{attempt.name} did not pass on {branch} ({attempt.status}). {attempt.reason}"
            findings = topic.problems if gate.config.checks[attempt.name].required else topic.warnings
            findings.append(Problem("check-failed", message, attempt.next_step or f"cat {shell_word(log)}"))
