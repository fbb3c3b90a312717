"""What a squash keeps of its commits' messages: what people wrote for history, and nothing of agents' or of chat."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from gatekeeper.core.text import from_git, one_line, printable
from gatekeeper.review.carry import lower_commits
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, list_revisions, revision_commits
from gatekeeper.store.run_facts import saved_runs

_FORMAT = "--format=%H%x00%an <%ae> %at%x00%B%x00%(trailers)"
_TRAILER = re.compile(r"([A-Za-z0-9-]+)[ \t]*:\s*(.*)", re.DOTALL)
# Only the gate may say these. `Ticket: ABC-12` names something in another tracker.
_GATES_OWN = re.compile(r"(?i)(?:Reviewed-by|Approved-by-rule|Agent|Model):|Ticket:.*\bT-\d")
_WORKING_SUBJECT = re.compile(r"(?i)(?:fixup!|squash!|amend!|wip\b)")
# Git looks for trailers only above such a line, so a message could hide the gate's and show its own.
_DIVIDER = re.compile(r"(?m)^(?=---(?:\s|$)|\S+ -+ >8 -+$)")


@dataclass(frozen=True)
class _Message:
    author: str  # with the time of writing. A rebase changes nothing here, so it knows a commit's copies too
    text: str
    trailers: str  # the last paragraph of the text, if git takes that for trailers


def kept_of_messages(gate: Gate, revision: Revision, tip: str, title: str) -> tuple[list[str], list[str]]:
    """The paragraphs, and the trailers."""
    paragraphs, trailers = list[str](), list[str]()
    messages = _by_people(gate, revision, tip)
    for message in messages:
        subject, _, body = message.text.strip().removesuffix(message.trailers.strip()).partition("\n\n")
        footer = []
        for entry in re.split(r"\n(?![ \t])", message.trailers.strip()):
            if not (trailer := _TRAILER.fullmatch(entry)):
                footer.append(entry)  # such as BREAKING CHANGE, whose space git does not allow in a key
            elif not _GATES_OWN.match(line := one_line(f"{trailer[1]}: {trailer[2]}")):
                trailers.append(line)
        said = [text.strip("\n").rstrip() for text in (body, "\n".join(footer)) if text.strip()]
        is_titled = one_line(subject) == title or (len(messages) == 1 and not said)
        paragraphs += said if is_titled or _WORKING_SUBJECT.match(subject) else [subject.strip(), *said]
    return [_DIVIDER.sub(" ", printable(text)) for text in dict.fromkeys(paragraphs) if text], trailers


def _by_people(gate: Gate, revision: Revision, tip: str) -> list[_Message]:
    """Those of the ticket's own commits that first came in a person's revision, oldest first."""
    earlier = [each for each in list_revisions(gate, revision.ticket) if each.number <= revision.number]
    if all(each.run for each in earlier):
        return []
    commits = {each: revision_commits(gate, each) for each in earlier}
    messages = _read(gate, {sha for held in commits.values() for sha in held})
    unsubmitted = [
        gate.git.text("rev-list", run.snapshot, f"^{tip}", "--").split()
        for run in saved_runs(gate, revision.ticket)
        if not run.revision and gate.git.commit_of(run.snapshot)
    ]
    is_persons: dict[_Message, bool] = {}
    for each, held in commits.items():
        # A person may submit what a failed run left. And `submit -m` commits with a note for the reviewer.
        agents = {sha for left in unsubmitted if each.sha not in left for sha in left}
        for sha in held:
            is_note = sha == each.sha and messages[sha].text.strip() == each.message.strip()
            is_persons.setdefault(messages[sha], not (each.run or is_note or sha in agents))
    lower = lower_commits(gate, revision)
    options = ("--reverse", "--topo-order", "--no-merges")
    own = gate.git.text("rev-list", *options, revision.sha, f"^{tip}", f"^{revision.base}", "--").split()
    return [
        messages[sha] for sha in own if sha not in lower and sha in messages and is_persons[messages[sha]]
    ]


def _read(gate: Gate, commits: Collection[str]) -> dict[str, _Message]:
    asked = "".join(f"{sha}\n" for sha in commits).encode()
    fields = from_git(gate.git.run("log", "-z", "--no-walk", "--stdin", _FORMAT, data=asked))
    rows = fields.replace("\r\n", "\n").split("\0")
    return {rows[at]: _Message(*rows[at + 1 : at + 4]) for at in range(0, len(rows) - 1, 4)}
