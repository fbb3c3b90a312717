"""Building a ticket's landing commit, and pushing it through the hooks like anyone else."""

from __future__ import annotations

import re
from string import Template

from gatekeeper.core.evidence import joined_commit, load_evidence
from gatekeeper.core.git import NOBODY, user_environment
from gatekeeper.core.history import History
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.core.resources import template
from gatekeeper.core.text import one_line
from gatekeeper.landing.messages import kept_of_messages
from gatekeeper.policy.evidence import MERGE, SQUASH
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Command, GateError, read_step
from gatekeeper.policy.requirement import Requirement
from gatekeeper.repo.candidates import candidate_tree
from gatekeeper.repo.identity import identity
from gatekeeper.repo.signing import signed_commit
from gatekeeper.review.credit import agents_and_models
from gatekeeper.review.readiness import assess
from gatekeeper.sandbox.environment import without_logins
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision
from gatekeeper.store.tickets import Ticket, get_ticket

_REFUSAL = re.compile(
    r"refused \[([\w-]+)\].*\n(?:remote:)? *(.*?) *\n(?:remote:)? *next: (.*?) *$", re.MULTILINE
)


def landing_strategy(gate: Gate, ticket: Ticket) -> str:
    """The configured strategy, unless only a squash could land: it leaves unseen commits out of history."""
    if joined_commit(gate.db.conn, ticket.id):  # a squash would leave the divergence as it is
        return MERGE
    if (
        gate.config.merge.strategy == MERGE
        and assess(gate, ticket, MERGE).codes <= assess(gate, ticket).codes
    ):
        return MERGE
    return SQUASH


def build_landing(
    gate: Gate,
    ticket: Ticket,
    revision: Revision,
    tip: str,
    how: str,
    approvers: tuple[str, ...],
    progress: Progress = SILENT,
    *,
    parent: str = "",
) -> str:
    """`ticket` must have been read before it was assessed, so that its title is the one that was scanned.

    `parent` takes the tip's place in the commit, and must have the same files.
    """
    if get_ticket(gate, ticket.id).title != ticket.title:
        reason = f"{ticket.name}'s title was edited while it was being landed."
        raise GateError("flags-outdated", reason, "Run the same command again.")
    author, *others = _authors(gate, revision, tip) or [""]
    agents, models = agents_and_models(gate, revision, tip)
    paragraphs, theirs = kept_of_messages(gate, revision, tip, ticket.title) if how == SQUASH else ([], [])
    trailers = {
        "Ticket": [ticket.name],
        "Issue": [without_logins(ticket.link)] if ticket.link else [],
        "Reviewed-by": approvers,
        "Approved-by-rule": _approving_rules(gate, revision, tip, how),
        "Agent": agents,
        "Model": models,
        "Co-authored-by": others if how == SQUASH else [],
    }
    lines = [f"{key}: {one_line(value)}" for key, values in trailers.items() for value in values]
    message = Template(template("commit-message.txt")).substitute(
        title=ticket.title,
        body="".join(f"{paragraph}\n\n" for paragraph in paragraphs),
        trailers="\n".join({line.lower(): line for line in (*theirs, *lines)}.values()),
    )
    user = identity(gate)
    name, _, email = author.removesuffix(">").rpartition("<")
    if re.search(r"\w", name):  # git refuses a name with no letter or digit in it
        user |= {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}
    tree = candidate_tree(gate, ticket, revision, tip)
    parents = [parent or tip, revision.sha] if how == MERGE else [parent or tip]
    if gate.config.merge.sign:
        return signed_commit(gate, tree, parents, message, user, progress)
    return gate.git.commit_tree(tree, parents, message, user)


def _authors(gate: Gate, revision: Revision, tip: str) -> list[str]:
    """Oldest first. Whoever only merged the branch in is none."""
    own = (revision.sha, f"^{tip}", f"^{revision.base}", "--")
    listing = gate.git.text("log", "--reverse", "--no-merges", "--format=%an <%ae>", *own)
    authors = map(one_line, dict.fromkeys(listing.split("\n")))
    return [author for author in authors if author not in ("", "{} <{}>".format(*NOBODY))]


def _approving_rules(gate: Gate, revision: Revision, tip: str, how: str) -> tuple[str, ...]:
    if not (rules := gate.config.rules()).path_rules:
        return ()
    evidence = load_evidence(History(gate.git, gate.db.conn), rules, revision.id, tip=tip, how=how)
    return Requirement(evidence, rules).approving_rules


def push_to_gate(gate: Gate, commit: str, branch: str) -> None:
    """A real push. There is no other way onto a protected branch, for gatekeeper itself either."""
    # The user's environment is for foreign hooks, which may need HOME or an ssh agent.
    own = {
        name: value
        for name, value in user_environment().items()
        if not name.startswith(("GIT_", "GATEKEEPER_"))
    }
    status, _, errors = gate.git.attempt(
        "push",
        "--no-verify",
        # Git would give up after 100 ms on a branch that another push is moving.
        "--receive-pack=git -c core.filesRefLockTimeout=5000 receive-pack",
        gate.layout.repo,
        f"{commit}:{HEADS}{branch}",
        env={**own, "LC_ALL": "C", "GATEKEEPER_ACTOR": gate.actor, "GATEKEEPER_OWN_PUSH": "1"},
    )
    gate.settle()
    if status == 0:
        return
    if refusal := _REFUSAL.search(errors):
        raise GateError(refusal[1], refusal[2], read_step(refusal[3]))
    raise GateError("push-failed", f"The push to {branch} failed: {errors.strip()}", Command("doctor"))
