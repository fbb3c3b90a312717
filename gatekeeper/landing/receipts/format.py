"""The kinds of receipt, and the fields that are read back."""

from __future__ import annotations

from typing import Any

from gatekeeper.policy.names import HEADS

RECEIPT_TYPE = "urn:gatekeeper:receipt:v1"
LANDING, BEFORE_SIGNING, ACKNOWLEDGED, BRANCH = "landing", "before-signing", "acknowledged", "branch"
# A commit can have several, after a restore or a rewind. The one that says most comes first.
KINDS = (LANDING, BEFORE_SIGNING, "import", "seed", ACKNOWLEDGED, BRANCH)


class Receipt:
    def __init__(self, statement: dict[str, Any]) -> None:
        self.statement = statement
        (subject,), self.facts = statement["subject"], statement["predicate"]
        self.commit: str = subject["digest"]["gitCommit"]
        self.tree: str = subject["digest"]["gitTree"]
        self.branch: str = subject["annotations"]["sourceRefs"][0].removeprefix(HEADS)
        self.kind: str = self.facts["kind"]
        self.old: str | None = self.facts["old"]
        self.move = (self.branch, self.old, self.commit, self.kind)

    @staticmethod
    def read(statement: dict[str, Any]) -> Receipt | None:
        """None if the statement is something else."""
        match statement:
            case {
                "subject": [
                    {"digest": {"gitCommit": str(), "gitTree": str()}, "annotations": {"sourceRefs": [str()]}}
                ],
                "predicate": {"kind": kind, "old": str() | None},
            } if statement.get("predicateType") == RECEIPT_TYPE and kind in KINDS:
                return Receipt(statement)
        return None
