"""Runs every detector that is switched on over one revision."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain

from gatekeeper.flags.flag import Finding, Flag, seal
from gatekeeper.policy.names import LOOKED_FOR
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import fingerprint_key


def find_flags(
    gate: Gate,
    *,
    base: str,
    commit: str,
    tip: str,
    branch: str,
    previous_base: str | None,
    scope: Sequence[str],
    title: str = "",
    credits: Sequence[str] = (),
    seen: Collection[int] = (),
    known: Iterable[Finding] = (),
    codes: Collection[str] = LOOKED_FOR,
) -> list[Flag]:
    """The flags and signals that commits can show, for the change from `base` to `commit` and the commits not on `tip`.

    `previous_base` is the branch's commit that the ticket last started from. `scope` is its path globs.
    `title` and `credits` are what the gate itself would put into the landing's message.
    `seen` are tickets whose work the change was written on top of. `known` was found elsewhere than in commits.
    """
    # Imported here, so that code which only names `Flag` does not pay for compiling the detectors.
    from gatekeeper.flags.changeset import Changeset
    from gatekeeper.flags.conflict_markers import conflict_markers
    from gatekeeper.flags.dependencies import new_dependencies
    from gatekeeper.flags.edited_tests import changed_tests, hollow_tests, untested
    from gatekeeper.flags.filtered import filtered_files
    from gatekeeper.flags.hard_coded import hard_coded
    from gatekeeper.flags.large_files import large_files
    from gatekeeper.flags.lint_settings import loosened_lint
    from gatekeeper.flags.mocks import mocked_subjects
    from gatekeeper.flags.outline import large_change, name_clashes, not_shown
    from gatekeeper.flags.paths import out_of_scope, sensitive_paths
    from gatekeeper.flags.secret_rules import SecretRules
    from gatekeeper.flags.secrets import secrets
    from gatekeeper.flags.shortcuts import shortcuts
    from gatekeeper.flags.undone import undone_landings
    from gatekeeper.flags.weakened import weakened_tests

    config = gate.config.flags
    changeset = Changeset(gate.git, base=base, commit=commit, tip=tip)
    whole = changeset.whole
    detectors: dict[str, Callable[[], Iterator[Finding]]] = {
        "secret": lambda: secrets(changeset, SecretRules(gate.layout.state, gate.log), title, credits),
        "tests-weakened": lambda: weakened_tests(changeset),
        "undoes-landed": lambda: undone_landings(gate, changeset, branch, previous_base, seen),
        "sensitive-path": lambda: sensitive_paths(changeset, config.sensitive_paths),
        "out-of-scope": lambda: out_of_scope(changeset, scope),
        "large-file": lambda: large_files(changeset, config.max_file_size),
        "filtered-file": lambda: filtered_files(changeset, tip),
        "conflict-markers": lambda: conflict_markers(changeset),
        "tests-changed": lambda: chain(
            changed_tests(changeset), mocked_subjects(whole), shortcuts(whole, "tests-changed")
        ),
        "test-aware": lambda: chain(shortcuts(whole, "test-aware"), hard_coded(changeset)),
        "stub": lambda: chain(shortcuts(whole, "stub"), hollow_tests(whole)),
        "error-swallowed": lambda: shortcuts(whole, "error-swallowed"),
        "lint-silenced": lambda: chain(shortcuts(whole, "lint-silenced"), loosened_lint(whole)),
        "new-dependency": lambda: new_dependencies(whole),
        "not-shown": lambda: not_shown(whole),
        "name-clash": lambda: name_clashes(changeset, tip),
        "large-change": lambda: large_change(whole),
        "no-tests": lambda: untested(whole),
    }
    wanted = set(codes) - set(config.off)
    findings = (finding for code, detect in detectors.items() if code in wanted for finding in detect())
    return seal(chain(findings, known), fingerprint_key(gate))
