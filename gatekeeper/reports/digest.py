"""A revision's evidence in a line, for choosing what to read first. It asks only the database."""

from __future__ import annotations

from collections import Counter

from gatekeeper.core.view import View
from gatekeeper.policy.evidence import Evidence
from gatekeeper.policy.names import SIGNALS, count
from gatekeeper.review.views import UNMET
from gatekeeper.store.board import finding_counts, size_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.probes import KINDS, list_probes
from gatekeeper.store.revisions import Revision

GOOD, BAD, WARN, QUIET = "good", "bad", "warn", "quiet"
RISKY = 3  # the least risk that can be marked
_FLAG_RISK, _CHECK_RISK = 4, 2
_SIGNAL_RISKS = {  # the others count 1
    "unfinished": 5,
    "test-aware": 5,
    "old-tests-fail": 4,
    "tests-changed": 3,
    "stub": 3,
    "tests-prove-nothing": 2,
    "error-swallowed": 2,
    "lint-silenced": 2,
    "new-dependency": 2,
    "large-change": 2,
}
_PROBE_MARKS = {
    ("old-tests", "good"): (GOOD, "old tests pass"),
    ("new-tests", "good"): (GOOD, "new tests fail on the old code"),
    ("new-tests", "weak"): (QUIET, "new tests do not load on the old code"),
    **{
        (kind, outcome): (WARN, f"{kind} probe {outcome.replace('-', ' ')}")
        for kind in KINDS
        for outcome in ("unclear", "could-not-run")
    },
}


class Digest(View):
    def __init__(
        self, gate: Gate, revision: Revision, evidence: Evidence, checks: dict[str, str], probing: bool
    ) -> None:
        """`checks` has the last status of each that applies."""
        found = finding_counts(gate, revision) if evidence.signals else {}
        self.size = size_of(gate, revision)._asdict()
        self.checks = checks
        self.checked_on_tip = all(status == "missing" for status in checks.values()) or bool(
            evidence.check_results
        )
        self.flags = sorted(evidence.flags)
        signals = [code for code in found if code in SIGNALS and code not in self.flags]
        self.signals = {code: found[code] for code in sorted(signals, key=lambda code: -_risk_of(code))}
        self.probes = [
            {"check": each.name, "kind": each.kind, "outcome": each.outcome}
            for each in (list_probes(gate, revision) if checks else [])
        ]
        self.probing = probing
        self.examined = not evidence.flags_outdated
        self.risk = (
            _FLAG_RISK * len(self.flags)
            + sum(map(_risk_of, self.signals))
            + _CHECK_RISK * any(status in UNMET for status in checks.values())
        )
        self.riskiest = False  # the inbox compares

    def says(self, code: str) -> bool:
        return code in self.flags or code in self.signals

    @property
    def extent(self) -> str:
        lines = "" if self.size["added"] is None else " +{added:,} -{removed:,}".format_map(self.size)
        return count(self.size["files"], "file") + lines

    @property
    def marks(self) -> list[tuple[str, str]]:
        """Each a tone and a few words."""
        found = [(BAD, f"flag {code}") for code in self.flags]
        found += [
            (WARN, code if times == 1 else f"{code} ({times:,})") for code, times in self.signals.items()
        ]
        found += [(BAD, "not fully examined")] * (not self.examined)
        return [*self._check_marks(), *self._probe_marks(), *(found or [(GOOD, "no flags or signals")])]

    def _probe_marks(self) -> list[tuple[str, str]]:
        """Their bad news is a signal, and outweighs another check's good news."""
        seen = {(probe["kind"], probe["outcome"]) for probe in self.probes}
        marks = [mark for key, mark in _PROBE_MARKS.items() if key in seen and (key[0], "bad") not in seen]
        return [*marks, (QUIET, "probing")] if self.probing else marks

    def _check_marks(self) -> list[tuple[str, str]]:
        statuses = Counter(self.checks.values())
        if not statuses:
            return [(QUIET, "no checks")]
        when = "" if self.checked_on_tip else " on an earlier tip"
        if set(statuses) == {"passed"}:
            return [(GOOD, f"{'checks' if len(self.checks) > 1 else 'check'} passed{when}")]
        return [
            (QUIET, f"{name} not run")
            if status == "missing"
            else (BAD if status in UNMET else QUIET, f"{name} {status.replace('-', ' ')}")
            for name, status in self.checks.items()
            if status != "passed"
        ]


def _risk_of(signal: str) -> int:
    return _SIGNAL_RISKS.get(signal, 1)
