"""Sending a run's work to the gate as it goes, so that a lost worker costs only the step that it was in."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from gatekeeper.clones import saving
from gatekeeper.clones.bulk import find_bulk, leave_out_bulk
from gatekeeper.clones.handover import hand_over
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import ignored_work
from gatekeeper.clones.workspace import settled
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.progress import Progress
from gatekeeper.runs.trial import refuse_untriable
from gatekeeper.store.tickets import Ticket
from gatekeeper.workers.link import Lease
from gatekeeper.workers.mirror import Mirror

_SENT = "refs/gatekeeper/sent/"
_LONGEST_PAUSE = 30.0  # some agents report no steps


def last_sent(mirror: Mirror, ticket: Ticket) -> list[str]:
    """The tree of it."""
    commit = mirror.git.read_ref(_SENT + ticket.name)
    return [mirror.git.tree_of(commit)] if commit else []


class Uploads:
    """One at a time and in order, beside the turn."""

    def __init__(self, mirror: Mirror, lease: Lease, ticket: Ticket, run: str, progress: Progress) -> None:
        self._mirror, self._lease, self._ticket, self._progress = mirror, lease, ticket, progress
        self._message = f"Unfinished work of {run}: {ticket.title}"
        self._thread = ThreadPoolExecutor(1)
        self._known: list[str] = list(lease.task["commits"])
        self._sent: object = None
        self._queued = threading.Event()
        self._pause = min(_LONGEST_PAUSE, lease.task["lease"] / 2)
        self._due = time.monotonic() + self._pause
        self._failures = 0

    def keep_up(self, *, stepped: bool) -> None:
        """Returns at once."""
        if (stepped or time.monotonic() > self._due) and not self._queued.is_set():
            self._due = time.monotonic() + self._pause
            self._queued.set()
            self._submit(self._send_step).add_done_callback(self._tell_of_failure)

    def send_for_trial(self) -> None:
        def send(clone: TicketClone) -> None:
            with clone.git() as git:
                refuse_untriable(clone, git, work := clone.survey(git))
                self._send(clone, git, work, ignored_work(clone, git, work))

        self._submit(send).result()

    def send_last(self, *, to_submit: bool) -> None:
        """What only this clone can show to be unfit for a revision is refused here, once the rest is sent."""

        def send(clone: TicketClone) -> None:
            with settled(clone) as git:
                work = clone.survey(git, () if to_submit else leave_out_bulk(clone, git))
                self._send(clone, git, work, ignored_work(clone, git, work))
                saving.refuse_unsavable(clone, git, work)
                if to_submit:
                    saving.refuse_unfit_for_review(clone, git, work)
                saving.save_side_work(clone, git)  # so that the next run does not send it again
                saving.warn_of_work_left_out(clone, git, work)

        self._submit(send).result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _submit(self, send: Callable[[TicketClone], None]) -> Future[None]:
        def attend() -> None:
            self._queued.clear()
            with (
                self._mirror.reopened() as own,
                (clone := TicketClone(own, self._ticket, self._progress)).lock(),
            ):
                send(clone)

        return self._thread.submit(attend)

    def _send_step(self, clone: TicketClone) -> None:
        """It tidies nothing, since the agent is there."""
        with clone.git() as git:
            self._send(clone, git, clone.survey(git, find_bulk(clone, git)), [])

    def _send(self, clone: TicketClone, git: ShieldedGit, work: Work, ignored: list[str]) -> None:
        """With stashes and other branches, since each upload replaces the one before."""
        mirror, sides = clone.gate, saving.import_side_work(clone, git)
        assert isinstance(mirror, Mirror)
        if (state := (work.tree, work.head, work.merging, sides, ignored)) == self._sent:
            return
        handover = replace(hand_over(clone, git, work, self._message), sides=sides, ignored=ignored)
        mirror.send_work(self._lease, handover, self._known)
        mirror.git.run("update-ref", _SENT + self._ticket.name, handover.files)
        self._known, self._sent = [*self._lease.task["commits"], handover.files], state

    def _tell_of_failure(self, sent: Future[None]) -> None:
        """Files that change as they are read can fail one, so only a second in a row is told of."""
        error = None if sent.cancelled() or self._lease.is_lost else sent.exception()
        self._failures = self._failures + 1 if error else 0
        if error:
            layout = self._mirror.layout
            self._mirror.log.failure("work.not-sent", error, ticket=self._ticket.name)
            if self._failures == 2:
                cause = explain_failure(error, layout.log, layout.database)
                self._progress.warn(f"The work so far could not be sent to the gate. {cause.message}")
