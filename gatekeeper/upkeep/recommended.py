"""`install --recommended`: what a careful user would turn on. None of it lets a change land without a person."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from gatekeeper.checks.directory import claim_directory
from gatekeeper.checks.inputs import load_subject
from gatekeeper.checks.propose import Proposal, propose
from gatekeeper.checks.run import run_command, try_checks
from gatekeeper.checks.view import log_tail
from gatekeeper.core.config import CheckConfig
from gatekeeper.core.progress import Progress
from gatekeeper.install.advice import gate_to_name
from gatekeeper.install.commit_hooks import Hooks, unchecked_hooks
from gatekeeper.install.doctor import trial_failure
from gatekeeper.install.network import listed_network_obstacle, network_topic
from gatekeeper.install.options import InstallReport, Trial
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Problem, Shell
from gatekeeper.sandbox.package_hosts import USUAL
from gatekeeper.store.checks import COULD_NOT_RUN, PASSED, Attempt, log_path
from gatekeeper.store.gate import Gate
from gatekeeper.upkeep.settings import add_to_setting, fill_settings, written_setting

FOR_EVERY_PROJECT: dict[str, object] = {
    "review.max_rounds": 2,
    "runner.resolve_conflicts": True,
    "runner.start_after": "checked",
    "runner.resume": True,
    "receipts.sign": True,
}
_NETWORK, _ALLOW = "sandbox.network", "sandbox.allow"


def write_recommended(gate: Gate, report: InstallReport) -> None:
    """One edit of gate.toml. A key that is in the file stays, even if it holds the default."""
    proposal = propose(gate.git, gate.tip(gate.config.protected[0])) if report.tip else Proposal()
    wanted = {**_for_the_project(gate, proposal), _NETWORK: "listed", **FOR_EVERY_PROJECT}
    if written_setting(gate, _NETWORK) is None and (obstacle := _against_listing(gate, proposal, report)):
        del wanted[_NETWORK]
        report.notes.append(
            obstacle.but(code="left-off", message=f"The network stays open. {obstacle.message}")
        )
    report.settings = fill_settings(gate, wanted)
    report.own_settings = {
        key: own for key, value in wanted.items() if (own := written_setting(gate, key)) != value
    }
    if _NETWORK in report.settings:
        report.warnings += network_topic(gate.config, report.checkout).warnings
    report.suggestions = []
    if report.tip:
        report.next_step = Command("run-agent --new", gate=gate_to_name(report), blank='"What you want done"')


def try_on_the_branch(gate: Gate, report: InstallReport, progress: Progress) -> None:
    """Runs the project's own code. A check that fails stays: what lands is not tested any less for it."""
    named, branch = gate_to_name(report), gate.config.protected[0]
    if not report.tip:
        message = "There is no project yet to find checks for."
        step = Advice("After the first push:", _again(report))
        return report.warnings.append(Problem("no-checks", message, step))
    attempts = _try_checks(gate, report, progress)
    for attempt in attempts:
        log = "" if attempt.passed else log_tail(gate, attempt.id)
        report.checks.append(
            Trial(attempt.name, attempt.status, attempt.seconds, str(log_path(gate, attempt.id)), log)
        )
        if not attempt.passed:
            failure = trial_failure(gate, attempt, branch)
            report.warnings.append(failure.but(next_step=_aimed(failure.next_step, named)))
    if not attempts:
        step = Command("config set checks.tests.run", gate=named, blank="COMMAND")
        report.warnings.append(Problem("no-checks", "No tests were found, so changes land untested.", step))
    if all(attempt.status != COULD_NOT_RUN for attempt in attempts):  # or they would fail in the same way
        _adopt_hooks(gate, report, progress)
    if any(not attempt.passed and gate.config.checks[attempt.name].required for attempt in attempts):
        lead = "Nothing lands until that passes or is waived. To try it again:"
        report.next_step = Advice(lead, Command("doctor --checks", gate=named))


