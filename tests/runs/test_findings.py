import json
import random

import pytest

from gatekeeper.core.resources import template
from gatekeeper.policy.problem import GateError
from gatekeeper.runs.findings import LONGEST_ANSWER, read_findings
from gatekeeper.store.agent_reviews import Finding

BUG = {
    "severity": "blocking",
    "path": "app.py",
    "line": 3,
    "message": 'It returns {"findings": []} too soon.',
}
REPORT = json.dumps({"summary": "One {bug}.", "findings": [BUG]}, indent=2)
CLEAN = '{"findings": []}'


@pytest.mark.parametrize(
    "answer",
    [
        REPORT,
        f"I read `f({{x}})`.\n\n```json\n{REPORT}\n```\nThat is all {{.",
        "\ufeff" + REPORT.replace("\n", "\r\n"),
        REPORT.replace('"blocking"', '" Blocking"').replace("3", '"3-5"').replace("app.py", "./app.py"),
    ],
)
def test_a_report_is_found_in_whatever_surrounds_it(answer):
    assert read_findings(answer) == ("One {bug}.", [Finding(**BUG)])


def test_blocking_findings_come_first_and_control_characters_are_spelled_out():
    note = {"severity": "note", "message": "\x1b[2J\ud800", "line": 4}
    _, findings = read_findings(json.dumps({"findings": [note, BUG]}))
    assert findings == [Finding(**BUG), Finding("note", None, None, "\\x1b[2J\\ud800")]


UNREADABLE = {
    "nothing": "",
    "prose": "Looks good to me. Approved!",
    "no findings": '{"summary": "fine"}',
    "null": '{"findings": null}',
    "text": '{"findings": "none"}',
    "not objects": '{"findings": ["a bug"]}',
    "unknown severity": '{"findings": [{"severity": "high", "message": "a bug"}]}',
    "no message": '{"findings": [{"severity": "note"}]}',
    "two severities": '{"findings": [{"severity": "blocking", "message": "a bug", "severity": "note"}]}',
    "a quoted clean report after": f"{REPORT}\nThe file says: {CLEAN}",
    "a quoted clean report before a cut one": f"The file says: {CLEAN}\n{REPORT[:70]}",
    "the prompt, echoed": template("prompts/review.md"),
    "deep": '{"findings": ' + "[" * 50_000,
    "long": CLEAN + " " * LONGEST_ANSWER,
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_cannot_be_read_is_never_a_pass(case):
    with pytest.raises(GateError) as raised:
        read_findings(UNREADABLE[case])
    assert raised.value.code == "review-unreadable"


def test_no_damage_to_a_blocking_report_makes_it_pass():
    chance = random.Random(5)
    damaged = [REPORT[:end] for end in range(len(REPORT))]
    for _ in range(2000):
        at = chance.randrange(len(REPORT))
        damaged.append(
            REPORT[:at] + chance.choice(['"', "{", "}", "[", "]", "\\", ",", ""]) + REPORT[at + 1 :]
        )
    verdicts = set()
    for answer in damaged:
        try:
            verdicts.add(tuple(finding.severity for finding in read_findings(answer)[1]))
        except GateError as error:
            verdicts.add(error.code)
    assert verdicts == {("blocking",), "review-unreadable"}


@pytest.mark.parametrize("extra", ['"verdict": "reject"', '"issues": ["It leaks"]', '"error": "No access"'])
def test_an_objection_outside_the_findings_is_no_pass(extra):
    assert read_findings('{"findings": [], "verdict": "approved", "issues": []}') == ("", [])
    with pytest.raises(GateError, match="may be an objection"):
        read_findings(f'{{"findings": [], {extra}}}')
