"""Running checks on a commit."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO

from gatekeeper.checks.directory import CheckDirectory, claim_directory, forget_setups
from gatekeeper.checks.inputs import load_subject
from gatekeeper.checks.remote import CheckTask, run_on_worker
from gatekeeper.checks.results import Result, judge
from gatekeeper.clones.setup import SETUP_SECONDS
from gatekeeper.core.config import Config
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.formats import duration
from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.streaming import stream
from gatekeeper.store import checks as store
from gatekeeper.store.checks import COULD_NOT_RUN, RUNNING, Attempt
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket


@dataclass(frozen=True)
class CheckEvent:
    """`kind` is waiting, started, output (with `text`), finished or reused."""

    kind: str
    attempt: Attempt
    text: str = ""


OnEvent = Callable[[CheckEvent], None]


class Stopped(Exception):
    """The caller's `should_stop` said so."""


def run_checks(
    gate: Gate,
    ticket: Ticket | None,
    commit: str,
    names: Sequence[str] | None = None,
    fresh: bool = False,
    on_event: OnEvent | None = None,
    should_stop: Callable[[], bool] | None = None,
    branch: str | None = None,
    *,
    again: bool = False,
) -> list[Attempt]:
    """Each check's result on the commit's tree, in the order of gate.toml.

    Unless `fresh`, a pass is reused, and so is a set-up that still holds. `again` reuses only the set-up.
    A check that cannot run is a result, not an error. `should_stop` is asked often; once it says yes, the
    running check ends as could-not-run and the rest are left out.
    """
    chosen, results = choose(gate, names), []
    branch = ticket.branch if ticket else branch or gate.config.protected[0]
    with ExitStack() as held:
        batch = _Batch(
            gate, ticket, commit, branch, held, on_event or (lambda _: None), should_stop or (lambda: False)
        )
        for name in chosen:
            try:
                results.append(batch.result_of(name, fresh, again))
            except Stopped:
                gate.log.info("check.stopped", ticket=ticket and ticket.name, check=name)
                break
    return results


def try_checks(gate: Gate, on_event: OnEvent | None = None) -> list[Attempt]:
    """Run set-up and every check afresh on the first protected branch, to see that they work at all."""
    return run_checks(gate, None, gate.tip(gate.config.protected[0]), fresh=True, on_event=on_event)


def choose(gate: Gate, names: Sequence[str] | None) -> list[str]:
    known = list(gate.config.checks)
    for name in names or ():
        if name not in known:
            message = (
                f"There is no check named {one_line(name)}. Configured checks: {', '.join(known) or 'none'}."
            )
            raise GateError("no-check", message, Command("config get checks"))
    return [name for name in known if names is None or name in names]


def run_command(
    config: Config, name: str, directory: CheckDirectory, log: IO[bytes], on_output: Callable[[str], None]
) -> Result:
    """Set-up if it is due, then the check's command. Raises if it does not get as far as that."""
    check = config.checks[name]

    def note(line: str) -> None:
        log.write(f"[gatekeeper] {storable(line)}\n".encode())
        log.flush()
        on_output(f"[gatekeeper] {line}\n")

    def set_up(confinement: Confinement) -> None:
        note(f"set-up: {config.runner.setup}")
        ending = stream(confinement, config.runner.setup, log, SETUP_SECONDS, on_output)
        if ending.limit:
            raise ending.limit
        if (status := ending.status) != 0:
            how = f"exited with {status}" if status else f"took over {duration(SETUP_SECONDS)}"
            cause = (
                ending.refusals[0] if ending.refusals else Problem("", "", Command("config get runner.setup"))
            )
            raise cause.error(code="setup-failed", message=f"runner.setup {how}. {cause.message}".strip())

    with directory.ready_for(name, note, set_up) as confinement:
        if not confinement.confined:
            note(f"This check is not confined: {confinement.protection.reason}")
        note(f"run: {check.run}")
        return judge(
            stream(confinement, check.run, log, check.timeout, on_output), name, check, confinement.confined
        )


@contextmanager
def unrecorded_checks(
    gate: Gate, config: Config, commit: str, ticket: Ticket, often: Callable[..., None], beside: str = ""
) -> Iterator[Callable[[str, IO[bytes]], Result]]:
    """For probes and trials, whose results never count: a function that runs the named check into a log."""
    if config.workers.takes("check"):
        task = CheckTask("", commit, ticket.branch, ticket.id, for_probe=True)
        yield lambda name, log: run_on_worker(
            gate, config, replace(task, name=name), log, often, beside=beside
        )
        return
    files = load_subject(gate, config, commit, ticket.branch)
    with claim_directory(gate, config, files, ticket.id, often, for_probe=True) as directory:
        yield lambda name, log: run_command(config, name, directory, log, often)


