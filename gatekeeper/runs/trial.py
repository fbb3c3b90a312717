"""A trial: what the gate would make of a clone's work if its run ended now.

Nothing of it is stored. An agent could otherwise try a flaky check until it passed, or help it along meanwhile.
"""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gatekeeper.checks.results import without_colors
from gatekeeper.checks.run import choose, unrecorded_checks
from gatekeeper.checks.view import file_tail
from gatekeeper.clones import saving
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import note_left_out
from gatekeeper.core.footprints import skipped_checks
from gatekeeper.core.formats import duration
from gatekeeper.core.history import History
from gatekeeper.core.text import one_line
from gatekeeper.flags.current import scan_revision
from gatekeeper.flags.flag import Flag
from gatekeeper.policy.names import FLAGS, some
from gatekeeper.policy.problem import GateError
from gatekeeper.review.submit import Change, examine
from gatekeeper.store.assignments import open_assignments
from gatekeeper.store.checks import PASSED
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import Ticket, get_ticket

# Agents keep only the start of a long result.
OUTPUT_BYTES = 4_000
MOST_FINDINGS = 15


def try_work(
    gate: Gate, run: Run, commit: str | None, name: str | None, cancelled: Callable[[], bool]
) -> str:
    """Raises `check-failed` or `conflict`, with the same account, if the work could not land as it is."""

    def stop_if_asked(_output: str = "") -> None:
        if cancelled():
            raise GateError("stopped", "The check was stopped before it finished.")

    ticket, names = get_ticket(gate, run.ticket), choose(gate, None if name is None else [name])
    with gate.lock(f"trial-{ticket.name}"):  # one at a time, so that no agent fills every check directory
        stop_if_asked()
        trial = _Trial(gate, ticket, run, commit or peek(gate, ticket))
        trial.run_checks(names, stop_if_asked, chosen=name is not None)
    if trial.conflicts or trial.failed:
        raise GateError("check-failed" if trial.failed else "conflict", trial.account())
    return trial.account()


def peek(gate: Gate, ticket: Ticket) -> str:
    """The clone's work as a commit in the gate, with no ref. It tidies nothing, since the agent is there."""
    clone = TicketClone(gate, ticket)
    with clone.lock(), clone.git() as git:
        work = clone.survey(git)
        refuse_untriable(clone, git, work)
        commit = saving.import_work(clone, git, work, ticket.title)
        note_left_out(clone, git, work, commit)
    return commit


def refuse_untriable(clone: TicketClone, git: ShieldedGit, work: Work) -> None:
    if inner := [*work.nested, *work.changed_submodules]:
        reason = f"{one_line(inner[0])} is a repository with work of its own, which cannot be submitted."
        code = "nested-repository" if work.nested else "submodule-changed"
        raise GateError(code, reason, "Remove it, have git ignore it, or undo what was changed in it.")
    saving.refuse_unfit_for_review(clone, git, work)


