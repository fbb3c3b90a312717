"""Every key of gate.toml, with its default and its reader."""

from __future__ import annotations

import sys
from dataclasses import MISSING, asdict, dataclass, field
from typing import Any

from gatekeeper import __version__
from gatekeeper.core import config_values as values
from gatekeeper.core.lean import sha256, to_json
from gatekeeper.policy.names import FLAGS, SIGNALS
from gatekeeper.policy.rules import PathRule, Rules

CONFIG_VERSION = 1


def key(reader: values.Reader, default: Any = MISSING) -> Any:
    if isinstance(default, dict):
        return field(default_factory=dict, metadata={"reader": reader})
    return field(default=default, metadata={"reader": reader})


def section(kind: type) -> Any:
    return field(default_factory=kind, metadata={"section": kind})


def named_sections(kind: type) -> Any:
    return field(default_factory=dict, metadata={"named": kind})


@dataclass(frozen=True, kw_only=True)
class ReviewConfig:
    approvals: int = key(values.whole_number(1, 100), 1)
    self_approval: bool = key(values.switch, True)
    reviewer: str = key(values.text, "")
    max_rounds: int = key(values.whole_number(0, 100), 0)


@dataclass(frozen=True, kw_only=True)
class MergeConfig:
    strategy: str = key(values.one_of("squash", "merge"), "squash")
    parallel: int | None = key(values.whole_number(1, 1000), None)  # see Config.parallel_landings
    auto: bool = key(values.switch, False)
    sign: bool = key(values.switch, False)


@dataclass(frozen=True, kw_only=True)
class CheckConfig:
    run: str = key(values.command_line)
    timeout: float = key(values.duration, 600.0)
    required: bool = key(values.switch, True)
    network: bool = key(values.switch, False)
    paths: tuple[str, ...] = key(values.texts, ())
    probe: bool = key(values.switch, False)
    cache: tuple[str, ...] = key(values.cache_folders, ())
    env: dict[str, str] = key(values.environment, {})


@dataclass(frozen=True, kw_only=True)
class RuleConfig:
    paths: tuple[str, ...] = key(values.some_texts)
    owners: tuple[str, ...] = key(values.people, ())
    approvals: int | None = key(values.whole_number(0, 100), None)
    max_lines: int | None = key(values.whole_number(1), None)


@dataclass(frozen=True, kw_only=True)
class RunnerConfig:
    agent: str = key(values.text, "opencode")
    setup: str = key(values.shell_text, "")
    setup_inputs: tuple[str, ...] = key(values.texts, ())
    copy: tuple[str, ...] = key(values.texts, ())
    parallel: int = key(values.whole_number(1, 1000), 4)
    max_time: float = key(values.duration, 7200.0)
    max_steps: int = key(values.whole_number(1), 500)
    max_cost: float | None = key(values.dollars, None)
    notify: str = key(values.shell_text, "")
    permissions: str = key(values.one_of("ask", "allow", "deny"), "ask")
    answer_timeout: float = key(values.duration, 900.0)
    keep_warm: float = key(values.duration, 120.0)
    retries: int = key(values.whole_number(0, 100), 3)
    resume: bool = key(values.switch, False)
    budget: float | None = key(values.dollars, None)
    budget_window: float = key(values.duration, 86400.0)
    start_after: str = key(values.one_of("landed", "checked"), "landed")
    resolve_conflicts: bool = key(values.switch, False)
    tools: bool = key(values.switch, True)


@dataclass(frozen=True, kw_only=True)
class SandboxConfig:
    mode: str = key(values.one_of("auto", "required", "off"), "auto")
    read: tuple[str, ...] = key(values.texts, ())
    write: tuple[str, ...] = key(values.texts, ())
    pass_env: tuple[str, ...] = key(values.texts, ())
    network: str = key(values.one_of("open", "listed"), "open")
    allow: tuple[str, ...] = key(values.hosts, ())
    max_memory: int | None = key(values.size, None)
    max_processes: int | None = key(values.whole_number(1), None)
    max_disk: int | None = key(values.size, None)


@dataclass(frozen=True, kw_only=True)
class AgentConfig:
    kind: str = key(values.one_of("opencode", "acp", "command"), "")  # empty: the preset's, else "command"
    command: tuple[str, ...] = key(values.texts, ())
    model: str = key(values.text, "")
    effort: str = key(values.text, "")
    mode: str = key(values.text, "build")
    env: dict[str, str] = key(values.variables, {})
    port: int = key(values.whole_number(0, 65535), 0)


