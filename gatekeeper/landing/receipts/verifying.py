"""Whether signed receipts account for a branch. It needs a repository and a key, and no gate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from securesystemslib.signer import Key

from gatekeeper.core.git import Git
from gatekeeper.core.view import View
from gatekeeper.landing.receipts.envelopes import Sealed
from gatekeeper.landing.receipts.format import ACKNOWLEDGED, BRANCH, KINDS, LANDING, Receipt
from gatekeeper.landing.receipts.keys import KEYS_NOTE, Keyring
from gatekeeper.landing.receipts.notes import Notes, read_notes
from gatekeeper.policy.names import RECEIPTS
from gatekeeper.policy.problem import Advice, Command, GateError

MISSING, ALTERED, OTHER_KEY = "receipt-missing", "receipt-altered", "receipt-other-key"


@dataclass
class Gap:
    """Commits in a row that no receipt accounts for."""

    code: str
    commit: str
    commits: int = 1
    at_tip: bool = False
    signer: str | None = None  # of a receipt by another key


class Tally(View):
    """How the signed landings were allowed. Each number counts landings."""

    def __init__(self, receipts: list[Receipt]) -> None:
        landings = [receipt.facts for receipt in receipts if receipt.kind == LANDING]
        approved = [each["approvals"] for each in landings if not each["rules"]]
        checks = [each["checks"] for each in landings]
        self.approved = len(approved)
        self.authenticated = sum(all(one["authenticated"] for one in each) for each in approved)
        self.by_rule = len(landings) - len(approved)
        self.waived = sum(any("waiver" in check for check in each) for each in checks)
        self.unchecked = sum(all(check["status"] == "skipped" for check in each) for each in checks)
        self.flagged = sum(bool(each["flags"]) for each in landings)
        self.by_agents = sum(any(run["role"] == "work" for run in each["runs"]) for each in landings)
        self.unconfined = sum(
            any(one.get("confined") is False for one in (*each["runs"], *each["checks"])) for each in landings
        )


def walk_branch(
    git: Git, tip: str, trusted: Key | str | None, branch: str | None, named: str | None
) -> Walk | None:
    """None if there are no receipts at all. `named` is the tip's local name, which need not be a protected one."""
    if not (notes := read_notes(git, git.commit_of(RECEIPTS))):
        return None
    if branch is None and named and any(receipt.branch == named for receipt in _claimed_receipts(notes)):
        branch = named
    walk = Walk(git, notes, trusted, tip)
    walk.run(branch)
    return walk


def _key_in_force(ring: Keyring, trusted: Key | str | None) -> Key | None:
    """The trusted key, or the last that it handed over to. With none trusted, the one that the notes announce.

    None if only an id is trusted, and the notes do not have that key.
    """
    key = _the_one(ring, ring.newest()) if trusted is None else trusted
    if isinstance(key, str):
        key = ring.keys.get(key)
    passed = set[str]()
    while key and (successors := ring.successors(key) - passed):
        passed.add(key.keyid)
        key = _the_one(ring, sorted(successors))
    return key


def _the_one(ring: Keyring, names: list[str]) -> Key | None:
    if len(names) > 1:
        reason = f"These receipts have more than one key: {', '.join(names)}."
        step = Advice(
            "Ask the gate's owner for what `gatekeeper key` prints, then run:", Command("verify --key FILE")
        )
        raise GateError("several-keys", reason, step)
    return ring.keys[names[0]] if names else None


def judge_note(commit: str, lines: list[bytes], key: Key | None) -> tuple[list[Receipt], Gap]:
    """The note's true receipts, best first, and what is wrong with the commit if none of them serves."""
    receipts, gap = [], Gap(MISSING, commit)
    for sealed in map(Sealed.read, lines):
        if sealed.key_ids and not (key and key.keyid in sealed.key_ids):
            gap = gap if gap.code == ALTERED else Gap(OTHER_KEY, commit, signer=sealed.key_ids[0])
        elif (
            key
            and sealed.is_signed_by(key)
            and (one := Receipt.read(sealed.statement))
            and one.commit == commit
        ):
            receipts.append(one)
        else:
            gap = Gap(ALTERED, commit)
    return sorted(receipts, key=lambda receipt: KINDS.index(receipt.kind)), gap


