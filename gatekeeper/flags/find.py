"""Runs every detector that is switched on over one revision."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

from gatekeeper.flags.flag import Finding, Flag, seal
from gatekeeper.policy.names import FLAGS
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
    codes: Collection[str] = FLAGS,
) -> list[Flag]:
    """Every flag but `run-failed`, for the change from `base` to `commit` and the commits not on `tip`.

    `previous_base` is the branch's commit that the ticket last started from. `scope` is its path globs.
    `title` and `credits` are what the gate itself would put into the landing's message.
    """
    # Imported here, so that code which only names `Flag` does not pay for compiling the detectors.
    from gatekeeper.flags.changeset import Changeset
    from gatekeeper.flags.conflict_markers import conflict_markers
    from gatekeeper.flags.filtered import filtered_files
    from gatekeeper.flags.large_files import large_files
    from gatekeeper.flags.paths import out_of_scope, sensitive_paths
    from gatekeeper.flags.secret_rules import SecretRules
    from gatekeeper.flags.secrets import secrets
    from gatekeeper.flags.undone import undone_landings
    from gatekeeper.flags.weakened import weakened_tests

    config = gate.config.flags
    changeset = Changeset(gate.git, base=base, commit=commit, tip=tip)
    detectors: dict[str, Callable[[], Iterator[Finding]]] = {
        "secret": lambda: secrets(changeset, SecretRules(gate.layout.state, gate.log), title, credits),
        "tests-weakened": lambda: weakened_tests(changeset),
        "undoes-landed": lambda: undone_landings(gate, changeset, branch, previous_base),
        "sensitive-path": lambda: sensitive_paths(changeset, config.sensitive_paths),
        "out-of-scope": lambda: out_of_scope(changeset, scope),
        "large-file": lambda: large_files(changeset, config.max_file_size),
        "filtered-file": lambda: filtered_files(changeset, tip),
        "conflict-markers": lambda: conflict_markers(changeset),
    }
    wanted = set(codes) - set(config.off)
    findings = (finding for code, detect in detectors.items() if code in wanted for finding in detect())
    return seal(findings, fingerprint_key(gate))
