"""A ticket on the terminal, drawn from the same data that `--json` prints."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from gatekeeper.cli import output
from gatekeeper.cli.diff_view import patch_lines, summary_lines
from gatekeeper.cli.findings_view import (
    Lines,
    agent_review_lines,
    check_lines,
    flag_lines,
    follow_up_line,
    quoted,
    report_lines,
)
from gatekeeper.cli.output import Span
from gatekeeper.cli.ticket_facts import ticket_facts
from gatekeeper.core.formats import ago
from gatekeeper.policy.names import approved_by
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.repo.diffs import FileDiff
    from gatekeeper.review.views import RevisionView, TicketView

STATE_STYLES = {"open": "green", "merged": "magenta", "closed": "dim"}
_REVIEW_VERBS = {
    "approve": ("approved", "green"),
    "request-changes": ("asked for changes to", "red"),
    "comment": ("commented on", ""),
    "revoke": ("revoked their approval at", "yellow"),
    "dismiss": ("dismissed {subject}'s request at", "yellow"),
}


def heading_lines(view: TicketView) -> Lines:
    yield [(view.id, "bold yellow"), "  ", (view.title, "bold")]
    about = f" · for {view.branch} · opened by {view.author} {ago(view.created_at)}"
    yield [(view.state, STATE_STYLES[view.state]), (about, "dim")]
    for label, value in (
        ("clone", view.clone),
        ("after", ", ".join(view.after)),
        ("paths", " ".join(view.paths)),
        *ticket_facts(view),
    ):
        if value:
            yield [(f"{label}: ", "dim"), value]
    if view.body:
        yield []
        yield from quoted(view.body)


def revision_line(revision: RevisionView) -> list[Span]:
    source = revision.author + (f" ({revision.model})" if revision.model else "")
    source += f" in {revision.run}" if revision.run else ""
    about = f"  by {source}, {ago(revision.created_at)}"
    return [f"revision {revision.number}  ", (revision.commit[:12], "yellow"), (about, "dim")]


def review_lines(view: TicketView) -> Lines:
    for review in view.reviews:
        verb, style = _REVIEW_VERBS[review["kind"]]
        if review["kind"] == "dismiss" and review["subject"] == review["actor"]:
            verb = "withdrew their request at"
        place = f" at {review['path']}" if review["path"] else ""
        place += f":{review['line']}" if review["line"] else ""
        place += " (a removed line)" if review["side"] == "old" else ""
        accepted = f", accepting {', '.join(review['accepted'])}" if review["accepted"] else ""
        what = f" revision {review['revision']}{place}{accepted}"
        yield [f"{review['actor']} ", (verb.format(subject=review["subject"]), style), what]
        yield from quoted(review["message"])
    for waiver in view.waivers:
        lapsed = view.state == "open" and waiver["tree"] != view.candidate_tree
        yield [
            f"{waiver['actor']} ",
            ("waived", "yellow"),
            f" {waiver['name']}",
            " for another tree" * lapsed,
            f", which no longer counts: {waiver['lapsed']}" if waiver["lapsed"] and not lapsed else "",
        ]
        yield from quoted(waiver["reason"])


def standing_lines(view: TicketView) -> Lines:
    if landing := view.landing:
        yield [("landed", "magenta"), f" on {view.branch} as {landing['commit'][:12]} ({landing['how']})"]
    if view.rules:
        yield [f"approved by {approved_by(view.approvers, view.rules)}"]
    if need := view.agent_needs:
        yield [("needs ", "yellow"), (f"[{need.code}] ", "bold"), need.message]
    for blocker in view.blockers:
        yield [("needs ", "yellow"), (f"[{blocker.code}] ", "bold"), blocker.message]
    if view.lands_when_ready and view.blockers:
        yield [("It lands by itself as soon as it is ready.", "magenta")]
    if view.published_on:
        yield [("published", "magenta"), f" upstream on {view.published_on}"]
    if handover := view.handover:
        yield [("stopped ", "yellow"), (f"[{handover.code}] ", "bold"), handover.message]
    if view.ready:
        yield [("ready to land", "bold green")]


def show_standing(view: TicketView) -> None:
    for line in standing_lines(view):
        output.say(*line)
    if view.next:
        output.next_step(view.next)


def show_outcome(view: TicketView) -> None:
    """After new work: what the gate found wrong with it, then what the ticket still needs."""
    failed = [check for check in view.checks if check.output]
    found = _flags_and_signals(view.revisions[-1]) if view.revisions else []
    for line in (*check_lines(failed), *found, *agent_review_lines(view.agent_review)):
        output.say(*line)
    for line in _follow_up_lines(view, waiting=True):
        output.say(*line)
    show_standing(view)


def finding_lines(view: TicketView) -> Lines:
    """All that the gate has found out about the newest revision."""
    if view.revisions:
        yield from check_lines(view.checks if view.candidate_tree or view.landing else [])
        yield from _flags_and_signals(view.revisions[-1])
        yield from agent_review_lines(view.agent_review)


def ticket_page(view: TicketView) -> Lines:
    revisions = [revision_line(revision) for revision in view.revisions]
    revisions += [[("saved work: ", "dim"), ref] for ref in view.saved]
    yield from _sections(
        heading_lines(view),
        revisions,
        _claim_lines(view, len(view.revisions)),
        finding_lines(view),
        review_lines(view),
        _follow_up_lines(view),
        [*_warning_lines(view), *standing_lines(view)],
    )
    if view.next:
        yield _next(view.next)


def review_page(view: TicketView, files: Sequence[FileDiff], local_name: str | None) -> Lines:
    revision = view.revisions[view.revision - 1]
    here = (f"; here as {local_name}" if local_name else "", "dim")
    about = [[*revision_line(revision), here], *quoted(revision.message)]
    for commit in view.commits:
        subject, _, body = commit["message"].partition("\n")
        about += [[(f"  {commit['commit'][:8]} ", "dim"), subject], *quoted(body.strip())]
    is_newest = revision is view.revisions[-1]
    attention = [
        *_warning_lines(view),
        *standing_lines(view),
        *(finding_lines(view) if is_newest else _flags_and_signals(revision)),
    ]
    yield from _sections(
        heading_lines(view),
        about,
        _claim_lines(view, revision.number),
        review_lines(view),
        attention,
        summary_lines(files),
        patch_lines(files, revision),
    )
    command, review = view.next, partial(Command, "review", view.id)
    if not is_newest:
        command = review()
    elif command in (review(), review("--fix")):
        codes = sorted({flag["code"] for flag in revision.flags})
        accepts = [word for code in codes for word in ("--accept", code)]
        yield from ([], [("to approve: ", "dim"), (review("--approve", *accepts), "bold cyan")])
        yield [("or not:     ", "dim"), (review("--request-changes", blank='-m "..." --run'), "cyan")]
        return
    if command:
        yield from ([], _next(command))
    if is_newest and view.state == "open" and any(check.last == "failed" for check in view.checks):
        yield [("or let the agent fix it: ", "dim"), (review("--fix"), "cyan")]


def answer_lines(view: TicketView) -> Lines:
    return report_lines(view.answer, "the agent changed nothing, and answered")


def _claim_lines(view: TicketView, number: int) -> Lines:
    """What the agent has said of its work, up to this revision."""
    for earlier, report in view.earlier_reports(number):
        said = report.first_line or "(deleted with the conversation)"
        yield [(f"the agent on revision {earlier}: ", "dim"), said]
    if number:
        yield from report_lines(view.revisions[number - 1].report)
    if number == len(view.revisions):
        yield from answer_lines(view)


def _follow_up_lines(view: TicketView, *, waiting: bool = False) -> Lines:
    for each in view.follow_ups:
        if not (waiting and each.decided_by):
            yield [("follow-up ", "dim"), *follow_up_line(each)]
    if not all(each.decided_by for each in view.follow_ups):
        yield [("to take or drop: ", "dim"), (Command("ticket proposed"), "cyan")]


def _flags_and_signals(revision: RevisionView) -> Lines:
    yield from flag_lines(revision.flags)
    yield from flag_lines(revision.loose_signals, "signal")


def _warning_lines(view: TicketView) -> Lines:
    return ([("warning: ", "yellow"), warning] for warning in view.warnings)


def _next(command: str) -> list[Span]:
    return [("next: ", "dim"), (command, "bold cyan")]


def _sections(*sections: Iterable[Sequence[Span]]) -> Lines:
    """With an empty line between those that have anything in them."""
    for position, lines in enumerate(filter(None, map(list, sections))):
        yield from [[], *lines] if position else lines