class _Batch:
    """The checks of one call. They share a directory, which is claimed when the first one has to run."""

    def __init__(
        self,
        gate: Gate,
        ticket: Ticket | None,
        commit: str,
        branch: str,
        held: ExitStack,
        on_event: OnEvent,
        should_stop: Callable[[], bool],
    ) -> None:
        self._gate = gate
        self._config = gate.config  # a result must name the definition that really ran
        self._ticket = ticket
        self._commit = commit
        self._branch = branch
        self._tree = gate.git.tree_of(commit)
        self._held = held
        self._on_event = on_event
        self._should_stop = should_stop
        self._directory: CheckDirectory | None = None
        self._is_first = True
        self._obstacle: Result | None = None  # what kept an earlier check from running keeps them all

    def result_of(self, name: str, fresh: bool, again: bool) -> Attempt:
        gate, definition, waited = self._gate, self._config.check_definition(name), False
        while True:
            self._stop_if_asked()
            store.settle_attempts(gate)
            with gate.transaction():
                latest = next(reversed(store.attempts_on(gate, self._tree, name, definition)), None)
                if latest is None or not (
                    latest.status == RUNNING or (latest.passed and not (fresh or again))
                ):
                    ticket = self._ticket.id if self._ticket else None
                    row = {"tree": self._tree, "name": name, "definition": definition, "sha": self._commit}
                    number = store.begin_attempt(gate, ticket=ticket, **row)
                    break
            if latest.passed:
                self._on_event(CheckEvent("reused", latest))
                return latest
            if not waited:
                self._on_event(CheckEvent("waiting", latest, "It is already running on this tree."))
            # Whoever we wait for may need the directory that we hold.
            self._held.close()
            self._directory, waited = None, True
            time.sleep(0.1)
        return self._attempt(store.get_attempt(gate, number), fresh)

    def _attempt(self, attempt: Attempt, fresh: bool) -> Attempt:
        gate, started = self._gate, time.monotonic()
        result = Result(Problem(COULD_NOT_RUN, "It was stopped before it finished."))
        try:
            self._on_event(CheckEvent("started", attempt))
            path = store.log_path(gate, attempt.id)
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "wb") as log:
                result = self._obstacle or self._run(attempt, log, fresh)
                if result.why.message:
                    log.write(f"\n[gatekeeper] {storable(result.why.message)}\n".encode())
        finally:
            finished = self._record(attempt, result, time.monotonic() - started)
        self._on_event(CheckEvent("finished", finished))
        return finished

    def _run(self, attempt: Attempt, log: IO[bytes], fresh: bool) -> Result:
        gate = self._gate

        def on_output(text: str) -> None:
            self._stop_if_asked()
            if text:
                self._on_event(CheckEvent("output", attempt, text))

        def on_wait(why: str) -> None:
            self._on_event(CheckEvent("waiting", attempt, why))

        try:
            if self._config.workers.takes("check"):
                task = CheckTask(
                    attempt.name, self._commit, self._branch, attempt.ticket, fresh and self._is_first
                )
                self._is_first = False
                return run_on_worker(gate, self._config, task, log, on_output, on_wait, attempt=attempt.id)
            return run_command(self._config, attempt.name, self._claim(attempt, fresh), log, on_output)
        except (GateError, OSError) as error:
            gate.log.failure("check.not-prepared", error, ticket=self._ticket_name, check=attempt.name)
            cause = explain_failure(error, gate.layout.log, gate.layout.database)
            self._obstacle = Result(cause.but(code=COULD_NOT_RUN))
            return self._obstacle

    def _claim(self, attempt: Attempt, fresh: bool) -> CheckDirectory:
        told = False

        def while_waiting() -> None:
            nonlocal told
            self._stop_if_asked()
            if not told:
                self._on_event(CheckEvent("waiting", attempt, "Every check directory is in use."))
            told = True

        if self._directory is None:
            check_input = load_subject(self._gate, self._config, self._commit, self._branch)
            claim = claim_directory(self._gate, self._config, check_input, attempt.ticket, while_waiting)
            self._directory = self._held.enter_context(claim)
            if fresh and self._config.runner.setup:
                forget_setups(self._gate)
        return self._directory

    def _record(self, attempt: Attempt, result: Result, seconds: float) -> Attempt:
        gate, status, step = self._gate, result.why.code, storable(result.why.next_step)
        reason = storable(redact(result.why.message))
        facts = {"exit_status": result.exit_status, "confined": result.confined, "seconds": round(seconds, 2)}
        about = {"check": attempt.name, "attempt": attempt.id, "tree": attempt.tree, "status": status}
        with gate.transaction():
            store.finish_attempt(gate, attempt.id, status, reason=reason, next_step=step, **facts)
            gate.record("check", attempt.ticket, definition=attempt.definition, **about)
        write = gate.log.info if status == store.PASSED else gate.log.warning
        write("check.finished", ticket=self._ticket_name, message=reason, **about, **facts)
        return store.get_attempt(gate, attempt.id)

    @property
    def _ticket_name(self) -> str | None:
        return self._ticket.name if self._ticket else None

    def _stop_if_asked(self) -> None:
        if self._should_stop():
            raise Stopped
