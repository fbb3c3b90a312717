"""Everything that the verdict on one landing rests on.

These are plain classes because importing dataclasses would double a hook's start-up time.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gatekeeper.policy.rules import Rules

    # For one path: the rules that cover it, those that nearly do, and the checks that it calls for.
    # A rule that nearly covers a path makes its demands of it, but spares it nothing.
    Scope = tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]

FAST_FORWARD, MERGE, SQUASH = "fast-forward", "merge", "squash"
# In place of a lower ticket's state: it landed, and the upper one's change is out of date.
OVERTAKEN = "overtaken"


class Decision:
    """One review that changes somebody's standing on a ticket."""

    def __init__(
        self, kind: str, subject: str, revision: int, accepted: str, actor: str, bar: str = ""
    ) -> None:
        self.kind = kind  # approve, request-changes, revoke or dismiss
        self.subject = subject
        self.revision = revision  # the revision's row id
        self.accepted = accepted.split()  # fingerprints of flags
        self.actor = actor
        self.bar = bar  # why the actor has no say today, if they have none


class Waiver:
    def __init__(self, check: str, actor: str, lapse: str = "") -> None:
        self.check = check
        self.actor = actor
        self.lapse = lapse  # why it does not count today, if it does not


class Candidate:
    """A change replayed on a tip. With conflicts, `tree` holds their markers and must not land."""

    def __init__(self, tree: str, conflicts: list[str] | None = None) -> None:
        self.tree = tree
        self.clean = conflicts is None
        self.conflicts = conflicts or []


class Footprint:
    """The paths in which a candidate differs from the tip, on both sides of each rename."""

    def __init__(self, scopes: dict[str, Scope], lines: int = 0, uncounted: list[str] | None = None) -> None:
        self.scopes = scopes
        self.lines = lines  # added and removed
        self.uncounted = uncounted or []  # binary files, links and submodules

    def skipped_checks(self, rules: Rules) -> set[str]:
        return set(rules.check_paths) - {name for _, _, checks in self.scopes.values() for name in checks}


class Evidence:
    def __init__(
        self,
        *,
        ticket: int,
        branch: str,
        how: str,
        revision: int,
        number: int,
        newest_number: int,
        tip_tree: str,
        landing_tree: str | None,
        candidate: Candidate,
        decisions: list[Decision],
        carried: dict[int, bool],
        contributors: set[str],
        requests_elsewhere: list[tuple[int, str]],
        holds_work_of: dict[int, str],
        waits_for: dict[int, str],
        flags: dict[str, set[str]],
        signals: set[str],
        flags_outdated: bool,
        active_run: int | None,
        check_results: dict[str, str],
        waivers: list[Waiver],
        footprint: Footprint,
        skipped_checks: set[str],
        unprobed: list[str],
        passing_paths: list[str],
        keeps_upstream: bool | None = None,
        lfs_paths: list[str] | None = None,
        missing_content: dict[str, str] | None = None,
    ) -> None:
        self.ticket = ticket
        self.branch = branch
        self.how = how
        self.revision = revision
        self.number = number
        self.newest_number = newest_number
        self.tip_tree = tip_tree
        self.landing_tree = landing_tree  # None when asking whether the candidate could land
        self.candidate = candidate
        self.decisions = decisions  # oldest first
        self.carried = carried  # earlier revision with the same change -> its commits match one for one
        self.contributors = contributors
        self.requests_elsewhere = requests_elsewhere  # (ticket, reviewer), on this same commit
        self.holds_work_of = holds_work_of  # ticket -> its state
        self.waits_for = waits_for  # ticket that has not landed -> its state
        self.flags = flags  # code -> the fingerprints of its findings
        self.signals = signals  # the codes of those that do not block
        self.flags_outdated = flags_outdated
        self.active_run = active_run
        self.check_results = check_results  # name -> status, on the candidate's tree
        self.waivers = waivers
        self.waived = {waiver.check for waiver in waivers if not waiver.lapse}
        self.footprint = footprint
        self.skipped_checks = skipped_checks  # the candidate touches none of their paths
        # Only `approvals = 0` asks for these two, and without such a rule they are left empty.
        self.unprobed = unprobed  # checks whose probes could still raise a signal
        self.passing_paths = passing_paths  # touched by the commits, and not by the candidate
        self.keeps_upstream = keeps_upstream  # None, unless the ticket is to end a divergence from upstream
        self.lfs_paths = lfs_paths or []  # where it writes or replaces a Git LFS pointer
        self.missing_content = missing_content or {}  # digest -> path, of LFS content that the gate lacks

    def required_checks(self, rules: Rules) -> list[str]:
        return [name for name in rules.required_checks if name not in self.skipped_checks]