class _Trial:
    def __init__(self, gate: Gate, ticket: Ticket, run: Run, commit: str) -> None:
        self._gate, self._config, self._ticket, self._run = gate, gate.config, ticket, run
        self._history = History(gate.git, gate.db.conn)
        self._verdicts: list[str] = []
        self._logs: dict[str, str] = {}
        self._found: list[Flag] = []
        self.conflicts: Sequence[str] = ()
        self.failed = False
        self._onto = gate.tip(ticket.branch)
        self._tree = gate.git.tree_of(self._onto)
        if change := self._change(commit):
            self._found = scan_revision(gate, ticket, change.base, commit, run.id, None).found
            self._replay(change)
        self._is_empty = change is None

    def run_checks(self, names: list[str], stop_if_asked: Callable[..., None], *, chosen: bool) -> None:
        """A check that was chosen by name runs, and decides, even if the change does not need it."""
        gate, config, ticket = self._gate, self._config, self._ticket
        skipped = set[str]()
        if not (chosen or self._is_empty):
            skipped.update(
                skipped_checks(self._history, config.rules(), gate.git.tree_of(self._onto), self._tree)
            )
        if due := [name for name in names if name not in skipped]:
            candidate = gate.git.commit_tree(self._tree, [self._onto], f"{ticket.title}\n")
            beside = next((one.worker for one in open_assignments(gate) if one.run == self._run.id), None)
            with (
                unrecorded_checks(gate, config, candidate, ticket, stop_if_asked, beside or "") as run,
                tempfile.TemporaryDirectory() as folder,
            ):
                for name in due:
                    path, began = Path(folder, "log"), time.monotonic()
                    try:
                        with open(path, "wb") as log:
                            why = run(name, log).why
                    except GateError as error:
                        if error.code == "stopped":
                            raise
                        self._note(name, "could-not-run", error.message, path, decides=True)
                        break  # what kept it from running keeps them all
                    took = f"{why.message} It took {duration(time.monotonic() - began)}.".lstrip()
                    self._note(name, why.code, took, path, decides=chosen or config.checks[name].required)
        self._verdicts += [
            f"Check {name}: skipped. The change touches none of its paths."
            for name in names
            if name in skipped
        ]

    def account(self) -> str:
        return "\n\n".join(self._paragraphs())

    def _change(self, commit: str) -> Change | None:
        try:
            return examine(self._gate, self._ticket.branch, commit, self._ticket)
        except GateError as error:
            if error.code != "empty":
                raise
        self._onto, self._tree = commit, self._gate.git.tree_of(commit)
        return None

    def _replay(self, change: Change) -> None:
        parents = change.footing.parents if change.footing else ()
        if any(get_ticket(self._gate, parent).state != "merged" for parent in parents):
            self._onto = change.base
        candidate = self._history.merge(change.base, change.commit, self._onto)
        if candidate.clean:
            self._tree = candidate.tree
        else:
            self.conflicts, self._onto, self._tree = candidate.conflicts, change.base, change.tree

    def _note(self, name: str, status: str, remark: str, log: Path, *, decides: bool) -> None:
        self._verdicts.append(f"Check {name}: {status}. {remark}" + " It is not required." * (not decides))
        if status != PASSED:
            self.failed |= decides
            self._logs[name] = without_colors(file_tail(log, OUTPUT_BYTES))

    def _paragraphs(self) -> Iterator[str]:
        yield "\n".join(self._verdicts) or "This gate has no checks."
        if self._is_empty:
            yield "You have changed no file yet."
        if self.conflicts:
            branch = self._ticket.branch
            yield (
                f"Your change conflicts with what has landed on {branch} since you began, in"
                f" {one_line(some(list(self.conflicts)))}. So it was checked without that."
                " The conflict is dealt with after you finish."
            )
        blocking = {*FLAGS, *self._config.flags.block}
        flags = [each for each in self._found if each.code in blocking]
        yield _listed("Flags", "which block the landing until a person accepts them", flags)
        yield _listed(
            "Signals", "which a reviewer is shown", [each for each in self._found if each not in flags]
        )
        for name, output in self._logs.items():
            tail = output[-(OUTPUT_BYTES // len(self._logs)) :].strip()
            yield f"The end of the output of {name}:\n{tail}"


def _listed(kind: str, meaning: str, found: list[Flag]) -> str:
    lines = [f"{kind}, {meaning}:" if found else f"{kind}: none."]
    for each in found[:MOST_FINDINGS]:
        place = " " + ":".join(str(part) for part in (each.path, each.line) if part) if each.path else ""
        lines.append(one_line(f"- {each.code}{place}: {each.reason}")[:300])
    if rest := found[MOST_FINDINGS:]:
        lines.append(f"- and {len(rest):,} more: {', '.join(sorted({each.code for each in rest}))}")
    return "\n".join(lines)