@dataclass(frozen=True, kw_only=True)
class FlagsConfig:
    sensitive_paths: tuple[str, ...] = key(values.texts, ())
    max_file_size: int = key(values.size, 1_000_000)
    off: tuple[str, ...] = key(values.some_of(*FLAGS), ())
    block: tuple[str, ...] = key(values.some_of(*SIGNALS), ())


@dataclass(frozen=True, kw_only=True)
class UpstreamConfig:
    url: str = key(values.text, "")
    mode: str = key(values.one_of("push", "pr"), "push")


@dataclass(frozen=True, kw_only=True)
class LimitsConfig:
    refs: int = key(values.whole_number(1), 1000)
    commits: int = key(values.whole_number(1), 10_000)
    pack_size: int = key(values.size, 2_000_000_000)
    min_free_disk: int = key(values.size, 100_000_000)


@dataclass(frozen=True, kw_only=True)
class WorkersConfig:
    temporal: str = key(values.host_and_port, "")
    jobs: tuple[str, ...] = key(values.some_of("check", "run"), ("check", "run"))
    lease: float = key(values.lease, 60.0)

    def takes(self, kind: str) -> bool:
        return bool(self.temporal) and kind in self.jobs


@dataclass(frozen=True, kw_only=True)
class ReceiptsConfig:
    sign: bool = key(values.switch, False)


@dataclass(frozen=True, kw_only=True)
class Config:
    version: int = key(values.whole_number(1))
    protected: tuple[str, ...] = key(values.branches)
    review: ReviewConfig = section(ReviewConfig)
    merge: MergeConfig = section(MergeConfig)
    checks: dict[str, CheckConfig] = named_sections(CheckConfig)
    rules_: dict[str, RuleConfig] = named_sections(RuleConfig)  # [rules.NAME]; rules() is taken
    runner: RunnerConfig = section(RunnerConfig)
    sandbox: SandboxConfig = section(SandboxConfig)
    agents: dict[str, AgentConfig] = named_sections(AgentConfig)
    flags: FlagsConfig = section(FlagsConfig)
    upstream: UpstreamConfig = section(UpstreamConfig)
    limits: LimitsConfig = section(LimitsConfig)
    workers: WorkersConfig = section(WorkersConfig)
    receipts: ReceiptsConfig = section(ReceiptsConfig)

    def as_table(self) -> dict[str, Any]:
        """Every value, under the names that gate.toml uses."""
        return {name.rstrip("_"): value for name, value in asdict(self).items()}

    @property
    def parallel_landings(self) -> int:
        return self.merge.parallel or self.runner.parallel

    def path_globs(self) -> dict[str, tuple[str, ...]]:
        """Those of the rules and the checks, by dotted key."""
        rules = {f"rules.{name}.paths": rule.paths for name, rule in self.rules_.items()}
        return rules | {
            f"checks.{name}.paths": check.paths for name, check in self.checks.items() if check.paths
        }

    def check_definition(self, name: str) -> str:
        """A digest of all that can change a check's result. Results are stored under it."""
        check, runner, sandbox = self.checks[name], self.runner, self.sandbox
        # Each counts only once it is set, so that results stored without it still stand.
        optional = {
            "setup_reuse": "observed" if runner.setup else "",  # results from guessed inputs do not count
            "setup_inputs": sorted(runner.setup_inputs) if runner.setup else [],
            "copy": list(runner.copy),
            "mode": "" if sandbox.mode == "auto" else sandbox.mode,
            "read": sorted(sandbox.read),
            "write": sorted(sandbox.write),
            "pass_env": sorted(sandbox.pass_env),
            "env": sorted(check.env.items()),
            "cache": sorted(check.cache),
        }
        parts = [check.run, check.timeout, check.network, runner.setup]
        return sha256(
            to_json([*parts, *([key, value] for key, value in optional.items() if value)]).encode()
        )[:16]

    def rules(self) -> Rules:
        globs = self.path_globs()
        # Footprints are stored under the digest, and another release or Python may write them otherwise.
        writer = [__version__, sys.implementation.cache_tag]
        return Rules(
            protected=self.protected,
            approvals=self.review.approvals,
            self_approval=self.review.self_approval,
            required_checks={
                name: self.check_definition(name) for name, check in self.checks.items() if check.required
            },
            max_refs=self.limits.refs,
            max_commits=self.limits.commits,
            follows_upstream=self.upstream.mode == "pr",
            blocked_signals=self.flags.block,
            path_rules=[PathRule(name, **vars(rule)) for name, rule in self.rules_.items()],
            check_paths={name: check.paths for name, check in self.checks.items() if check.paths},
            probed_checks={
                name: self.check_definition(name) for name, check in self.checks.items() if check.probe
            },
            globs_digest=sha256(to_json([globs, writer]).encode()) if globs else "",
        )
