"""Looking at each part of a gate. Nothing here needs the database or gate.toml to be sound."""

from __future__ import annotations

from gatekeeper.core.claims import AWAIT_SEED
from gatekeeper.core.config import Config
from gatekeeper.core.config_cache import read_source
from gatekeeper.core.config_file import parse_config
from gatekeeper.core.database import AFTER_CORRUPTION
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout, fix_command
from gatekeeper.install import health
from gatekeeper.install.formats import content_warnings
from gatekeeper.install.hazards import find_hazards
from gatekeeper.install.history import head_branch
from gatekeeper.install.hooks import HOOKS, hook_state, recorded_programs, running_programs
from gatekeeper.install.probe import prove_refusal
from gatekeeper.install.settings import ESSENTIAL, read_settings, wanted_settings, wrong_settings
from gatekeeper.install.storage import DAMAGE, damage, network_warnings
from gatekeeper.install.target import INSTALLED_AT
from gatekeeper.install.topic import Topic, examine
from gatekeeper.policy.names import HEADS, some
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.policy.refs import start_command
from gatekeeper.repo.source import CHECKOUT, GATE_PATH
from gatekeeper.store.installs import integrity_faults, read_meta


class Examination:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.git = layout, Git(layout.repo)
        self.config: Config | None = None  # None while gate.toml is broken
        self.meta: dict[str, str] = {}  # empty while the database is
        stores = [examine("rules", self._rules), examine("database", self._database)]
        self.topics = [examine("hooks", self._hooks), examine("settings", self._settings), *stores]
        if not self.has("git-config"):
            self.topics.append(examine("disk", self._disk))
        if not any(map(self.has, ("git-config", *DAMAGE))):
            self.topics.append(examine("refs", self._refs))

    @property
    def protected(self) -> tuple[str, ...]:
        return self.config.protected if self.config else ()

    @property
    def findings(self) -> list[Problem]:
        return [finding for topic in self.topics for finding in topic.problems + topic.warnings]

    def has(self, code: str) -> bool:
        return any(finding.code == code for finding in self.findings)

    def wanted_settings(self) -> dict[str, str]:
        pack_size = self.config.limits.pack_size if self.config else None
        return wanted_settings(awaiting_seed=AWAIT_SEED in self.meta, pack_size=pack_size)

    def prove(self, topic: Topic) -> None:
        causes = [problem for other in self.topics for problem in other.problems]
        if any(map(self.has, ("git-config", *DAMAGE))):
            raise GateError("probe-failed", "No test push could be made.", causes[0].next_step)
        branch = next(iter([*self._existing(), *self.protected]), None) or head_branch(self.git) or "main"
        topic.summary = f"A real, unreviewed push to {branch} was refused."
        if problem := prove_refusal(self.layout, branch):
            topic.problems.append(problem.but(next_step=causes[0].next_step) if causes else problem)

    def _existing(self) -> list[str]:
        return [branch for branch in self.protected if self.git.commit_of(HEADS + branch)]

    def _rules(self, topic: Topic) -> None:
        self.config = parse_config(read_source(self.layout))
        required = list(self.config.rules().required_checks)
        checks = f"Required checks: {some(required)}." if required else "No checks are required."
        topic.summary = f"Protected: {some(list(self.protected))}. {checks}"
        if rules := self.config.rules_:
            topic.summary += f" Rules by path: {some(list(rules))}."
        if lenient := [name for name, rule in rules.items() if rule.approvals == 0]:
            topic.summary += f" A change can land with nobody's approval under: {some(lenient)}."

    def _database(self, topic: Topic) -> None:
        topic.summary = "Intact, and in this release's format."
        topic.problems = health.database_problems(self.layout)
        if topic.problems:
            return
        if faults := integrity_faults(self.layout):
            message = f"{self.layout.database} is corrupt: {some(faults, 2)}"
            raise GateError("database-corrupt", message, AFTER_CORRUPTION)
        self.meta = read_meta(self.layout)
        topic.warnings = health.moved_problems(self.layout, self.meta.get(GATE_PATH))
        if INSTALLED_AT not in self.meta:
            step = Advice("Run the same install again, or:", Command("install", self.layout.repo))
            raise GateError("install-unfinished", "An install began here and did not finish.", step)

    def _hooks(self, topic: Topic) -> None:
        topic.summary = "All four are in place and unchanged."
        topic.problems = health.hook_problems(self.layout) + health.program_problems(self.layout)
        if topic.problems:
            return
        fix = fix_command(self.layout)
        if older := [name for name in HOOKS if hook_state(self.layout, name) == "older"]:
            topic.warnings.append(Problem("hook-older", f"From another release: {some(older)}.", fix))
        root = (recorded_programs(self.layout) or {}).get("package_root")
        if root != running_programs()["package_root"]:
            message = f"The hooks run another copy of gatekeeper than this command does: the one in {root}."
            topic.warnings.append(Problem("other-installation", message, fix))

    def _settings(self, topic: Topic) -> None:
        topic.summary = "Bare, with its own hooks path. Deletes and rewrites are denied."
        topic.problems = health.setting_problems(self.layout)
        if any(problem.code == "git-config" for problem in topic.problems):
            return
        wanted = self.wanted_settings()
        topic.warnings = [
            Problem("git-settings", f"{key} should be {wanted[key]}.", fix_command(self.layout))
            for key in wrong_settings(read_settings(self.git), wanted)
            if key not in ESSENTIAL
        ]

    def _disk(self, topic: Topic) -> None:
        topic.summary = "Local, with no empty object or ref."
        topic.warnings = network_warnings(self.layout)
        topic.problems = damage(self.layout, self.meta.get(CHECKOUT))

    def _refs(self, topic: Topic) -> None:
        topic.summary = "No symbolic, replace or look-alike refs, grafts or worktrees."
        topic.problems = [hazard.problem for hazard in find_hazards(self.layout, self.protected)]
        existing = self._existing()
        topic.warnings = [found for branch in existing for found in content_warnings(self.git, branch)]
        for branch in (branch for branch in self.protected if branch not in existing):
            push = start_command(self.layout.repo, branch, existing)
            if self.meta.get(AWAIT_SEED) == branch:
                topic.warnings.append(Problem("awaiting-seed", f"{branch} awaits its first push.", push))
            elif existing or not self.meta or AWAIT_SEED in self.meta:
                topic.warnings.append(
                    Problem("no-branch", f"The protected branch {branch} is missing.", push)
                )
            else:
                topic.problems.append(health.guards_nothing(self.layout, branch))
