"""`judge` alone: each row changes one landing that may happen, and names the codes that it must then give."""

import ast
import inspect

import pytest

from gatekeeper.policy import verdict
from gatekeeper.policy.evidence import (
    FAST_FORWARD,
    MERGE,
    OVERTAKEN,
    SQUASH,
    Candidate,
    Decision,
    Evidence,
    Footprint,
    Waiver,
)
from gatekeeper.policy.requirement import Requirement
from gatekeeper.policy.rules import PathRule, Rules
from gatekeeper.policy.standing import bar

EARLIER, NEWEST = 11, 12


def said(kind, subject="member", *, revision=NEWEST, accepted="", actor=None, bar=""):
    return Decision(kind, subject, revision, accepted, actor or subject, bar)


def touching(*covering, near=(), decisions=(), **footprint):
    """One path for each argument, which names the rules that cover it."""
    scopes = {f"path{index}": (tuple(names.split()), near, ()) for index, names in enumerate(covering)}
    approvals = [said("approve", person) for person in decisions]
    return {"footprint": Footprint(scopes, **footprint), "decisions": approvals}


APPROVAL, OBJECTION = said("approve"), said("request-changes", "peer")
CARRIED = {"decisions": [said("approve", revision=EARLIER)]}
FLAGGED = {"flags": {"secret": {"one", "two"}}}
DOCS = touching("docs", lines=10)
FAILING = {"check_results": {"tests": "failed"}}
RULES = {
    "protected": ("main",),
    "approvals": 1,
    "self_approval": True,
    "required_checks": {"tests": "definition"},
    "max_refs": 1,
    "max_commits": 1,
    "follows_upstream": False,
    "blocked_signals": (),
    "path_rules": [
        PathRule("docs", (), approvals=0, max_lines=10),
        PathRule("text", (), approvals=0),
        PathRule("one", (), approvals=1),
        PathRule("two", (), approvals=2),
        PathRule("auth", (), owners=("Alice", "bob")),
        PathRule("legal", (), owners=("carol",), approvals=0),
    ],
    "check_paths": {},
    "probed_checks": {},
    "globs_digest": "",
}
EVIDENCE = {
    "ticket": 1,
    "branch": "main",
    "how": SQUASH,
    "revision": NEWEST,
    "number": 2,
    "newest_number": 2,
    "tip_tree": "old",
    "landing_tree": "new",
    "candidate": Candidate("new"),
    "decisions": [APPROVAL],
    "carried": {},
    "contributors": {"dev"},
    "requests_elsewhere": [],
    "holds_work_of": {},
    "waits_for": {},
    "flags": {},
    "signals": set(),
    "flags_outdated": False,
    "active_run": None,
    "check_results": {"tests": "passed"},
    "waivers": [],
    "footprint": Footprint({}),
    "skipped_checks": set(),
    "unprobed": [],
    "passing_paths": [],
    "keeps_upstream": None,
    "missing_content": {},
}
TABLE = {
    "as it is": ({}, ""),
    "only asking": ({"landing_tree": None}, ""),
    "an older revision hides all else": ({"number": 1, "decisions": []}, "stale-revision"),
    "a conflict has nothing to check": (
        {"candidate": Candidate("x", ["a"]), "check_results": {}},
        "conflict",
    ),
    "lost content": ({"missing_content": {"0" * 64: "a.bin"}}, "lfs-missing"),
    "other files": ({"landing_tree": "other"}, "tree-mismatch"),
    "no change has nothing to check": ({"tip_tree": "new", "check_results": {}}, "empty"),
    "a join may change no file": ({"tip_tree": "new", "keeps_upstream": True, "how": MERGE}, ""),
    "a join without upstream": ({"keeps_upstream": False, "how": MERGE}, "drops-upstream"),
    "a squashed join": ({"keeps_upstream": True}, "drops-upstream"),
    "a request": ({"decisions": [APPROVAL, OBJECTION]}, "changes-requested"),
    "a request on a twin": ({"requests_elsewhere": [(2, "peer")]}, "changes-requested"),
    "a request, then approval": ({"decisions": [OBJECTION, said("approve", "peer")]}, ""),
    "a revoke ends no request": (
        {"decisions": [APPROVAL, OBJECTION, said("revoke", "peer")]},
        "changes-requested",
    ),
    "dismissed": ({"decisions": [APPROVAL, OBJECTION, said("dismiss", "peer", actor="dev")]}, ""),
    "dismissed without a say": (
        {"decisions": [APPROVAL, OBJECTION, said("dismiss", "peer", actor="dev", bar="No.")]},
        "changes-requested",
    ),
    "withdrawn without a say": ({"decisions": [APPROVAL, OBJECTION, said("dismiss", "peer", bar="No.")]}, ""),
    "a dismissal ends no approval": ({"decisions": [APPROVAL, said("dismiss", actor="dev")]}, ""),
    **{
        f"holds work that is {state}": ({"holds_work_of": {2: state}}, "depends-on")
        for state in ("open", "closed", "merged", OVERTAKEN)
    },
    **{
        f"waits for one that is {state}": ({"waits_for": {2: state}}, "depends-on")
        for state in ("open", "closed")
    },
    "no approval": ({"decisions": []}, "not-approved"),
    "revoked": ({"decisions": [APPROVAL, said("revoke")]}, "not-approved"),
    "approved without a say": ({"decisions": [said("approve", bar="No.")]}, "not-approved"),
    "one person twice": ({"approvals": 2, "decisions": [APPROVAL, APPROVAL]}, "not-approved"),
    "two people": ({"approvals": 2, "decisions": [APPROVAL, said("approve", "peer")]}, ""),
    "another change was approved": (CARRIED, "not-approved"),
    "carried": ({**CARRIED, "carried": {EARLIER: True}, "how": FAST_FORWARD}, ""),
    "carried from other commits": ({**CARRIED, "carried": {EARLIER: False}, "how": MERGE}, "not-approved"),
    "carried from other commits, squashed": ({**CARRIED, "carried": {EARLIER: False}}, ""),
    "a flag": (FLAGGED, "flagged"),
    "accepted": ({**FLAGGED, "decisions": [said("approve", accepted="one two")]}, ""),
    "more found since": ({**FLAGGED, "decisions": [said("approve", accepted="one")]}, "flagged"),
    "accepted without a say": (
        {**FLAGGED, "decisions": [APPROVAL, said("approve", "dev", accepted="one two", bar="No.")]},
        "flagged",
    ),
    "flags from other settings": ({"flags_outdated": True}, "flags-outdated"),
    "a run": ({"active_run": 3}, "run-active"),
    "no result": ({"check_results": {"style": "passed"}}, "check-missing"),
    **{
        f"a check that {status}": ({"check_results": {"tests": status}}, "check-failed")
        for status in ("failed", "timed-out", "could-not-run")
    },
    "waived": ({**FAILING, "waivers": [Waiver("tests", "member")]}, ""),
    "another check waived": ({**FAILING, "waivers": [Waiver("style", "member")]}, "check-failed"),
    "a lapsed waiver": ({**FAILING, "waivers": [Waiver("tests", "member", "No.")]}, "check-failed"),
    "a check for other paths": ({**FAILING, "skipped_checks": {"tests"}}, ""),
    "no owner": (touching("auth", decisions=["member", "peer"]), "not-approved"),
    "an owner": (touching("auth", "", decisions=["alice"]), ""),
    "an owner without a say": (
        {**touching("auth"), "decisions": [APPROVAL, said("approve", "bob", bar="No.")]},
        "not-approved",
    ),
    "an owner of another change": (
        {**touching("auth"), "decisions": [APPROVAL, said("approve", "bob", revision=EARLIER)]},
        "not-approved",
    ),
    "an owner of one rule in two": (touching("auth", "legal", decisions=["alice", "bob"]), "not-approved"),
    "an owner of each": (touching("auth", "legal", decisions=["bob", "carol"]), ""),
    "owners leave the usual number": (
        {**touching("auth", decisions=["bob"]), "approvals": 2},
        "not-approved",
    ),
    "owners outweigh approvals = 0": (touching("legal"), "not-approved"),
    "a rule asks for more": (touching("one two", decisions=["bob"]), "not-approved"),
    "and gets them": (touching("two", "docs", decisions=["bob", "peer"]), ""),
    "a rule asks for fewer": ({**touching("one", "docs", decisions=["bob"]), "approvals": 2}, ""),
    "but not for other paths": ({**touching("one", "", decisions=["bob"]), "approvals": 2}, "not-approved"),
    "nor past another rule's limit": (
        {**touching("one", "docs", lines=11, decisions=["bob"]), "approvals": 2},
        "not-approved",
    ),
    "nearly an owner's path": (touching("", near=("auth",), decisions=["member"]), "not-approved"),
    "nobody": (DOCS, ""),
    "nobody, with no limit": (touching("text", lines=10**6), ""),
    "nobody, nearly covered": (touching("", near=("docs",)), "not-approved"),
    "nobody, one path not covered": (touching("docs", ""), "not-approved"),
    "nobody, under a stricter rule too": (touching("docs one"), "not-approved"),
    "nobody, past the lower limit": (touching("docs", "text", lines=11), "not-approved"),
    "nobody, lines unknown": (touching("text", uncounted=["path0"]), "not-approved"),
    "nobody, a flag": ({**DOCS, **FLAGGED}, "not-approved flagged"),
    "nobody, a signal": ({**DOCS, "signals": {"stub"}}, "not-approved"),
    "nobody, not examined": ({**DOCS, "flags_outdated": True}, "not-approved flags-outdated"),
    "nobody, a probe to come": ({**DOCS, "unprobed": ["tests"]}, "not-approved"),
    "nobody, a check to come": ({**DOCS, "check_results": {}}, "check-missing"),
    "nobody, a failed check": ({**DOCS, **FAILING}, "check-failed"),
    "nobody, a waiver": ({**DOCS, **FAILING, "waivers": [Waiver("tests", "member")]}, "not-approved"),
    "nobody, a needless waiver": ({**DOCS, "waivers": [Waiver("tests", "member")]}, ""),
    "nobody, a request": ({**DOCS, "decisions": [OBJECTION]}, "changes-requested"),
    "nobody, a join": ({**DOCS, "keeps_upstream": True, "how": MERGE}, "not-approved"),
    "nobody, other paths in history": ({**DOCS, "passing_paths": ["a"], "how": MERGE}, "not-approved"),
    "nobody, other paths squashed away": ({**DOCS, "passing_paths": ["a"]}, ""),
    "a person waits for no probe or signal": (
        {**DOCS, "decisions": [APPROVAL], "unprobed": ["tests"], "signals": {"stub"}},
        "",
    ),
    "a push in pr mode": ({"follows_upstream": True, "decisions": []}, "not-approved follows-upstream"),
    "asking early in pr mode": (
        {"follows_upstream": True, "decisions": [], "landing_tree": None},
        "not-approved",
    ),
    "asking when ready in pr mode": ({"follows_upstream": True, "landing_tree": None}, "follows-upstream"),
    "every reason is given": (
        {**FLAGGED, **FAILING, "decisions": [OBJECTION], "active_run": 3},
        "changes-requested not-approved flagged run-active check-failed",
    ),
}


