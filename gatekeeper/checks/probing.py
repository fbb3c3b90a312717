"""Testing the tests: a check on the new code with the old tests, and on the old code with the new tests."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from gatekeeper.checks.mixing import Entry, first_changed_line, has_tests, mixed_commit, take_apart
from gatekeeper.checks.results import NOT_STARTED, without_colors
from gatekeeper.checks.run import Stopped, unrecorded_checks
from gatekeeper.checks.view import file_tail
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import count
from gatekeeper.store import probes as store
from gatekeeper.store.checks import COULD_NOT_RUN, FAILED, PASSED, TIMED_OUT, verdict_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.probes import BAD, GOOD, NOT_APPLICABLE, OLD_TESTS, UNCLEAR, WEAK, Probe, ProbeRun
from gatekeeper.store.tickets import Ticket

_READ_BYTES = 200_000
# What test runners print. These only qualify a result, which the exit status alone decides.
_DID_NOT_LOAD = re.compile(
    r"\b(?:ImportError|ModuleNotFoundError|AttributeError|NameError|SyntaxError|ReferenceError)\b"
    r"|unexpected keyword argument|is not a (?:function|constructor)|Cannot find (?:module|package)"
    r"|Failed to (?:load|resolve)|error TS\d+|\[(?:build|setup) failed\]|error\[E\d+\]|could not compile"
    r"|cannot find symbol|: (?:command )?not found|No such file or directory"
)
_ASSERTION_FAILED = re.compile(
    r"AssertionError|^E +(?:assert |Failed: )|^ *--- FAIL: |panicked at |^ *Expected:|AssertionFailedError",
    re.M,
)
_SKIPPED = re.compile(r"\b(\d{1,9}) (?:skipped|ignored|pending)\b|\bskipped[= ](\d{1,9})\b|--- SKIP: ")


class Prober:
    """For one check, which has passed on `commit`. The base is that commit's parent."""

    def __init__(
        self, gate: Gate, ticket: Ticket, commit: str, name: str, stopped: Callable[[], bool]
    ) -> None:
        self._gate, self._config, self._ticket, self._name = gate, gate.config, ticket, name
        self._definition, self._stopped = self._config.check_definition(name), stopped
        self._commit, self._base = commit, f"{commit}^"
        self._shown: int | None = None  # the run whose log goes with the result

    def probe(self, kind: str) -> Probe:
        """Raises Stopped if `stopped` says so. Any other trouble is a result."""
        gate = self._gate
        self._kind, self._shown = kind, None
        try:
            self._base = gate.git.text("rev-parse", self._base)
            self._parts = take_apart(gate.git, self._base, self._commit)
            return self._old_tests() if kind == OLD_TESTS else self._new_tests()
        except Stopped:
            raise
        except Exception as error:
            gate.log.failure("probe.failed", error, ticket=self._ticket.name, check=self._name)
            cause = explain_failure(error, gate.layout.log, gate.layout.database).message
            return self._found(COULD_NOT_RUN, f"The {kind.replace('-', ' ')} could not be probed. {cause}")

    def _old_tests(self) -> Probe:
        parts = self._parts
        if not parts.changes_code:
            return self._found(NOT_APPLICABLE, "The old tests were not probed: no code has changed.")
        if not has_tests(self._gate.git, self._base):
            return self._found(NOT_APPLICABLE, "The old tests were not probed: there were no test files.")
        status = self._try(parts.code) if parts.tests else PASSED
        if status == PASSED:
            if mixed := [path for path in parts.inseparable if self._existed(path)]:
                message = f"The old tests pass, but those inside {one_line(mixed[0])} ran in their new form."
                return self._found(WEAK, message)
            return self._found(
                GOOD, f"The old tests {'still' if parts.tests else 'are unchanged, and still'} pass."
            )
        if doubt := self._doubt(status, "the old tests fail on the new code"):
            return doubt
        if self._only_missing_names():
            message = "The old tests no longer compile or load, so something that they used has changed."
        else:
            message = "The old tests fail on the new code, so the change alters what was expected before."
        return self._signal(message, parts.altered or list(parts.tests))

    def _new_tests(self) -> Probe:
        parts = self._parts
        inside = f"those inside {one_line(parts.inseparable[0])}" if parts.inseparable else ""
        if not parts.written:
            why = f"{inside} cannot be parted from the code" if inside else "no test was added or changed"
            return self._found(NOT_APPLICABLE, f"No new tests were probed: {why}.")
        if not parts.changes_code:
            return self._found(NOT_APPLICABLE, "The new tests were not probed: no code has changed.")
        status = self._try(parts.tests)
        if status == PASSED:
            if inside:
                return self._found(
                    UNCLEAR, f"The new tests pass without the change, but {inside} were left out."
                )
            message = "The new tests pass without the change, so none of them depends on it."
            if skipped := self._newly_skipped():
                message = (
                    f"The new tests pass without the change, with {count(skipped, 'more test')} skipped"
                    " than before: they may not have run at all."
                )
            return self._signal(message, parts.written)
        if doubt := self._doubt(status, "the new tests fail without the change"):
            return doubt
        if self._only_missing_names():
            message = "The new tests fail without the change, but only because what they use is missing."
            return self._found(WEAK, message)
        return self._found(GOOD, "The new tests fail without the change.")

    def _try(self, entries: dict[str, Entry]) -> str:
        """A failure counts only if it comes twice. Returns a status, or UNCLEAR."""
        commit = mixed_commit(self._gate.git, self._base, entries, f"{self._ticket.title}\n")
        first = self._run(commit)
        self._shown = first.id
        return UNCLEAR if first.status == FAILED and self._run(commit).status == PASSED else first.status

    def _doubt(self, status: str, claim: str) -> Probe | None:
        if status == UNCLEAR:
            why = "the check is flaky, and passed at a second try"
        elif status == TIMED_OUT:
            why = "the check timed out"
        elif not self._base_passes():
            why = "the check was failing before this change too"
        else:
            return None
        return self._found(UNCLEAR, f"It is not known whether {claim}: {why}.")

    def _base_passes(self) -> bool:
        known = verdict_on(self._gate, self._gate.git.tree_of(self._base), self._name, self._definition)
        return known.passed if known else self._base_run().status == PASSED

    def _base_run(self) -> ProbeRun:
        tree = self._gate.git.tree_of(self._base)
        return store.last_run_on(self._gate, tree, self._name, self._definition) or self._run(self._base)

    def _only_missing_names(self) -> bool:
        output = self._output(self._shown)
        return bool(_DID_NOT_LOAD.search(output)) and not _ASSERTION_FAILED.search(output)

    def _newly_skipped(self) -> int:
        def skipped(run: int | None) -> int:
            return sum(int(one or other or 1) for one, other in _SKIPPED.findall(self._output(run)))

        now = skipped(self._shown)
        return now and max(now - skipped(self._base_run().id), 0)

    def _output(self, run: int | None) -> str:
        """The check's own, without set-up's."""
        assert run
        printed = without_colors(file_tail(store.probe_log_path(self._gate, run), _READ_BYTES))
        return printed.split(f"[gatekeeper] run: {self._config.checks[self._name].run}\n", 1)[-1]

    def _existed(self, path: str) -> bool:
        return self._gate.git.ask("rev-parse", "--verify", "--quiet", f"{self._base}:{path}") is not None

    def _signal(self, message: str, paths: list[str]) -> Probe:
        """At the test file that the log names first, if it names one."""
        output = self._output(self._shown)
        path = min(paths, key=lambda path: output.find(path.rpartition("/")[2]) % (len(output) + 1))
        line = first_changed_line(self._gate.git, self._base, self._commit, path)
        return replace(self._found(BAD, message), path=path, line=line)

    def _found(self, outcome: str, message: str) -> Probe:
        return Probe(self._name, self._kind, self._definition, outcome, message, self._shown)

    def _run(self, commit: str) -> ProbeRun:
        gate, config, ticket = self._gate, self._config, self._ticket

        def stop_if_asked(_output: str = "") -> None:
            if self._stopped():
                raise Stopped

        number = store.begin_run(gate, ticket.id, gate.git.tree_of(commit), self._name, self._definition)
        path = store.probe_log_path(gate, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        shown, self._shown = self._shown, number  # if it cannot run, its log says why
        with (
            unrecorded_checks(gate, config, commit, ticket, stop_if_asked) as run,
            open(path, "wb") as log,
        ):
            result = run(self._name, log)
        # The check has run on the whole change, so a program that is missing here is part of that change.
        status = FAILED if result.exit_status in NOT_STARTED else result.why.code
        store.finish_run(gate, number, status)
        if status == COULD_NOT_RUN:
            raise result.why.error()
        self._shown = shown
        return ProbeRun(number, status)
