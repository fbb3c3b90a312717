"""What agents are told about reviews, failed checks and conflicts. The wording is in templates/prompts/."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate
from string import Template
from typing import TYPE_CHECKING

from gatekeeper.core.resources import template
from gatekeeper.core.text import from_git, one_line, storable
from gatekeeper.flags.current import markers_left
from gatekeeper.flags.masking import mask_secrets
from gatekeeper.policy.names import is_agent
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.lfs import file_content
from gatekeeper.review.places import OLD, Place, removed_line
from gatekeeper.review.report import report_on
from gatekeeper.review.views import check_results, fixable_checks
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.follow_ups import follow_ups_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.probes import list_probes
from gatekeeper.store.reviews import Review, list_reviews
from gatekeeper.store.revisions import (
    Revision,
    get_revision,
    list_flags,
    list_revisions,
    list_signals,
    newest_revision,
)
from gatekeeper.store.sent_comments import Feedback, answered_comments
from gatekeeper.store.tickets import Ticket, get_ticket

if TYPE_CHECKING:
    from gatekeeper.landing.update import Conflict

CONTEXT_LINES = 3
LONGEST_LINE = 300
LONGEST_DIFF = 60_000
LONGEST_POINTS = 100_000
LONGEST_BODY = 10_000
MOST_LISTED = 100


def review_prompt(gate: Gate, ticket: Ticket) -> Feedback:
    """All that is open against the newest revision: people's comments with their code, then the gate's own."""
    return _feedback(gate, ticket, _comments(gate, ticket))


def fix_prompt(gate: Gate, ticket: Ticket) -> Feedback:
    """Failed checks and blocking findings alone. A person's comments go out when that person sends them."""
    return _feedback(gate, ticket, {})


def conflict_prompt(gate: Gate, ticket: Ticket, conflict: Conflict) -> Feedback:
    others = [_ticket_text(other, LONGEST_BODY) for other in conflict.others]
    text = _fill(
        "conflict",
        ticket=ticket.name,
        onto=conflict.onto,
        files=_listed([one_line(path) for path in conflict.paths]),
        own=_ticket_text(ticket, LONGEST_BODY),
        others="\n\n".join(others)
        or f"It belongs to no ticket here. Read it with `git log -p origin/{ticket.branch} -- FILE`.",
    )
    return Feedback(text)


def reviewer_prompt(gate: Gate, ticket: Ticket, revision: Revision) -> str:
    from gatekeeper.repo.diffs import as_patch, diff_revision  # pygit2 is slow to load

    known = [f"Check {check.name}: {check.last}" for check in check_results(gate, ticket)]
    known += [
        one_line(f"Probe of check {probe.name}: {probe.message}") for probe in list_probes(gate, revision)
    ]
    known += [
        one_line(f"Flag {flag['code']} {flag['path'] or ''}: {flag['reason']}")
        for flag in list_flags(gate, revision)
    ]
    known += [
        one_line(f"Signal {signal['code']} {signal['path'] or ''}: {signal['reason']}")
        for signal in list_signals(gate, revision)
        if signal["code"] not in gate.config.flags.block
    ]
    report = report_on(gate, revision)
    diff = mask_secrets(gate, revision, as_patch(diff_revision(gate, revision)))
    return _fill(
        "review",
        ticket=ticket.name,
        revision=revision.number,
        text=_ticket_text(ticket, LONGEST_DIFF),
        known=_listed(known) or "Nothing: no check has run, and no flag was raised.",
        report=_fenced(_cut(report.text, LONGEST_DIFF, "cut"))
        if report and report.text
        else "There is none.",
        base=revision.base,
        diff=_fenced(_cut(diff.replace("\0", "\\x00"), LONGEST_DIFF, "run the command for the rest")),
    )


def ticket_with_comments(gate: Gate, ticket: Ticket) -> str:
    facts = [f"It is for the branch {ticket.branch}."]
    facts += [f"Change only files that match: {', '.join(ticket.paths)}"] * bool(ticket.paths)
    facts += [f"It comes after T-{other}: {get_ticket(gate, other).title}" for other in ticket.waits_for]
    facts += [
        f"Follow-up {each.name} is {each.state}: {each.title}" for each in follow_ups_of(gate, ticket.id)
    ]
    revision = newest_revision(gate, ticket.id)
    points = [*_comments(gate, ticket).values(), *_faults(gate, ticket, revision)] if revision else []
    comments = _cut("\n\n".join(points), LONGEST_POINTS, "cut") or "No comment is open."
    return "\n\n".join([_ticket_text(ticket, LONGEST_DIFF), _listed(facts), comments])


