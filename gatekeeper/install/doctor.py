"""Finding out whether a gate is really on, and repairing it."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from gatekeeper.checks.run import try_checks
from gatekeeper.core.config import Config
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.core.user_git import require_git
from gatekeeper.install.advice import suggest_checks
from gatekeeper.install.codeowners import unenforced_owners
from gatekeeper.install.examination import Examination
from gatekeeper.install.files import install_lock
from gatekeeper.install.repair import follow_move, repair
from gatekeeper.install.signatures import signing_topics
from gatekeeper.install.surroundings import limits_topic, surroundings
from gatekeeper.install.target import SEEDED_AT
from gatekeeper.install.topic import Topic, examine
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.repo.source import CHECKOUT
from gatekeeper.review.unmatched import unmatched_settings
from gatekeeper.store.checks import Attempt, log_path
from gatekeeper.store.gate import Gate
from gatekeeper.store.receipts import load_signed, signing_trouble

CHECKS = "checks"


@dataclass
class Diagnosis:
    gate: str
    topics: list[Topic] = field(default_factory=list)
    fixed: list[Problem] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)  # where a repair put what it moved
    next_step: str = ""  # after a repair

    @property
    def problems(self) -> list[Problem]:
        return [problem for topic in self.topics for problem in topic.problems]

    @property
    def warnings(self) -> list[Problem]:
        return [warning for topic in self.topics for warning in topic.warnings]

    @property
    def is_on(self) -> bool:
        """A check that fails is the project's problem, not the gate's."""
        return not any(topic.problems for topic in self.topics if topic.name != CHECKS)

    def as_json(self) -> dict[str, object]:
        lists = {
            "problems": self.problems,
            "warnings": self.warnings,
            "fixed": self.fixed,
            "notes": self.notes,
        }
        return {
            "gate": self.gate,
            "ok": not self.problems,
            "next": self.problems[0].next_step if self.problems else self.next_step,
            "topics": [topic.as_json() for topic in self.topics],
            **{name: [finding.as_json() for finding in found] for name, found in lists.items()},
        }


def diagnose(
    layout: Layout, *, fix: bool = False, checks: bool = False, progress: Progress = SILENT
) -> Diagnosis:
    require_git()
    diagnosis, state = Diagnosis(layout.repo), Examination(layout)
    if fix and _can_repair(state):
        progress.doing("Repairing")
        state = _repair(state, diagnosis)
    progress.doing("Proving that an unreviewed push is refused")
    diagnosis.topics = [*state.topics, examine("proof", state.prove)]
    if state.config:
        diagnosis.topics += surroundings(state.config, state.meta.get(CHECKOUT))
        diagnosis.topics += signing_topics(state.config, state.meta.get(CHECKOUT), layout.repo)
        with suppress(GateError):  # a bubblewrap that hangs, which the sandbox's topic has said
            diagnosis.topics.append(limits_topic(state.config, layout))
    if state.config and diagnosis.is_on and (idle := _idle_globs(layout)):
        diagnosis.topics.append(Topic("globs", warnings=idle))
    if state.config and diagnosis.is_on:
        owners = examine("owners", partial(_compare_owners, state.git, state.config))
        diagnosis.topics += [owners] if owners.problems or owners.warnings else []
    if state.config and diagnosis.is_on and state.config.receipts.sign:
        diagnosis.topics.append(_receipts_topic(layout))
    if checks and diagnosis.is_on:
        diagnosis.topics.append(examine(CHECKS, partial(run_trial, layout, progress)))
    Log(layout.log).info("doctor", **diagnosis.as_json())
    return diagnosis


def _idle_globs(layout: Layout) -> list[Problem]:
    with Gate(layout.repo) as gate:
        return [Problem("idle-glob", text, Command("config edit")) for text in unmatched_settings(gate)]


def _receipts_topic(layout: Layout) -> Topic:
    """How the last try to sign went. Every other command tries again."""
    with Gate(layout.repo) as gate:
        key, trouble = load_signed(gate).key, signing_trouble(gate)
    summary = f"Signed with the key {key[:16]}." if key else "The next command makes the key, and signs."
    return Topic("receipts", summary, warnings=[trouble] if trouble else [])


def _compare_owners(git: Git, config: Config, topic: Topic) -> None:
    topic.warnings += unenforced_owners(git, config)


def _can_repair(state: Examination) -> bool:
    if state.has("database-newer") or state.has("git-config"):  # a newer release's hooks must stay
        return False
    # Before the seed there is nothing to repair, and the hooks would refuse the seeding push.
    return SEEDED_AT in state.meta or os.path.exists(state.layout.hook_env)


def _repair(before: Examination, diagnosis: Diagnosis) -> Examination:
    layout = before.layout
    with install_lock(layout):
        notes = repair(layout, before.protected, before.wanted_settings())
        has_database = bool(before.meta) or before.has("database-older")
        if has_database:
            with Gate(layout.repo) as gate:  # which migrates an older database
                notes += follow_move(gate)
        after = Examination(layout)
    diagnosis.fixed = [finding for finding in before.findings if finding not in after.findings]
    if any(problem in diagnosis.fixed for topic in before.topics for problem in topic.problems):
        diagnosis.next_step = Command("audit", gate=layout.repo)  # a branch may have moved meanwhile
    diagnosis.notes = [note for note in notes if note not in after.findings]
    if has_database and diagnosis.fixed:
        with Gate(layout.repo) as gate:  # `audit` should show that the gate was off for a time
            gate.record("repair", None, problems=[finding.code for finding in diagnosis.fixed])
    return after


def run_trial(layout: Layout, progress: Progress, topic: Topic) -> None:
    """Trying the configured checks on the protected branch, before an agent's work depends on them."""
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
            findings = topic.problems if gate.config.checks[attempt.name].required else topic.warnings
            findings.append(trial_failure(gate, attempt, branch))


def trial_failure(gate: Gate, attempt: Attempt, branch: str) -> Problem:
    message = f"{attempt.name} did not pass on {branch} ({attempt.status}). {attempt.reason}"
    log = shell_word(str(log_path(gate, attempt.id)))
    return Problem("check-failed", message, attempt.next_step or f"cat {log}")
