"""What a candidate touches, and which rules and checks those paths fall under.

Matching globs takes imports that cost more than the rest of a push. So each ticket's answer is kept, and a hook
matches only the paths that no command has met before.
"""

from __future__ import annotations

import marshal

from gatekeeper.core.database import Transaction
from gatekeeper.core.history import History
from gatekeeper.core.text import from_git
from gatekeeper.policy.evidence import Footprint
from gatekeeper.policy.rules import Rules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gatekeeper.policy.evidence import Scope

_LINKS = (b"120000", b"160000")  # symbolic links and submodules: one line, which stands for anything


def load_footprint(
    history: History, rules: Rules, ticket: int, base: str, commit: str, tip: str
) -> Footprint:
    """Of the change from `base` to `commit`, replayed on `tip`. Empty on a gate that has nothing by path."""
    if not rules.globs_digest:
        return Footprint({})
    key = (history.tree_of(tip), history.replay(base, commit, tip).tree, rules.globs_digest)
    query = "SELECT old_tree, new_tree, globs, footprint FROM footprints WHERE ticket = ?"
    row = history.footprints.get(ticket) or history.connection.execute(query, (ticket,)).fetchone()
    last = Footprint(*marshal.loads(row[3])) if row and row[2] == rules.globs_digest else Footprint({})
    if row and row[:3] == key:
        return last
    found = _measure(history, rules, key[0], history.written_tree(base, commit, tip), last.scopes)
    history.footprints[ticket] = (*key, marshal.dumps((found.scopes, found.lines, found.uncounted)))
    return found


def save_footprints(history: History) -> None:
    if history.footprints:
        with Transaction(history.connection):
            rows = [(ticket, *row) for ticket, row in history.footprints.items()]
            history.connection.executemany("INSERT OR REPLACE INTO footprints VALUES (?, ?, ?, ?, ?)", rows)
        history.footprints.clear()


def skipped_checks(history: History, rules: Rules, old_tree: str, new_tree: str) -> set[str]:
    """The checks that have `paths`, of which this change touches none."""
    if not (rules.check_paths and old_tree and new_tree):
        return set()
    # A stored answer serves even when git has pruned the candidate's tree.
    query = "SELECT footprint FROM footprints WHERE old_tree = ? AND new_tree = ? AND globs = ?"
    row = history.connection.execute(query, (old_tree, new_tree, rules.globs_digest)).fetchone()
    found = Footprint(*marshal.loads(row[0])) if row else _measure(history, rules, old_tree, new_tree, {})
    return found.skipped_checks(rules)


def passing_paths(history: History, footprint: Footprint, commit: str, tip: str) -> list[str]:
    """What the commits touch and the candidate does not. It would enter history, unless they are squashed."""
    listing = ("--format=", "--name-only", "-z", "-c", "--no-renames", "--ignore-submodules=none")
    touched = from_git(history.ask("log", *listing, commit, f"^{tip}", "--")).split("\0")
    return sorted(set(touched) - {"", *footprint.scopes})


def _measure(history: History, rules: Rules, old: str, new: str, known: dict[str, Scope]) -> Footprint:
    listing = history.ask(
        "diff-tree", "-r", "-z", "-M", "--raw", "--numstat", "--ignore-submodules=none", old, new
    )
    fields = iter(listing.split(b"\0")[:-1])
    paths, uncounted, lines = list[str](), list[str](), 0
    for field in fields:  # every file's modes and names, then every file's lines
        if field.startswith(b":"):
            old_mode, new_mode, _, _, status = field[1:].split()
            paths += [from_git(next(fields)) for _ in range(2 if status.startswith(b"R") else 1)]
            if old_mode in _LINKS or new_mode in _LINKS:
                uncounted.append(paths[-1])
            continue
        added, removed, path = field.split(b"\t", 2)
        if not path:
            _, path = next(fields), next(fields)
        if added == b"-":
            uncounted.append(from_git(path))
        else:
            lines += int(added) + int(removed)
    if unknown := [path for path in paths if path not in known]:
        known = {**known, **_match(rules, unknown)}
    return Footprint({path: known[path] for path in paths}, lines, uncounted)


def _match(rules: Rules, paths: list[str]) -> dict[str, Scope]:
    from gatekeeper.core.globs import exactly_and_nearly

    by_rule = {rule.name: exactly_and_nearly(rule.paths, paths) for rule in rules.path_rules}
    by_check = {name: exactly_and_nearly(globs, paths) for name, globs in rules.check_paths.items()}
    return {
        path: (
            tuple(name for name, (exact, _) in by_rule.items() if path in exact),
            tuple(name for name, (_, near) in by_rule.items() if path in near),
            tuple(name for name, (exact, near) in by_check.items() if path in exact or path in near),
        )
        for path in paths
    }
