from __future__ import annotations

import re
from typing import TYPE_CHECKING

import click

from gatekeeper.cli import output
from gatekeeper.cli.options import json_option, read_text_file
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import RECEIPTS, count
from gatekeeper.policy.problem import Advice, Command, GateError, Problem, Shell

if TYPE_CHECKING:
    from securesystemslib.signer import Key

    from gatekeeper.cli.verified_clone import Clone
    from gatekeeper.landing.receipts.verifying import Tally, Walk

_NOT_REVIEWED = {
    "before-signing": ("landing", "from before signing, with no evidence"),
    "import": ("import", "from upstream, not reviewed here"),
    "branch": ("start", "of a branch from another"),
    "seed": ("seed", "with the history from before the gate, not reviewed"),
}


@click.command()
@click.argument("name", metavar="[COMMIT]", default="HEAD")
@click.option(
    "--key", "given", metavar="FILE", help="The gate's public key, or its id. Default: the last one used."
)
@click.option("--branch", metavar="NAME", help="Take only this protected branch's receipts.")
@json_option
def command(name: str, given: str | None, branch: str | None, as_json: bool) -> None:
    """Check that signed receipts account for a branch. Exits with 1 if they do not.

    It works in any clone, offline and with no gate. COMMIT is a branch, a tag or a commit; by default, HEAD.

    \b
    Examples:
      gatekeeper verify
      gatekeeper verify origin/main --key gate.pem
    """
    from gatekeeper.cli.verified_clone import repository_here
    from gatekeeper.landing.receipts.verifying import Tally, walk_branch

    asked = None if given is None else _read_key(given)
    clone = repository_here()
    if not (tip := clone.git.commit_of(name)):
        raise GateError("no-commit", f"There is no commit {one_line(name)} here.", Shell("git branch --all"))
    ref = clone.git.text("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name)
    remembered = clone.remembered_key()
    trusted, named = asked or remembered or clone.gates_key(), clone.branch_of(ref)
    clone.refresh(ref)  # also when the receipts here would do, since their key may have been retired
    if (walk := walk_branch(clone.git, tip, trusted, branch, named)) is None:
        reason = f"This clone has no receipts. They are in {RECEIPTS}, which git does not fetch unasked."
        raise GateError("no-receipts", reason, clone.fetch_command(ref))
    problem, tally, key = _first_problem(clone, walk, ref), Tally(walk.receipts), walk.key
    is_kept = not problem and key and key.keyid != remembered and clone.remember(key)
    if as_json:
        output.print_json(
            {
                "ok": not problem,
                "commit": tip,
                "branch": walk.branch,
                "key": key and key.keyid,
                "first_use": trusted is None,
                "receipts": walk.kinds,
                "landings": tally,
                "newer": walk.newer,
                "unverified": sum(gap.commits for gap in walk.gaps),
                "problem": problem and {**problem.as_json(), "commit": walk.gaps[-1].commit},
            }
        )
    else:
        _show(walk, tally, f"{clone.whose}{walk.branch or named or one_line(name)} at {tip[:12]}")
    if problem:
        output.show_error(problem)
        click.get_current_context().exit(1)
    if trusted is None:
        kept = " This clone takes no other from now on." if is_kept else ""
        output.warn(f"The key came with the receipts. Compare its id with what `gatekeeper key` says.{kept}")
    elif (
        not as_json
        and key
        and key.keyid != (before := trusted if isinstance(trusted, str) else trusted.keyid)
    ):
        output.say(f"The key {before[:16]} has been retired, and handed over to this one.")


def _read_key(given: str) -> Key | str:
    from gatekeeper.landing.receipts.keys import read_public_key

    if re.fullmatch(r"[0-9a-fA-F]{64}", given):
        return given.lower()
    step = Advice("On the gate's machine, run:", Command("key", blank="> gate.pem"))
    try:
        with click.open_file(given, "rb") as file:
            key = read_public_key(read_text_file(file))  # type: ignore[arg-type]
    except OSError as error:
        raise GateError(
            "bad-key", f"Cannot read the key {one_line(given)}: {error.strerror}.", step
        ) from error
    if key is None:
        raise GateError("bad-key", f"{one_line(given)} holds no Ed25519 public key in PEM form.", step)
    return key


def _first_problem(clone: Clone, walk: Walk, ref: str) -> Problem | None:
    from gatekeeper.landing.receipts.verifying import ALTERED, OTHER_KEY

    if not walk.gaps:
        return None
    gap = walk.gaps[-1]
    log = ("rev-list", "-1", "--no-commit-header", "--format=%s", "--ignore-missing", gap.commit, "--")
    subject = one_line(clone.git.text(*log))[:72]
    commit = f"Commit {gap.commit[:12]}" + (f" ({subject})" if subject else "")
    others = sum(each.commits for each in walk.gaps) - 1
    more = f" {count(others, 'more commit')} cannot be verified either." if others else ""
    fetch = None if clone.is_fresh else clone.fetch_command(ref)
    if gap.code == ALTERED:
        reason = f"{commit} has a receipt that was altered, or that was made for another commit.{more}"
        return Problem("receipt-altered", reason, fetch or Command("audit"))
    if gap.code == OTHER_KEY:
        reason = f"{commit} has a receipt by the key {one_line(gap.signer or '')[:64]}, which is not trusted.{more}"
        step = Advice("If the gate's owner confirms that key, run:", Command("verify --key", blank="ID"))
        return Problem("receipt-other-key", reason, fetch if fetch and walk.key_is_unknown else step)
    reason = f"{commit} has no receipt{f' for {walk.branch}' if walk.branch else ''}.{more}"
    if gap.at_tip and fetch:
        return Problem(
            "receipt-missing", f"{reason} If it has landed, this clone's receipts are behind.", fetch
        )
    look = Shell(f"git show {gap.commit[:12]}")
    return Problem("receipt-missing", f"{reason} It did not land through the gate.", look)


def _show(walk: Walk, tally: Tally, where: str) -> None:
    kinds = walk.kinds
    if walk.gaps:
        output.say(("✗ ", "bold red"), f"{where} is not verified.")
    else:
        output.done(f"{where} is verified: signed receipts account for every commit.")
    rows = [
        (
            tally.approved,
            "landing",
            f"approved by people ({tally.authenticated:,} under authenticated names)",
        ),
        (tally.by_rule, "landing", "allowed by a rule, in place of people"),
        *((kinds[kind], *words) for kind, words in _NOT_REVIEWED.items()),
    ]
    for number, noun, rest in rows:
        if number:
            output.say(f"  {count(number, noun)} {rest}")
    marks = {
        "written by agents": tally.by_agents,
        "with no check": tally.unchecked,
        "with a waived check": tally.waived,
        "with accepted flags": tally.flagged,
        "with work outside a sandbox": tally.unconfined,
    }
    if said := [f"{number:,} {words}" for words, number in marks.items() if number]:
        output.say(f"  of the signed landings: {', '.join(said)}")
    for move in walk.acknowledged:
        who = one_line(move.facts["actor"])
        output.say(
            (f"  {move.commit[:12]} went around the gate, unreviewed. {who} acknowledged that", "yellow")
        )
    if walk.key:
        output.say((f"  key {walk.key.keyid}", "dim"))
    if walk.newer:
        moves = count(walk.newer, "later move")
        output.say(f"The receipts also name {moves} of {walk.branch}. Pull, and verify again.")
