"""A ticket on the terminal, drawn from the same data that `--json` prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gatekeeper.cli import output
from gatekeeper.cli.diff_view import patch_lines, summary_lines
from gatekeeper.cli.output import Span

if TYPE_CHECKING:
    from gatekeeper.repo.diffs import FileDiff

STATE_STYLES = {"open": "green", "merged": "magenta", "closed": "dim"}
MOST_FLAGS = 50
_REVIEW_VERBS = {
    "approve": ("approved", "green"),
    "request-changes": ("asked for changes to", "red"),
    "comment": ("commented on", ""),
    "revoke": ("revoked their approval at", "yellow"),
    "dismiss": ("dismissed {subject}'s request at", "yellow"),
}
Lines = Iterator[Sequence[Span]]


def heading_lines(view: dict[str, Any]) -> Lines:
    yield [(view["id"], "bold yellow"), "  ", (view["title"], "bold")]
    about = f" · for {view['branch']} · opened by {view['author']} {output.ago(view['created_at'])}"
    yield [(view["state"], STATE_STYLES[view["state"]]), (about, "dim")]
    for label, value in (
        ("clone", view["clone"]),
        ("after", ", ".join(view["after"])),
        ("paths", " ".join(view["paths"])),
    ):
        if value:
            yield [(f"{label}: ", "dim"), value]
    if view["body"]:
        yield []
        yield from quoted(view["body"])


def revision_line(revision: dict[str, Any]) -> list[Span]:
    source = revision["author"] + (f" in {revision['run']}" if revision["run"] else "")
    about = f"  by {source}, {output.ago(revision['created_at'])}"
    return [f"revision {revision['number']}  ", (revision["commit"][:12], "yellow"), (about, "dim")]


def flag_lines(flags: list[dict[str, Any]]) -> Lines:
    # Capped by kind, so that many findings of one kind cannot push another out of sight.
    codes = list(dict.fromkeys(flag["code"] for flag in flags))
    shown = [flag for code in codes for flag in [flag for flag in flags if flag["code"] == code][:MOST_FLAGS]]
    for flag in shown:
        place = (flag["path"] or "") + (f":{flag['line']}" if flag["line"] and flag["path"] else "")
        text = (f"{place}  " if place else "") + flag["reason"]
        yield [(f"  flag {flag['code']}  ", "bold yellow"), text.replace("\n", "\\n")]
    if len(shown) < len(flags):
        yield [(f"  and {len(flags) - len(shown):,} more of these kinds; --json lists all", "yellow")]


def review_lines(view: dict[str, Any]) -> Lines:
    for review in view["reviews"]:
        verb, style = _REVIEW_VERBS[review["kind"]]
        place = f" at {review['path']}:{review['line']}" if review["path"] else ""
        accepted = f", accepting {', '.join(review['accepted'])}" if review["accepted"] else ""
        what = f" revision {review['revision']}{place}{accepted}"
        yield [f"{review['actor']} ", (verb.format(subject=review["subject"]), style), what]
        yield from quoted(review["message"])
    for waiver in view["waivers"]:
        lapsed = view["state"] == "open" and waiver["tree"] != view["candidate_tree"]
        yield [
            f"{waiver['actor']} ",
            ("waived", "yellow"),
            f" {waiver['name']}",
            " for another tree" * lapsed,
        ]
        yield from quoted(waiver["reason"])


def standing_lines(view: dict[str, Any]) -> Lines:
    if landing := view["landing"]:
        yield [("landed", "magenta"), f" on {view['branch']} as {landing['commit'][:12]} ({landing['how']})"]
    for blocker in view["blockers"]:
        yield [("needs ", "yellow"), (f"[{blocker['code']}] ", "bold"), blocker["message"]]
    if view["ready"]:
        yield [("ready to land", "bold green")]


def next_command(view: dict[str, Any]) -> str | None:
    if view["blockers"]:
        return str(view["blockers"][0]["next"])
    return f"gatekeeper merge {view['id']}" if view["ready"] else None


def show_standing(view: dict[str, Any]) -> None:
    for line in standing_lines(view):
        output.say(*line)
    if command := next_command(view):
        output.next_step(command)


def quoted(text: str) -> Lines:
    """Set off by a bar, so that nobody's text can pass for gatekeeper's own."""
    yield from ([("  │ ", "dim"), line] for line in text.split("\n") if text)


def ticket_page(view: dict[str, Any]) -> Lines:
    revisions = [revision_line(revision) for revision in view["revisions"]]
    flags = flag_lines(view["revisions"][-1]["flags"] if revisions else [])
    yield from _sections(heading_lines(view), [*revisions, *flags], review_lines(view), standing_lines(view))
    if command := next_command(view):
        yield _next(command)


def review_page(view: dict[str, Any], files: Sequence[FileDiff], local_name: str | None) -> Lines:
    revision = view["revisions"][view["revision"] - 1]
    here = (f"; here as {local_name}" if local_name else "", "dim")
    about = [[*revision_line(revision), here], *quoted(revision["message"])]
    for commit in view["commits"]:
        subject, _, body = commit["message"].partition("\n")
        about += [[(f"  {commit['commit'][:8]} ", "dim"), subject], *quoted(body.strip())]
    attention = [*standing_lines(view), *flag_lines(revision["flags"])]
    yield from _sections(
        heading_lines(view), about, review_lines(view), attention, summary_lines(files), patch_lines(files)
    )
    command = next_command(view)
    if revision is not view["revisions"][-1]:
        command = f"gatekeeper review {view['id']}"
    elif command == f"gatekeeper review {view['id']}":
        accepts = "".join(
            f" --accept {code}" for code in sorted({flag["code"] for flag in revision["flags"]})
        )
        yield from ([], [("to approve: ", "dim"), (f"{command} --approve{accepts}", "bold cyan")])
        yield [("or not:     ", "dim"), (f'{command} --request-changes -m "..." --run', "cyan")]
        return
    if command:
        yield from ([], _next(command))


def _next(command: str) -> list[Span]:
    return [("next: ", "dim"), (command, "bold cyan")]


def _sections(*sections: Iterable[Sequence[Span]]) -> Lines:
    """With an empty line between those that have anything in them."""
    for position, lines in enumerate(filter(None, map(list, sections))):
        yield from [[], *lines] if position else lines