def _try_checks(gate: Gate, report: InstallReport, progress: Progress) -> list[Attempt]:
    """Some networks send the usual package hosts to a mirror at a private address, which needs an entry with a port."""
    branch, may_list = gate.config.protected[0], written_setting(gate, _ALLOW) is None
    while True:
        attempts = try_checks(gate, lambda event: progress.doing(f"Running {event.attempt.name} on {branch}"))
        advice = [str(each.next_step).split() for each in attempts if not each.passed]
        refused = [entry for host in USUAL if any((entry := f"{host}:443") in words for words in advice)]
        if not (may_list and (new := [entry for entry in refused if entry not in gate.config.sandbox.allow])):
            return attempts
        for entry in new:
            add_to_setting(gate, _ALLOW, entry)
        report.settings[_ALLOW] = written_setting(gate, _ALLOW)


def _for_the_project(gate: Gate, proposal: Proposal) -> dict[str, object]:
    """A gate that has checks gets no more, and no set-up. Those that are the proposed ones get caches and probes."""
    if not gate.config.checks:
        return proposal.settings(with_probes=True)
    proposed = {line: name for name, line in proposal.checks.items()}
    return {
        f"checks.{name}.{key}": value
        for name, check in gate.config.checks.items()
        if check.run in proposed
        for key, value in (("cache", proposal.caches[proposed[check.run]]), ("probe", True))
    }


def _against_listing(gate: Gate, proposal: Proposal, report: InstallReport) -> Problem | None:
    listing = Command("config set", _NETWORK, "listed", gate=gate_to_name(report))
    if obstacle := listed_network_obstacle(gate.config.sandbox):
        return obstacle.but(next_step=Advice("Once that is mended:", listing))
    if proposal.online:
        lead = "Put their repositories in sandbox.allow with a port, such as repo.maven.apache.org:443. Then:"
        return Problem("", "Maven and Gradle do not follow the proxy of a listed one.", Advice(lead, listing))
    return None


def _adopt_hooks(gate: Gate, report: InstallReport, progress: Progress) -> None:
    """Only those that pass. Hooks often need a tool or a host that checks lack, and would then stop every landing."""
    for hooks in unchecked_hooks(gate, gate.tip(gate.config.protected[0])):
        if not hooks.run:
            continue
        report.notes = [note for note in report.notes if not note.message.startswith(hooks.subject)]
        if failure := _try_hooks(gate, hooks, progress):
            message = f"{hooks.subject} get no check, since they do not pass as one. {failure.message}"
            step = Advice(failure.next_step, "and then:", _again(report))
            report.notes.append(Problem("left-off", message, _aimed(step, gate_to_name(report))))
        else:
            report.settings |= fill_settings(gate, hooks.settings())


def _try_hooks(gate: Gate, hooks: Hooks, progress: Progress) -> Problem | None:
    """Under settings that are not saved, so no result is stored."""
    progress.doing(f"Trying the hooks of {hooks.tool} as a check")
    config = replace(gate.config, checks={hooks.tool: CheckConfig(run=hooks.run, network=hooks.network)})
    branch, path = config.protected[0], Path(gate.layout.logs, f"hooks-{hooks.tool}.log")
    try:
        check_input = load_subject(gate, config, gate.tip(branch), branch)
        with (
            claim_directory(gate, config, check_input, None, lambda: None) as directory,
            open(path, "wb") as log,
        ):
            why = run_command(config, hooks.tool, directory, log, lambda _: None).why
    except GateError as error:
        why = error
    if why.code == PASSED:
        return None
    return why.but(
        next_step=why.next_step or Advice("Mend what this shows:", Shell(f"tail {shell_word(str(path))}"))
    )


def _again(report: InstallReport) -> Command:
    return Command("install --recommended", *filter(None, [gate_to_name(report)]))


def _aimed(step: str, gate: str) -> str:
    return step.aimed_at(gate) if gate and isinstance(step, Advice) else step
