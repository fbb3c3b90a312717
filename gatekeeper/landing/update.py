"""Bringing a ticket onto its branch's new tip, or onto the newest revisions of the tickets that it stands on."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from gatekeeper.clones import conflicts, workspace
from gatekeeper.core.evidence import joined_commit
from gatekeeper.core.history import History
from gatekeeper.core.progress import Progress
from gatekeeper.core.text import one_line, to_git
from gatekeeper.policy.evidence import FAST_FORWARD, MERGE
from gatekeeper.policy.names import saved_prefix, some
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo import rebasing
from gatekeeper.repo.identity import identity
from gatekeeper.repo.rebasing import Stack
from gatekeeper.review import chains
from gatekeeper.review.carry import lower_commits, same_change
from gatekeeper.review.submit import require_idle, submit_commit
from gatekeeper.review.tickets import require_open
from gatekeeper.store import revisions
from gatekeeper.store.agent_reviews import carry_agent_review
from gatekeeper.store.board import landed_as
from gatekeeper.store.footings import footings_of, is_join
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landing_of
from gatekeeper.store.revisions import Revision
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.store.upstream import list_proposals

CURRENT, UPDATED, CLONE_UPDATED, CONFLICT = "current", "updated", "clone-updated", "conflict"
MOST_OTHERS = 8


@dataclass(frozen=True)
class Conflict:
    onto: str  # in words
    paths: list[str]
    others: list[Ticket]  # whose work it conflicts with


@dataclass(frozen=True)
class Update:
    outcome: str  # `updated` made a revision; `clone-updated` left the result in the clone, to be submitted
    onto: str
    notes: list[str] = field(default_factory=list)
    conflict: Conflict | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "onto": self.onto,
            "notes": self.notes,
            "conflicts": self.conflict.paths if self.conflict else [],
            "conflicts_with": [other.name for other in self.conflict.others] if self.conflict else [],
        }


def rebase_ticket(gate: Gate, ticket: Ticket, *, lay_out_conflict: bool = True) -> Update:
    """A clean update makes a revision. A conflict is left in the clone, or else raised; the revision stays."""
    update = _Updater(gate, ticket, lay_out=lay_out_conflict).run()
    gate.log.info("ticket-updated", ticket=ticket.name, actor=gate.actor, **update.as_json())
    return update


class _Updater:
    def __init__(self, gate: Gate, ticket: Ticket, above: tuple[int, ...] = (), *, lay_out: bool) -> None:
        self.lay_out = lay_out
        self.gate, self.ticket, self.above = gate, require_open(gate, ticket), above
        self.tip = self.onto = gate.tip(ticket.branch)
        self.onto_name = ticket.branch
        self.notes: list[str] = []
        self.lower: list[Ticket] = []  # whose commits the revision holds, from the bottom up

    def run(self) -> Update:
        """It holds one ticket's lock at a time, so a slow clone delays only those that stand on it."""
        gate, ticket, stack = self.gate, self.ticket, None
        require_idle(gate, ticket)
        if revision := revisions.newest_revision(gate, ticket.id):
            stack = self._stack(revision.sha)
            self._refuse_buried_work(revision, stack)
            self._find_footing(revision, stack)
        with gate.lock(f"update-{ticket.name}"):
            if (revisions.newest_revision(gate, ticket.id), gate.tip(ticket.branch)) == (revision, self.tip):
                require_idle(gate, ticket)
                return self._move(revision, stack) if revision and stack else self._clone_alone()
        return _Updater(gate, ticket, self.above, lay_out=self.lay_out).run()  # one moved meanwhile

    def _move(self, revision: Revision, stack: Stack) -> Update:
        gate, ticket = self.gate, self.ticket
        if not self._drops(stack) and gate.git.is_ancestor(self.onto, revision.sha):
            return self._submit(revision, revision.sha)
        replayed = rebasing.replay(gate, stack.base, revision.sha, self.onto)
        if not replayed.clean:
            return self._conflict(revision, stack, replayed.conflicts)
        if replayed.tree == gate.git.tree_of(self.onto) and not self._ends_divergence():
            reason = f"{ticket.name} changes nothing: {self.onto_name} already has all of it."
            raise GateError("empty", reason, Command("ticket close", ticket.name))
        return self._submit(revision, self._rebased(stack, replayed.tree))

    def _stack(self, head: str) -> Stack:
        gate = self.gate
        if self._ends_divergence():
            return rebasing.read_stack(gate, head, self.tip, lambda _: False)
        # A ticket with the very same commit is a twin, not something that this one stands on.
        own = {self.ticket.id, *(twin.ticket for twin in revisions.revisions_of_commit(gate, head))}
        landed = self._landed_upstream(head)

        def is_foreign(sha: str) -> bool:
            owners = set(revisions.commit_owners(gate, [sha]).values()) - own
            return sha in landed or is_join(gate, sha) or not all(map(self._may_be_ported, owners))

        return rebasing.read_stack(gate, head, self.tip, is_foreign)

    def _may_be_ported(self, owner: int) -> bool:
        """Commits that are on another protected branch as they are belong to whoever brings them here."""
        landing = landing_of(self.gate, owner)
        return bool(
            landing and landing.branch != self.ticket.branch and landing.kind in (FAST_FORWARD, MERGE)
        )

    def _landed_upstream(self, head: str) -> set[str]:
        """The commits of an earlier revision whose pull request was squashed while the work went on."""
        gate, landed = self.gate, set()
        history = History(gate.git, gate.db.conn)
        published = {proposal.revision for proposal in list_proposals(gate, self.ticket.id)}
        for earlier in revisions.list_revisions(gate, self.ticket.id):
            was_published = earlier.id in published and earlier.sha != head
            if was_published and same_change(history, earlier, self.tip, self.tip):
                landed.update(revisions.revision_commits(gate, earlier))
        return landed

    def _refuse_buried_work(self, revision: Revision, stack: Stack) -> None:
        """Another ticket's commits on top of this one's cannot be dropped, and a copy would pass for its own."""
        lower = {} if self._ends_divergence() else lower_commits(self.gate, revision)
        for sha in filter(lower.__contains__, stack.parents):
            if (other := get_ticket(self.gate, lower[sha])).state != "merged":
                reason = f"{self.ticket.name} has commit {sha[:12]} of {other.name} among its own."
                step = "Drop that commit with `git rebase -i`, or squash it into your own, then submit again."
                raise GateError("depends-on", reason, step)

    def _find_footing(self, revision: Revision, stack: Stack) -> None:
        """An open ticket underneath stays underneath, so it goes onto the tip first."""
        gate = self.gate
        owners = dict.fromkeys(revisions.commit_owners(gate, stack.lower).values())
        self.lower = [get_ticket(gate, number) for number in owners if number != self.ticket.id]
        still_open = [other for other in self.lower if other.state == "open"]
        if chains.is_chained(gate, self.ticket):
            still_open = self._outside_chain(revision, still_open)
            if self._stand_on_parents():
                if still_open:
                    reason = (
                        f"{self.ticket.name} holds work of {still_open[0].name}, but does not come after it."
                    )
                    raise GateError("depends-on", reason, Command("ticket show", still_open[0].name))
                return
        if not still_open:
            return
        *rest, top = still_open
        if top.id in self.above or top.branch != self.ticket.branch:
            raise self._stands_on(top, "cannot be moved along with it", "ticket show")
        footing = self._brought_up_to_date(top)
        beneath = revisions.commit_owners(gate, revisions.revision_commits(gate, footing)).values()
        if apart := [other for other in rest if other.id not in beneath]:
            raise self._stands_on(apart[0], f"is apart from {top.name}, so one must land first", "review")
        self.onto, self.onto_name = footing.sha, f"revision {footing.number} of {top.name}"

    def _outside_chain(self, revision: Revision, lower: list[Ticket]) -> list[Ticket]:
        """Those that neither are in the footing, which is replaced as a whole, nor will be in the next one."""
        gate = self.gate
        beneath = gate.git.text("rev-list", revision.base, f"^{self.tip}", "--").split()
        inside = {*revisions.commit_owners(gate, beneath).values()}
        inside |= {
            other.id for other in chains.ancestors(gate, self.ticket) if other.branch == self.ticket.branch
        }
        return [other for other in lower if other.id not in inside]

    def _stand_on_parents(self) -> bool:
        """False if it has no parent to stand on, and so goes onto the tip."""
        gate, ticket = self.gate, self.ticket
        parents = chains.parents_to_stand_on(gate, ticket)
        for parent in parents:
            if parent.state == "closed":
                raise self._stands_on(parent, "was closed", "ticket reopen")
            if parent.id not in self.above and chains.is_behind(gate, parent):
                self._brought_up_to_date(parent)
        commits = {parent: sha for parent, sha in chains.newest_commits(gate, parents).items() if sha}
        if commits:
            self.onto = chains.make_footing(gate, ticket, commits, self.tip)
            self.onto_name = " and ".join(
                f"revision {revisions.get_revision(gate, parent.id).number} of {parent.name}"
                for parent in parents
                if parent.id in commits
            )
        return bool(commits)

    def _brought_up_to_date(self, lower: Ticket) -> Revision:
        revision = revisions.get_revision(self.gate, lower.id)
        if revision.base != self.tip or chains.is_behind(self.gate, lower):
            update = _Updater(self.gate, lower, (*self.above, self.ticket.id), lay_out=self.lay_out).run()
            if update.outcome == UPDATED:
                self.notes += [*update.notes, f"{lower.name}, which it stands on, was updated first."]
            elif update.outcome != CURRENT:
                raise self._stands_on(lower, f"conflicts with {update.onto}", "ticket update")
        return revisions.get_revision(self.gate, lower.id)

    def _stands_on(self, lower: Ticket, trouble: str, command: str) -> GateError:
        reason = f"{self.ticket.name} stands on {lower.name}, which {trouble}."
        return GateError("depends-on", reason, Command(command, lower.name))

    def _drops(self, stack: Stack) -> bool:
        """Whether some of the commits underneath must go: their ticket landed, was amended or was closed."""
        return not all(self.gate.git.is_ancestor(sha, self.onto) for sha in reversed(stack.lower))

    def _ends_divergence(self) -> bool:
        """Upstream's commits must land as they are, so such a ticket is merged and never rebased."""
        return joined_commit(self.gate.db.conn, self.ticket.id) is not None

    def _rebased(self, stack: Stack, tree: str) -> str:
        gate, ticket = self.gate, self.ticket
        if not self._ends_divergence() and (copied := rebasing.rebase_each(gate, stack, self.onto, tree)):
            return copied
        if not self._drops(stack):
            message = f"Bring {ticket.name} up to date\n"
            return gate.git.commit_tree(tree, [self.onto, stack.head], message, identity(gate))
        self.notes.append("Its commits do not apply one by one, so they were joined into one.")
        return rebasing.copy_commit(gate, next(iter(stack.parents)), tree, self.onto, identity(gate))

    def _submit(self, old: Revision, commit: str) -> Update:
        gate, ticket = self.gate, self.ticket
        # The author stays, so that updating somebody's ticket does not count as having worked on it.
        submission = submit_commit(
            gate,
            ticket,
            commit,
            author=old.author,
            run=old.run,
            message=f"Revision {old.number}, moved onto {self.onto_name} by {gate.actor}.",
            refresh_base=True,
            rebases=old,
        )
        # With a ticket underneath that has not landed, the change itself may differ, unless that was its base.
        was_own_change = old.base in footings_of(gate, ticket.id)
        if submission.created and (was_own_change or all(other.state == "merged" for other in self.lower)):
            carry_agent_review(gate, old, submission.revision)
        self.notes += submission.notes
        try:  # with no new revision too: an earlier update may have been killed just here
            conflicts.follow_revision(gate, ticket, Progress.into(self.notes))
        except GateError as error:  # the revision is made, and must still be reported and checked
            gate.log.failure("clone-not-updated", error, ticket=ticket.name)
            self.notes.append(Advice("Its clone was left as it is.", error.message, "Next:", error.next_step))
        return Update(UPDATED if submission.created else CURRENT, self.onto_name, self.notes)

    def _conflict(self, revision: Revision, stack: Stack, expected: list[str]) -> Update:
        gate, ticket, work, base = self.gate, self.ticket, revision.sha, stack.base
        if not self.lay_out:
            reason = f"{ticket.name} conflicts with {self.onto_name} in {one_line(some(expected))}."
            raise GateError("conflict", reason, Command("ticket update", ticket.name, "--run"))
        ref = f"{saved_prefix(ticket.id)}update-{os.urandom(4).hex()}"
        conflicts.follow_revision(gate, ticket, Progress.into(self.notes))
        if workspace.has_unsubmitted_work(gate, ticket):
            work = workspace.snapshot(gate, ticket, ref, f"Work in {ticket.name}'s clone before an update")
            base = self._stack(work).base
        if gate.git.is_ancestor(self.onto, work) and not self._drops(self._stack(work)):
            paths = conflicts.unresolved_paths(gate, ticket)  # an earlier update laid it out
        else:
            history = None if self._drops(stack) else revision.sha
            paths = conflicts.lay_out_conflict(
                gate,
                ticket,
                onto=self.onto,
                base=base,
                work=work,
                history=history,
                holds_more=work != revision.sha,
            )
            if work != revision.sha:
                self.notes.append(f"The clone's unsubmitted work is still in it, and saved at {ref} too.")
        return self._left_in_clone(
            sorted({*paths, *rebasing.marked_paths(gate, work, expected)}), revision.base
        )

    def _clone_alone(self) -> Update:
        """For a ticket that has no revision yet."""
        gate, ticket = self.gate, self.ticket
        if not os.path.isdir(gate.layout.clone(ticket.id)):
            return Update(CURRENT, self.onto_name)
        if not workspace.has_unsubmitted_work(gate, ticket):
            self._stand_on_parents()
            workspace.reset_clone(gate, ticket, self.onto)
            return Update(CURRENT, self.onto_name)
        if footings_of(gate, ticket.id):
            reason = f"{ticket.name}'s clone holds work on top of its parents, and follows them once it is submitted."
            raise GateError("depends-on", reason, Command("submit", ticket.name))
        paths = workspace.merge_into_clone(gate, ticket, self.tip)
        return self._left_in_clone(paths, ticket.started_from or self.tip)

    def _left_in_clone(self, paths: list[str], base: str) -> Update:
        if not paths:
            return Update(CLONE_UPDATED, self.onto_name, self.notes)
        conflict = Conflict(self.onto_name, paths, self._others(base, paths))
        return Update(CONFLICT, self.onto_name, self.notes, conflict)

    def _others(self, base: str, paths: list[str]) -> list[Ticket]:
        """The tickets that have changed these files since `base`, newest first, and those underneath."""
        gate, wanted = self.gate, set(map(to_git, paths))
        since = gate.git.text("rev-list", "--first-parent", self.tip, f"^{base}", "--").split()
        landed = [
            get_ticket(gate, number)
            for number in landed_as(gate, since)
            if wanted & revisions.revision_paths(gate, revisions.get_revision(gate, number))
        ]
        return list({other.id: other for other in [*self.lower, *landed]}.values())[:MOST_OTHERS]
