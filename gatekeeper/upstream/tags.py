"""Tags travel only when they name landed work, and never move."""

from __future__ import annotations

from gatekeeper.core.git import failure_cause
from gatekeeper.core.text import one_line
from gatekeeper.install.history import read_refs
from gatekeeper.policy.names import HEADS, TAGS, ZERO, some
from gatekeeper.policy.problem import GateError
from gatekeeper.policy.refs import TAG, Update, classify
from gatekeeper.store.gate import Gate
from gatekeeper.upstream.remote import Upstream
from gatekeeper.upstream.report import UpstreamReport

_AT_ONCE = 200  # keeps a command line short enough for every system


def pull_tags(upstream: Upstream, report: UpstreamReport) -> None:
    """They come in through the hooks, like anybody's."""
    gate, rules, notes = upstream.gate, upstream.gate.config.rules(), report.notes
    ours, theirs = read_refs(gate.git, TAGS), upstream.tags()
    _note_differences(ours, theirs, notes)
    new = {ref: upstream.refs.get(f"{ref}^{{}}", sha) for ref, sha in theirs.items() if ref not in ours}
    landed = _landed(gate, set(new.values()))
    wanted = [ref for ref, commit in new.items() if commit in landed]
    allowed = [ref for ref in wanted if classify(Update(ZERO, theirs[ref], ref), rules, "", None) == TAG]
    if reserved := set(wanted) - set(allowed):
        notes.append(f"Left out, because the gate reserves the name: tag {some(_names(sorted(reserved)))}.")
    for batch in _batches(allowed, min(_AT_ONCE, rules.max_refs)):
        upstream.fetch(batch)
        specs = [f"{upstream.copy_of(ref)}:{ref}" for ref in batch]
        status, _, errors = gate.git.attempt(
            "push", gate.layout.repo, *specs, env={"GATEKEEPER_ACTOR": gate.actor}
        )
        if status:
            notes.append(f"The gate did not take some tags: {one_line(failure_cause(errors))}")
        report.tags += _names([ref for ref in batch if gate.git.read_ref(ref)])


def publish_tags(upstream: Upstream, report: UpstreamReport) -> None:
    """Sends the tags that name commits which upstream now has."""
    git, theirs = upstream.gate.git, upstream.tags()
    _note_differences(read_refs(git, TAGS), theirs, report.notes)
    merged = [f"--merged={each.commit}" for each in report.branches if each.commit and not each.error]
    new = [ref for ref in read_refs(git, *merged, TAGS) if ref not in theirs] if merged else []
    for batch in _batches(new, _AT_ONCE):
        refusal = upstream.push([f"{ref}:{ref}" for ref in batch])
        report.tags += _names([ref for ref in batch if not refusal or ref in upstream.refs])
        if refusal:
            refused = some(_names([ref for ref in batch if ref not in upstream.refs] or batch))
            step = "Put right what upstream names, or publish without --tags."
            raise GateError("upstream-refused", f"Upstream refused tag {refused}: {refusal}", step)


def _landed(gate: Gate, objects: set[str]) -> set[str]:
    if not objects:
        return set()
    tips = [tip for branch in gate.config.protected if (tip := gate.git.read_ref(HEADS + branch))]
    question = "".join(f"{name}\n" for name in objects).encode()
    kinds = map(str.split, gate.git.text("cat-file", "--batch-check", data=question).split("\n"))
    commits = {name for name, kind, *_ in kinds if kind == "commit"}
    question = "".join(f"{name}\n" for name in (*commits, *(f"^{tip}" for tip in tips))).encode()
    return commits - set(gate.git.text("rev-list", "--stdin", data=question).split()) if commits else set()


def _note_differences(ours: dict[str, str], theirs: dict[str, str], notes: list[str]) -> None:
    if differing := [ref for ref in ours if theirs.get(ref, ours[ref]) != ours[ref]]:
        notes.append(f"Different here and upstream, and left as it is: tag {some(_names(differing))}.")


def _names(refs: list[str]) -> list[str]:
    return [ref.removeprefix(TAGS) for ref in refs]


def _batches(refs: list[str], size: int) -> list[list[str]]:
    return [refs[start : start + size] for start in range(0, len(refs), size)]
