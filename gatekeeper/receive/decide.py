"""Decides a push. Imports only `core` and `policy`, and of those only what is cheap."""

from __future__ import annotations

from gatekeeper.core.claims import AWAIT_SEED
from gatekeeper.core.database import get_meta
from gatekeeper.core.history import Commit, History
from gatekeeper.policy import refs
from gatekeeper.policy.names import HEADS, ZERO, shell_word, ticket_name
from gatekeeper.policy.problem import Command, Problem
from gatekeeper.policy.refs import Update, submit_command
from gatekeeper.policy.rules import Rules
from gatekeeper.receive.imports import IMPORT, is_recorded_import
from gatekeeper.receive.landings import LandingSplitter, Step


class Ruling:
    """The decision on a set of ref updates. It reads the gate and changes nothing."""

    def __init__(
        self,
        history: History,
        rules: Rules,
        updates: list[Update],
        *,
        remote: str,
        clone_of: int | None,
        may_seed: bool,
    ) -> None:
        self.history, self.rules, self.remote = history, rules, remote
        self.clone_of, self.may_seed = clone_of, may_seed
        self.refusals: list[tuple[Update, Problem]] = []
        self.steps: list[Step] = []
        self.outdated: set[int] = set()  # tickets whose flags must be looked for again
        self.submissions: list[Update] = []
        self.unsubmitted: list[Update] = []  # free branches, if the push brings work to them alone
        self._accepted_tips: list[str] = []
        if len(updates) > rules.max_refs:
            self._refuse(updates[0], self._too_large("refs", rules.max_refs))
            return
        kinds: dict[str, list[Update]] = {
            refs.PROTECTED: [],
            refs.FREE: [],
            refs.TAG: [],
            refs.SUBMISSION: [],
        }
        for update in updates:
            kind = self._alias(update) or refs.classify(update, rules, remote, clone_of)
            if isinstance(kind, Problem):
                self._refuse(update, kind)
            else:
                kinds[kind].append(update)
        self.submissions = kinds[refs.SUBMISSION]
        # Read even when no protected branch is pushed: one that is an alias would move with its target.
        self._tips = {branch: history.git.read_ref(HEADS + branch) for branch in rules.protected}
        for update in kinds[refs.PROTECTED]:
            self._protected(update)
        for update in kinds[refs.TAG]:
            self._refuse(update, self._tag(update))
        if self._count_commits(kinds[refs.FREE] + self.submissions) and not self.submissions:
            self.unsubmitted = kinds[refs.FREE]

    def _refuse(self, update: Update, refusal: Problem | None) -> None:
        if refusal:
            self.refusals.append((update, refusal))

    def _alias(self, update: Update) -> Problem | None:
        if (
            update.ref.startswith("refs/")
            and ".." not in update.ref
            and self.history.git.is_symbolic(update.ref)
        ):
            reason = f"{update.ref} is a symbolic ref: a push to it would move another ref."
            return Problem("reserved-ref", reason, Command("doctor"))
        return None

    def _too_large(self, what: str, limit: int) -> Problem:
        reason = f"This push has more than {limit:,} {what}. Push in parts, or raise limits.{what}."
        return Problem("too-large", reason, Command("config get", f"limits.{what}"))

    def _count_commits(self, updates: list[Update]) -> int:
        if not updates:
            return 0
        limit, tips = self.rules.max_commits, dict.fromkeys(update.new for update in updates)
        known = ["--not", "--branches", *self._accepted_tips]
        commits = int(self.history.ask("rev-list", "--count", f"-{limit + 1}", *tips, *known, "--"))
        if commits > limit:
            self._refuse(updates[0], self._too_large("commits", limit))
        return commits

    def _protected(self, update: Update) -> None:
        branch, refused = update.ref.removeprefix(HEADS), len(self.refusals)
        if update.old != (self._tips[branch] or ZERO):
            reason = f"{branch} moved while this push was on its way."
            self._refuse(update, self._behind("non-fast-forward", reason, update, branch))
        elif update.old == ZERO:
            self._refuse(update, self._create(update, branch))
        elif is_recorded_import(self.history, branch, update.old, update.new):
            self.steps.append(Step(branch, IMPORT, update.old, update.new))
        elif update.old != update.new:
            self._advance(update, branch)
        if len(self.refusals) == refused:
            self._accepted_tips.append(update.new)

    def _create(self, update: Update, branch: str) -> Problem | None:
        others = [tip for tip in self._tips.values() if tip]
        if self.may_seed and get_meta(self.history.connection, AWAIT_SEED) == branch:
            how = "seed"
        elif is_recorded_import(self.history, branch, ZERO, update.new):
            how = IMPORT
        elif any(self.history.on_first_parent_line(update.new, tip) for tip in others):
            how = "create"
        else:
            reason = f"{branch} is protected, so it must start at a commit that landed on a protected branch."
            start = (
                f"git push {shell_word(self.remote)} {shell_word(f'{others[0]}:{update.ref}')}"
                if others
                else ""
            )
            return Problem("unreviewed", reason, start or Command("doctor"))
        self.steps.append(Step(branch, how, ZERO, update.new))
        return None

    def _advance(self, update: Update, branch: str) -> None:
        commits = self.history.commits(update.new, update.old, self.rules.max_commits + 1)
        line = _first_parent_line(commits, update.new)
        if len(commits) > self.rules.max_commits:
            self._refuse(update, self._too_large("commits", self.rules.max_commits))
        elif line and line[0].parents[:1] == [update.old]:
            splitter = LandingSplitter(self.history, self.rules, branch, self._how_to_submit(update, branch))
            splitter.run(update.old, line)
            self.steps += splitter.steps
            self.outdated |= splitter.outdated
            self.refusals += [(update, refusal) for refusal in splitter.refusals]
        elif any(update.old in commit.parents for commit in commits.values()):
            reason = (
                f"This merges {branch} into the work, which would take its tip off its first-parent line."
            )
            self._refuse(update, self._behind("foxtrot", reason, update, branch))
        else:
            reason = f"This would drop commits from {branch}."
            self._refuse(update, self._behind("non-fast-forward", reason, update, branch))

    def _behind(self, code: str, reason: str, update: Update, branch: str) -> Problem:
        """For a push that does not build on the tip. If it is a ticket's work, `merge` can place it."""
        row = self.history.connection.execute(
            "SELECT ticket FROM revisions JOIN tickets ON tickets.id = ticket WHERE sha = ? AND state = 'open'",
            (update.new,),
        ).fetchone()
        if row:
            return Problem(code, reason, Command("merge", ticket_name(row[0])), row[0])
        if code == "foxtrot":
            return Problem(code, reason, self._how_to_submit(update, branch))
        return Problem(code, reason, f"git fetch {shell_word(self.remote)} {shell_word(branch)}")

    def _how_to_submit(self, update: Update, branch: str) -> str:
        """Work from a ticket's clone belongs to that ticket, and must not be sent to open another."""
        query = "SELECT id FROM tickets WHERE id = ? AND state = 'open' AND branch = ?"
        row = self.clone_of and self.history.connection.execute(query, (self.clone_of, branch)).fetchone()
        return submit_command(self.remote, update.new, ticket_name(row[0]) if row else branch)

    def _tag(self, update: Update) -> Problem | None:
        if update.old != ZERO or self.history.git.read_ref(update.ref):
            return Problem("non-fast-forward", "A tag never moves. Use a new name.", "git tag --list")
        commit = self.history.git.commit_of(update.new)
        landed = [*(tip for tip in self._tips.values() if tip), *self._accepted_tips]
        if commit and not self.history.ask("rev-list", "-1", commit, "--not", *landed, "--"):
            return None
        reason = "A tag must name a commit that has landed on a protected branch."
        step = submit_command(self.remote, commit, self.rules.protected[0]) if commit else "git tag --list"
        return Problem("unreviewed", reason, step)


def _first_parent_line(commits: dict[str, Commit], new: str) -> list[Commit]:
    """Oldest first."""
    line = []
    commit = commits.get(new)
    while commit:
        line.append(commit)
        commit = commits.get(commit.parents[0]) if commit.parents else None
    return line[::-1]