def case(changes):
    assert changes.keys() <= {*EVIDENCE, *RULES}
    evidence, rules = (
        {key: changes.get(key, value) for key, value in usual.items()} for usual in (EVIDENCE, RULES)
    )
    return Evidence(**evidence), Rules(**rules)


@pytest.mark.parametrize(("changes", "codes"), TABLE.values(), ids=TABLE)
def test_the_verdict(changes, codes):
    refusals = verdict.judge(*case(changes))
    assert [refusal.code for refusal in refusals] == codes.split()
    assert all(refusal.message and "gatekeeper " in refusal.next_step for refusal in refusals)


@pytest.mark.parametrize(
    ("changes", "person", "helps"),
    [
        (touching("auth"), "member", False),
        (touching("auth"), "alice", True),
        (touching("auth two"), "member", True),
        (touching("auth two", decisions=["peer"]), "member", False),
        (touching("two", decisions=["peer"]), "peer", False),
        (touching("auth", decisions=["peer"]), "bob", True),
    ],
)
def test_whose_approval_helps(changes, person, helps):
    assert Requirement(*case(changes)).is_helped_by(person) == helps


def test_the_table_has_every_code():
    tuples = (node for node in ast.walk(ast.parse(inspect.getsource(verdict))) if isinstance(node, ast.Tuple))
    firsts = {node.elts[0].value for node in tuples if isinstance(node.elts[0], ast.Constant)}
    assert firsts - {None} == {code for _, codes in TABLE.values() for code in codes.split()}


@pytest.mark.parametrize(
    ("actor", "lost_role", "self_approval", "barred"),
    [
        ("member", False, False, False),
        ("dev", False, True, False),
        ("dev", False, False, True),
        ("member", True, True, True),
        ("agent:critic", False, True, True),
    ],
)
def test_who_has_a_say(actor, lost_role, self_approval, barred):
    assert bool(bar(actor, lost_role=lost_role, contributors={"dev"}, self_approval=self_approval)) == barred
