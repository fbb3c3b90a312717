"""Who must approve one landing, once the rules by path have had their say. The strictest wins."""

from __future__ import annotations

from gatekeeper.policy.evidence import SQUASH, Evidence
from gatekeeper.policy.names import count, some
from gatekeeper.policy.rules import PathRule, Rules
from gatekeeper.policy.standing import counting_approvals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection


class Requirement:
    def __init__(self, evidence: Evidence, rules: Rules, how: str | None = None) -> None:
        self._evidence, self._how = evidence, how or evidence.how
        scopes = evidence.footprint.scopes
        touched = {name for scope in set(scopes.values()) for name in (*scope[0], *scope[1])}
        applying = [rule for rule in rules.path_rules if rule.name in touched]
        self.owners = {rule.name: rule.owners for rule in applying if rule.owners}
        self.objections: dict[str, str] = {}  # by rule: why its `approvals = 0` does not hold
        numbers = {}
        for rule in applying:
            if rule.approvals == 0 and (why := self._objection(rule, rules)):
                self.objections[rule.name] = why
            numbers[rule.name] = rule.approvals or 0
            if rule.approvals is None or rule.name in self.objections:
                numbers[rule.name] = rules.approvals
        usual = 0 if scopes and all(covering for covering, _, _ in scopes.values()) else rules.approvals
        self.approvals = max(usual, 1 if self.owners else 0, *numbers.values())
        # The rules that ask for this number, if it is not the usual one.
        self.set_by = [name for name in numbers if numbers[name] == self.approvals != rules.approvals]
        lenient = [rule.name for rule in applying if rule.approvals == 0]
        if others := [path for path, (covering, _, _) in scopes.items() if set(covering).isdisjoint(lenient)]:
            self.objections = dict.fromkeys(lenient, f"it also changes {some(others, 3)}")
        self.approvers = tuple(approval.subject for approval in counting_approvals(evidence, self._how))
        # The rules that stand in for people. There are none once enough people have approved anyway.
        stand_in = self.approvals == 0 and len(self.approvers) < rules.approvals
        self.approving_rules = tuple(sorted(numbers)) if stand_in else ()

    @property
    def is_met(self) -> bool:
        return self.is_met_by(self.approvers)

    def is_met_by(self, people: Collection[str]) -> bool:
        return len(set(people)) >= self.approvals and not self.missing_owners(people)

    def is_helped_by(self, person: str) -> bool:
        """Whether this person's approval would bring the landing nearer."""
        before, after = self.missing_owners(self.approvers), self.missing_owners([*self.approvers, person])
        return person not in self.approvers and (
            after != before or len(self.approvers) + bool(before) < self.approvals
        )

    def missing_owners(self, people: Collection[str]) -> dict[str, tuple[str, ...]]:
        """By rule. One of each rule's owners must be among the people."""
        names = {person.casefold() for person in people}
        return {
            rule: owners
            for rule, owners in self.owners.items()
            if names.isdisjoint(map(str.casefold, owners))
        }

    def _objection(self, rule: PathRule, rules: Rules) -> str:
        """Why this change needs a person in spite of the rule. So does whatever the gate cannot tell."""
        evidence, footprint = self._evidence, self._evidence.footprint
        if evidence.flags:
            return f"it is flagged {some(list(evidence.flags))}"
        if evidence.signals:
            return f"it has the signal {some(sorted(evidence.signals))}"
        if evidence.flags_outdated:
            return "it has not been examined under today's settings"
        if footprint.uncounted:
            return f"a binary file, link or submodule has no lines to count ({some(footprint.uncounted, 3)})"
        if evidence.lfs_paths:
            return f"a file in Git LFS has no lines to count ({some(evidence.lfs_paths, 3)})"
        if rule.max_lines is not None and footprint.lines > rule.max_lines:
            return f"it changes {count(footprint.lines, 'line')}, and max_lines is {rule.max_lines:,}"
        for check in evidence.required_checks(rules):
            if check in evidence.waived and evidence.check_results.get(check) != "passed":
                return f"check {check} was waived, and did not pass"
        if evidence.unprobed:
            return f"the probes of check {some(evidence.unprobed)} have no clear result"
        if evidence.keeps_upstream is not None:
            return "it joins upstream's history"
        if self._how != SQUASH and evidence.passing_paths:
            return f"its commits also touch {some(evidence.passing_paths, 3)}"
        return ""
