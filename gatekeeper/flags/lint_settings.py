"""`lint-silenced`, for settings and commands: a linter or type checker is told to find less."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gatekeeper.flags.changes import Change
from gatekeeper.flags.changeset import Step
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.manifests import Entry, Unreadable, entries, entries_before, line_of
from gatekeeper.flags.runner_settings import narrowed_scripts
from gatekeeper.repo.file_kinds import is_test

CODE = "lint-silenced"
_OWN_FILE = re.compile(
    r"(?:^|/)(?:\.?(?:ruff\.toml|mypy\.ini|pylintrc)|\.flake8|pyrightconfig\.json|[jt]sconfig[\w.]*\.json"
    r"|\.eslintrc(?:\.json)?|biome\.jsonc?|\.golangci\.toml)\Z"
)
_SHARED_FILE = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml|package\.json|\.coveragerc)\Z"
)
_SECTION = re.compile(
    r"(?:tool\.|workspace\.)?(?:ruff|mypy|pyright|pylint|flake8|lints|eslintConfig|coverage|run|report)\b"
)
_LEAVES_OUT = re.compile(r"ignore|exclude|disable|omit|\Aallow_|\Askip|noCheck|suppress", re.IGNORECASE)
_DEMANDS = re.compile(
    r"strict|disallow_|warn_|check_untyped|no_implicit|no(?:Implicit|Unused|Unchecked)|(?:extend-)?select|enable"
)
_OFF = ("off", "allow", "none", "warn")
# Settings that are programs, YAML or bare lists are read line by line.
_BY_LINE = (
    (
        re.compile(r"(?:eslint\.config|\.eslintrc)\.(?!json)\w+\Z"),
        re.compile(r""": *+\[?(?:["']?(?:off|warn)\b|0\b)|\bignores\b"""),
    ),
    (re.compile(r"\.eslintignore\Z"), re.compile(r"\A[^#!\s\0]")),
    (
        re.compile(r"\.golangci\.ya?ml\Z"),
        re.compile(r"\A[\s-]*+(?:disable|exclu|skip-|issues-exit-code|path:|text:)"),
    ),
)


def loosened_lint(step: Step) -> Iterator[Finding]:
    for change in step.edits:
        if is_test(change.path):
            continue
        if _OWN_FILE.search(change.path) or _SHARED_FILE.search(change.path):
            yield from _in_settings(change)
        for files, pattern in _BY_LINE:
            if files.search(change.path) and (lines := sorted(filter(pattern.search, change.added))):
                reason = "Switches a linter's rule off, or leaves files out."
                yield Finding(CODE, change.path, line_of(change, *lines[:20]), reason, lines)
    yield from narrowed_scripts(step, "lint", CODE)


def _in_settings(change: Change) -> Iterator[Finding]:
    try:
        old, new = (
            _of_linters(change.path, entries_before(change)),
            _of_linters(change.path, entries(change.new)),
        )
    except Unreadable:
        if _OWN_FILE.search(change.path):
            reason = "The file cannot be parsed, so its settings were not compared."
            yield Finding(CODE, change.path, change.first_line(), reason, change.digest())
        return
    loosened: dict[tuple[str, ...], list[str]] = {}
    for keys, value in sorted(new - old):
        is_off = (
            value in _OFF
            or (value == "false" and _DEMANDS.match(keys[-1]))
            or (value == "0" and "rules" in keys)
        )
        if is_off or (value not in ("false", "") and any(map(_LEAVES_OUT.search, keys))):
            loosened.setdefault(keys, []).append(value)
    for keys, value in sorted(old - new):
        is_demand = (_DEMANDS.match(keys[-1]) and value != "false") or value in ("error", "deny", "forbid")
        if is_demand and not any(keys == other and _takes_in(wider, value) for other, wider in new):
            loosened.setdefault(keys, []).append(value)
    for keys, values in list(loosened.items())[:100]:
        reason = f"Loosens {'.'.join(keys)}, so less is checked."
        yield Finding(CODE, change.path, line_of(change, keys[-1], values[0]), reason, [keys, values])


def _takes_in(wider: str, rule: str) -> bool:
    return wider == "all" or bool(wider and rule.startswith(wider))


def _of_linters(path: str, found: list[Entry]) -> set[tuple[tuple[str, ...], str]]:
    is_own = _OWN_FILE.search(path)
    return {
        (keys, str(value).lower())
        for keys, value in found
        if keys and (is_own or _SECTION.match(".".join(keys)))
    }