class Walk:
    """From a tip to the start of its branch. A receipt names the tip before it, and so covers all in between.

    Commit ids bind their history, so the receipts lead on where a shallow clone has no commits.
    """

    def __init__(self, git: Git, notes: Notes, trusted: Key | str | None, tip: str) -> None:
        ring = Keyring(notes.get(KEYS_NOTE, []))
        self._notes, self.key, self.tip = notes, _key_in_force(ring, trusted), tip
        self.key_is_unknown = not (
            self.key and self.key.keyid in ring.keys
        )  # as to notes from before a rotation
        listing = git.text("rev-list", "--no-commit-header", "--format=%H %T %P", tip, "--")
        self._commits = {words[0]: words[1:3] for words in map(str.split, listing.split("\n"))}
        self.branch: str | None = None
        self.receipts: list[Receipt] = []  # newest first
        self.gaps: list[Gap] = []  # newest first
        self.newer = 0  # signed moves of the branch after the tip

    def run(self, branch: str | None) -> None:
        """With no branch, it is the one that the newest receipt names."""
        self.branch, seen, in_gap = branch, set(), False
        position: str | None = self.tip
        while position and position not in seen:
            seen.add(position)
            found, gap = judge_note(position, self._notes.get(position, []), self.key)
            tree, *parent = self._commits.get(position, [None])
            if any(tree not in (None, each.tree) for each in found):
                found, gap = [], Gap(ALTERED, position)
            if receipt := next((each for each in found if branch in (None, each.branch)), None):
                self.branch = self.branch or receipt.branch
                self.receipts.append(receipt)
                if receipt.kind == BRANCH and found[0].kind != BRANCH:  # on into the branch that it came from
                    self.receipts.append(receipt := found[0])
                branch, position, in_gap = receipt.branch, receipt.old, False
            else:
                self._note_gap(gap, in_gap)
                position, in_gap = next(iter(parent), None), True
        if position:  # an acknowledged rewind leads in a circle once the commit's first receipt is gone
            self.gaps.append(Gap(MISSING, position))
        if not self.gaps:
            self.newer = self._count_newer(seen)

    @property
    def kinds(self) -> dict[str, int]:
        counted = Counter(receipt.kind for receipt in self.receipts)
        return {kind: counted[kind] for kind in KINDS}

    @property
    def acknowledged(self) -> list[Receipt]:
        return [receipt for receipt in self.receipts if receipt.kind == ACKNOWLEDGED]

    def _note_gap(self, gap: Gap, in_gap: bool) -> None:
        """A landing can be several commits. Those without a note belong to the nearest bad note above them."""
        if not in_gap or gap.code != MISSING:
            gap.at_tip = not self.receipts
            self.gaps.append(gap)
            return
        self.gaps[-1].commits += 1
        if self.gaps[-1].code == MISSING:
            self.gaps[-1].commit = gap.commit

    def _count_newer(self, seen: set[str]) -> int:
        elsewhere = {commit: self._notes[commit] for commit in self._notes.keys() - seen}
        following = {
            each.old: each.commit for each in _claimed_receipts(elsewhere) if each.branch == self.branch
        }
        position, newer = self.tip, 0
        while position := following.pop(position, ""):
            newer += bool(judge_note(position, elsewhere.get(position, []), self.key)[0])
        return newer


def _claimed_receipts(notes: Notes) -> Iterator[Receipt]:
    """With no look at their signatures."""
    statements = (Sealed.read(line).statement for lines in notes.values() for line in lines)
    return filter(None, map(Receipt.read, statements))