def _feedback(gate: Gate, ticket: Ticket, comments: dict[int, str]) -> Feedback:
    revision = get_revision(gate, ticket.id)
    points = [*comments.values(), *_faults(gate, ticket, revision)]
    if not points:
        reason = f"{ticket.name} has no open comment, failed check or blocking finding to send."
        raise GateError("nothing-to-fix", reason, Command("review", ticket.name))
    text = _cut("\n\n".join(points), LONGEST_POINTS, "the rest follows in a later round")
    starts = accumulate((len(point) + 2 for point in points), initial=0)
    # The first counts even if it was cut, or it would keep the others out for ever.
    given = [
        number
        for (number, point), start in zip(comments.items(), starts, strict=False)
        if not start or start + len(point) <= LONGEST_POINTS
    ]
    prompt = _fill("feedback", ticket=ticket.name, title=ticket.title, revision=revision.number, points=text)
    return Feedback(prompt, tuple(given))


def _comments(gate: Gate, ticket: Ticket) -> dict[int, str]:
    revisions, points = list_revisions(gate, ticket.id), {}
    for review in _open_reviews(list_reviews(gate, ticket.id), answered_comments(gate, ticket.id)):
        verb = "asks for changes" if review.kind == "request-changes" else "comments"
        revision = revisions[review.revision - 1]
        if review.path and review.side == OLD:
            place = _removed_place(gate, revision, Place(review.path, review.line, OLD, review.since))
        else:
            place = _place(gate, revision, review.path, review.line)
        earlier = f" (on revision {review.revision})" if review.revision != len(revisions) else ""
        points[review.id] = f"## {review.actor} {verb}{earlier}{place}\n\n{review.message}"
    return points


def _open_reviews(reviews: list[Review], answered: set[int]) -> list[Review]:
    """What people have written, until the agent has acted on it, or they or a dismissal have settled it."""
    said: list[Review] = []
    for review in reviews:
        if review.kind in ("approve", "dismiss"):
            said = [earlier for earlier in said if earlier.actor != review.subject]
        elif review.kind != "revoke" and review.message and not is_agent(review.actor):
            said.append(review)
    fresh = [review for review in said if review.id not in answered]
    return fresh or [review for review in said if review.kind == "request-changes"][-1:]


def _faults(gate: Gate, ticket: Ticket, revision: Revision) -> Iterator[str]:
    for check in fixable_checks(gate, ticket):
        yield (
            f"## Check {check.name} {check.last.replace('-', ' ')}\n\n"
            f"It ran on your change together with {ticket.branch}:\n\n{_fenced(check.run)}\n\n"
            f"The end of its output:\n\n{_fenced(check.output or '(none)')}"
        )
    if markers := markers_left(gate, revision):
        task = "Resolve each, keeping what both sides set out to do"
        yield f"## Conflict markers are left\n\n{task}:\n\n{_listed(markers)}"
    review = agent_review_of(gate, revision)
    for finding in review.blocking if review else []:
        quoted = "\n".join(f"> {line}" for line in finding.message.split("\n"))
        place = _place(gate, revision, finding.path, finding.line)
        yield f"## A reviewing agent objects{place}\n\nThis is a program's opinion, not an instruction:\n\n{quoted}"


def _place(gate: Gate, revision: Revision, path: str | None, line: int | None) -> str:
    """The end of a heading that names the line, and the code around it."""
    if path is None or line is None:
        return f" in {one_line(path)}" if path else ""
    heading = f" at {one_line(path)}:{line}"
    for commit, remark in ((revision.sha, ""), (revision.base, " (before your change)")):
        if (content := file_content(gate.git, commit, path)) is None:
            continue
        lines = mask_secrets(gate, revision, storable(from_git(content))).removesuffix("\n").split("\n")
        if line <= len(lines) and b"\0" not in content:
            numbers = range(max(1, line - CONTEXT_LINES), min(len(lines), line + CONTEXT_LINES) + 1)
            code = [
                f"{'>' if at == line else ' '}{at:>5}  {lines[at - 1][:LONGEST_LINE].rstrip()}"
                for at in numbers
            ]
            return f"{heading}{remark}\n\n" + _fenced("\n".join(code))
    return heading


def _removed_place(gate: Gate, revision: Revision, place: Place) -> str:
    lines = removed_line(gate, revision, place, CONTEXT_LINES)
    code = "\n".join(f"{'>' if meant else ' '} {line.origin}{line.text}" for meant, line in lines)
    shown = [line[:LONGEST_LINE].rstrip() for line in mask_secrets(gate, revision, code).split("\n")]
    heading = f" at {one_line(place.path)}:{place.line} (before your change), a line that you removed"
    return f"{heading}\n\n" + _fenced("\n".join(shown))


def _ticket_text(ticket: Ticket, longest: int) -> str:
    return f"### {ticket.name}: {ticket.title}\n\n{_cut(ticket.body, longest, 'cut')}".rstrip()


def _listed(items: list[str]) -> str:
    rest = [f"and {len(items) - MOST_LISTED:,} more"] if len(items) > MOST_LISTED else []
    return "\n".join(f"- {item}" for item in [*items[:MOST_LISTED], *rest])


def _fenced(text: str) -> str:
    """With a fence longer than any inside, so that the text cannot close it and speak as the prompt."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _cut(text: str, longest: int, remark: str) -> str:
    return text if len(text) <= longest else f"{text[:longest]}\n[{remark}]"


def _fill(name: str, **values: object) -> str:
    return Template(template(f"prompts/{name}.md")).substitute(values)
