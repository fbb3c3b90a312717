"""The lines in which a run is described, the same whether it is watched live or read later."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gatekeeper.cli import output
from gatekeeper.cli.findings_view import Lines, quoted
from gatekeeper.cli.output import Span
from gatekeeper.core.formats import ago, dollars, elapsed, seconds_between, shorten
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command

if TYPE_CHECKING:
    from gatekeeper.runs.views import RunSummary, RunView

STYLES = {
    "succeeded": "green",
    "running": "cyan",
    "queued": "dim",
    "stopped": "yellow",
    "waiting": "bold yellow",
}
_TELLING_INPUTS = ("command", "filePath", "file_path", "pattern", "path", "url", "description")
_DETAIL_LINES = 30


def heading_line(run: RunSummary) -> list[Span]:
    doing = "reviews" if run.role == "review" else "works on"
    about = f"  {run.agent} plans" if run.role == "plan" else f"  {run.agent} {doing} {run.ticket}"
    return [(run.id, "bold yellow"), (about, "bold"), (f" · session {run.session}", "dim")]


def prompt_lines(prompt: str, most: int | None = None) -> Lines:
    lines = prompt.split("\n")
    for line in lines[:most]:
        yield [("  > ", "cyan"), line]
    if most is not None and len(lines) > most:
        yield [(f"  > ({count(len(lines) - most, 'more line')})", "dim")]


def tool_line(tool: dict[str, Any], clone: str) -> list[Span]:
    inputs = (tool["input"].get(name) for name in _TELLING_INPUTS)
    subject = next((value for value in inputs if value and isinstance(value, str)), tool["title"])
    subject = "" if subject == tool["name"] else subject.replace(f"{clone}/", "")
    indent = "    " if tool["subagent"] else "  "
    return [(f"{indent}▸ {one_line(tool['name'])}", "blue"), (f"  {shorten(subject)}".rstrip(), "dim")]


def tool_failure_line(tool: dict[str, Any]) -> list[Span]:
    return [(f"    ✗ {one_line(tool['name'])}: {shorten(tool['output']) or 'failed'}", "red")]


def unconfined_warning(run: str, reason: str) -> str:
    return f"{run} is unconfined, so it can reach all that you can: {reason}"


def notice_lines(code: str, message: str) -> Lines:
    first, _, rest = output.styled(message, color=False).partition("\n")
    yield [(f"  ! [{code}] ", "yellow"), first]
    yield from quoted(rest)


def ask_lines(ask: dict[str, Any]) -> Lines:
    who = "A sub-agent" if ask["subagent"] else "The agent"
    if ask["kind"] == "permission":
        yield [(f"  ? {who} asks for permission: ", "bold yellow"), one_line(ask["title"])]
        detail = [] if ask["detail"] in one_line(ask["title"]) else ask["detail"].split("\n")
        yield from quoted("\n".join(detail[:_DETAIL_LINES]))
        if len(detail) > _DETAIL_LINES:
            yield [
                (f"  and {count(len(detail) - _DETAIL_LINES, 'more line')}; --json has them all", "yellow")
            ]
    for question in ask["questions"]:
        yield [(f"  ? {who} asks: ", "bold yellow"), one_line(question.get("question", ""))]
        descriptions = dict(enumerate(question.get("descriptions", ()), 1))
        for number, option in enumerate(question.get("options", ()), 1):
            about = f"  {one_line(text)}" if (text := descriptions.get(number)) and text != option else ""
            yield [(f"    {number}. ", "dim"), one_line(option), (about, "dim")]
        if question.get("multiple"):
            yield [("    Choose one or several, as in 1,2", "dim")]


def answer_lines(session: str, ask: dict[str, Any]) -> Lines:
    yes = "--allow" if ask["kind"] == "permission" else " ".join(["ANSWER"] * len(ask["questions"]))
    for label, how in (("answer:", yes), ("    or:", "--deny")):
        yield [(f"  {label} ", "dim"), (Command("session answer", session, blank=how), "bold cyan")]


def outcome_line(run: RunSummary) -> list[Span]:
    word = run.outcome or run.state
    mark = {"succeeded": "✓", "running": "…", "queued": "…", "stopped": "■"}.get(word, "✗")
    facts = [_model(run), count(run.steps, "step") if run.steps > 1 else "", _usage(run), _took(run)]
    facts.append("unconfined" if run.confined is False else "")
    said = "reached a limit" if word == "limit" else word
    about = "".join(f" · {fact}" for fact in facts if fact)
    return [(f"{mark} {run.id} {said}", f"bold {STYLES.get(word, 'red')}"), (about, "dim")]


def _model(run: RunSummary) -> str:
    return one_line((run.model or "") + (f" ({run.effort})" if run.effort else ""))


def _usage(run: RunSummary) -> str:
    tokens = run.tokens
    read = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
    written = tokens["output"] + tokens["reasoning"]
    used = f"{read:,} tokens in, {written:,} out" if read or written else ""
    return " · ".join(filter(None, [used, dollars(run.cost_usd) if run.cost_usd else ""]))


def _took(run: RunSummary) -> str:
    if not (run.started_at and run.ended_at) or run.outcome == "interrupted":
        return ""
    return elapsed(seconds_between(run.started_at, run.ended_at))


def run_page(run: RunView, clone: str, *, notes: bool) -> Lines:
    """A whole run, from the data that `session show --json` prints."""
    yield [*heading_line(run)[:2], (f" · asked by {run.actor} {ago(run.created_at)}", "dim")]
    yield from prompt_lines(run.prompt)
    if run.notes and notes:
        yield from ([(f"  ┆ {line}", "dim")] for line in run.notes.split("\n"))
    elif run.notes:
        yield [(f"  ┆ {count(len(run.notes.split()), 'word')} of notes; --notes shows them", "dim")]
    for tool in run.tool_calls:
        yield tool_line(tool, clone)
        if notes:
            yield from ([(f"    ┆ {line}", "dim")] for line in tool["output"].splitlines())
        if tool["status"] == "error":
            yield tool_failure_line(tool)
    yield from quoted(run.answer)
    for notice in run.notices:
        yield from notice_lines(notice["code"], notice["message"])
    yield outcome_line(run)
    yield from _standing_lines(run)


def _standing_lines(run: RunView) -> Lines:
    for ask in run.asks:
        yield from ask_lines(ask)
        yield from answer_lines(run.session, ask)
    if run.waiting and not run.asks:
        label = "Rate-limited: " if run.waiting["kind"] == "rate-limit" else ""
        yield [(f"  {label}{one_line(run.waiting['message'])}", "yellow")]
    if error := run.error:
        yield [(f"  [{error.code}] ", "red"), error.message.replace("\n", "\n  ")]
        yield [("  next: ", "dim"), (error.next_step, "cyan")]
    if run.snapshot and run.revision:
        yield [f"  revision {run.revision}  ", (run.snapshot["commit"][:12], "yellow")]
    elif run.snapshot and run.unsubmitted:
        yield [(f"  The clone's work is saved at {run.snapshot['ref']}.", "dim")]
    yield from ([f"  {message}"] for message in run.reports)
