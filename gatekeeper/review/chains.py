"""Chains: tickets that stand on their parents' revisions before those have landed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from graphlib import TopologicalSorter
from itertools import combinations
from typing import NamedTuple

from gatekeeper.core.merging import merge_commits
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import some, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.rebasing import replay
from gatekeeper.store import footings
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import list_revisions, newest_revision
from gatekeeper.store.tickets import Ticket, get_ticket


class Footing(NamedTuple):
    sha: str
    parents: dict[int, str]  # the commit of each one's revision


def chain_of(gate: Gate, ticket: Ticket) -> list[Ticket]:
    """It, all that it comes after and all that come after it, parents first. Empty if there are none."""
    members = {each.id: each for each in (*ancestors(gate, ticket), ticket, *descendants(gate, ticket))}
    order = TopologicalSorter({n: members.keys() & members[n].waits_for for n in sorted(members)})
    return [members[number] for number in order.static_order()] if len(members) > 1 else []


def ancestors(gate: Gate, ticket: Ticket) -> list[Ticket]:
    return _reachable(gate, ticket, lambda each: each.waits_for)


def descendants(gate: Gate, ticket: Ticket) -> list[Ticket]:
    return _reachable(gate, ticket, lambda each: footings.children_of(gate, each.id))


def is_chained(gate: Gate, ticket: Ticket) -> bool:
    """One that has stood on a parent stays so when the setting is changed back: its work needs theirs."""
    if ticket.waits_for and gate.config.runner.start_after == "checked":
        return True
    return bool(footings.footings_of(gate, ticket.id))


def chained_tickets(gate: Gate) -> set[int]:
    """`is_chained` for all at once, since the queue asks before each plan."""
    waiting = " UNION SELECT ticket FROM ticket_waits" * (gate.config.runner.start_after == "checked")
    return {number for (number,) in gate.db.execute(f"SELECT ticket FROM footings{waiting}")}


def parents_to_stand_on(gate: Gate, ticket: Ticket) -> list[Ticket]:
    """Closed ones too. A parent for another branch only has to land."""
    parents = (get_ticket(gate, number) for number in sorted(ticket.waits_for) if is_chained(gate, ticket))
    return [parent for parent in parents if parent.state != "merged" and parent.branch == ticket.branch]


def newest_commits(gate: Gate, parents: Iterable[Ticket]) -> dict[int, str]:
    """Empty for a parent that has no revision."""
    return {one.id: newest.sha if (newest := newest_revision(gate, one.id)) else "" for one in parents}


def is_behind(gate: Gate, ticket: Ticket) -> bool:
    """Whether its newest revision stands on anything but its unlanded parents' newest."""
    revision, known = newest_revision(gate, ticket.id), footings.footings_of(gate, ticket.id)
    if revision is None or not known:
        return False
    stands_on, wanted = known.get(revision.base, {}), newest_commits(gate, parents_to_stand_on(gate, ticket))
    if (
        stands_on and not wanted
    ):  # a parent that landed by fast-forward has made the footing part of the branch
        return not gate.git.is_ancestor(revision.base, gate.tip(ticket.branch))
    return stands_on != wanted


def is_in_conflict(gate: Gate, ticket: Ticket, blockers: Collection[str]) -> bool:
    """With its branch, as its blockers' codes say, or with the newer revisions of its parents that it is to follow."""
    if "conflict" in blockers:
        return True
    footing, revision = footings.starting_footing(gate, ticket.id), newest_revision(gate, ticket.id)
    if not (footing and revision and is_behind(gate, ticket) and gate.git.commit_of(footing)):
        return False
    is_newest = footings.footings_of(gate, ticket.id)[footing] == newest_commits(
        gate, parents_to_stand_on(gate, ticket)
    )
    return is_newest and not replay(gate, revision.base, revision.sha, footing).clean


def footing_under(gate: Gate, ticket: Ticket, commits: list[str], fork: str) -> Footing | None:
    """The highest footing among some work's unlanded commits, if it holds `fork`, where they leave the branch.

    Only the gate's own merges and the parents' revisions count. Any other commit could hide a change from review.
    """
    known = {
        revision.sha: {parent.id: revision.sha}
        for parent in parents_to_stand_on(gate, ticket)
        for revision in list_revisions(gate, parent.id)
    } | footings.footings_of(gate, ticket.id)
    if not (held := known.keys() & commits):
        return None
    highest = gate.git.text("merge-base", "--independent", *held).split()
    sha = next(sha for sha in commits if sha in highest)
    return Footing(sha, known[sha]) if gate.git.is_ancestor(fork, sha) else None


def make_footing(gate: Gate, ticket: Ticket, parents: dict[int, str], tip: str) -> str:
    """A commit that holds the tip and these commits of the parents. The same ones always give the same commit."""
    names = {tip: ticket.branch} | {sha: ticket_name(parent) for parent, sha in parents.items()}
    independent = gate.git.text("merge-base", "--independent", *names).split()
    heads = [sha for sha in names if sha in independent]
    sha = heads[0]
    if len(heads) > 1:
        latest = max(map(int, gate.git.text("log", "--no-walk", "--format=%ct", *heads, "--").split()))
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{latest} +0000")
        message = f"Join {', '.join(names[head] for head in heads)} for {ticket.name}\n"
        for count, head in enumerate(heads[1:], 2):
            # A true merge, since two parents may share a parent of their own.
            merged = merge_commits(gate.git, sha, head, tip)
            if not merged.clean:
                joined = {head: names[head] for head in heads[:count]}
                raise _conflict(gate, ticket, tip, joined, merged.conflicts)
            sha = gate.git.commit_tree(merged.tree, heads[:count], message, dates)
    footings.set_footing(gate, ticket.id, sha, parents)
    return sha


def _conflict(gate: Gate, ticket: Ticket, tip: str, names: dict[str, str], paths: list[str]) -> GateError:
    """Names the two that conflict, or all of them if no two do by themselves."""
    for pair in combinations(names, 2):
        if not (between := merge_commits(gate.git, *pair, tip)).clean:
            names, paths = {sha: names[sha] for sha in pair}, between.conflicts
            break
    *others, last = names.values()
    where = f" in {one_line(some(paths))}" if paths else ""
    if others == [ticket.branch]:
        reason = f"{ticket.name} comes after {last}, which conflicts with {ticket.branch}{where}."
        return GateError("depends-on", reason, Command("ticket update", last))
    reason = (
        f"{ticket.name} needs both {', '.join(others)} and {last}, which conflict with each other{where}."
    )
    return GateError("depends-on", reason, Command("ticket edit", last, "--after", others[-1]))


def _reachable(gate: Gate, ticket: Ticket, links: Callable[[Ticket], Iterable[int]]) -> list[Ticket]:
    found: dict[int, Ticket] = {}
    waiting = list(links(ticket))
    while waiting:
        if (number := waiting.pop()) not in found:
            found[number] = get_ticket(gate, number)
            waiting += links(found[number])
    return [found[number] for number in sorted(found)]
