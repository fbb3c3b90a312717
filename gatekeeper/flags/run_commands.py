"""Reads the test and lint commands in scripts, CI files and manifests, and tells when they run less."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

Weakening = tuple[int | None, str, object]  # offset in the new text, reason, identity

_PYTEST_FILTERS = "-k|-m|--ignore|--ignore-glob|--deselect|--lf|--last-failed|--co|--collect-only|--reruns"
_JS_FILTERS = (
    "-t|--testNamePattern|--testPathPatterns?|--testPathIgnorePatterns|--exclude|--onlyChanged|--changed"
    "|--passWithNoTests|--listTests|-u|--updateSnapshot|--retry"
)
# Each runner: how it is called, and its options that leave tests out.
_RUNNERS = {
    "pytest": (r"py\.?test", _PYTEST_FILTERS),
    "addopts": (r"(?:addopts|PYTEST_ADDOPTS)[ \t]*+[=:]", _PYTEST_FILTERS),
    "unittest": (r"-m unittest(?: discover)?", "-k|-p"),
    "jest": (r"jest", _JS_FILTERS),
    "vitest": (r"vitest(?: run)?", _JS_FILTERS),
    "node --test": (
        r"(?:node|tsx)(?: --[\w=./-]{1,60}){0,5}? --test",
        "--test-(?:name|skip)-pattern|--test-only",
    ),
    "mocha": (r"mocha", "-g|--grep|-f|--fgrep|--ignore|--exclude"),
    "react-scripts test": (r"react-scripts test", _JS_FILTERS),
    "npm test": (r"(?:npm|pnpm|yarn|bun)(?: run)? test", _JS_FILTERS),
    "go test": (r"go test", "-run|-skip|-short|-list"),
    "cargo test": (
        r"cargo (?:test|nextest run)",
        "--skip|--exclude|--lib|--bins?|--doc|--test|--no-run|-p|--package",
    ),
    "mvn": (
        r"(?:\./)?mvnw?",
        r"-DskipTests|-DskipITs|-Dtest|-Dgroups|-DexcludedGroups|-Dmaven\.test\.[\w.]+",
    ),
    "gradle": (r"(?:\./)?gradlew?", "--tests|-x|--exclude-task"),
}
_LINTERS = {
    "ruff": (r"ruff(?: check)?", "--exit-zero|--(?:extend-)?(?:ignore|exclude)|--select"),
    "flake8": (r"flake8", "--exit-zero|--(?:extend-)?(?:ignore|exclude)|--select"),
    "pylint": (r"pylint", "--exit-zero|--disable|-d|--ignore|--errors-only"),
    "mypy": (r"mypy", r"--(?:ignore|allow|no-strict|disable)-[\w-]+|--exclude|--follow-imports"),
    "pyright": (r"pyright", "--level|--skipunannotated"),
    "eslint": (r"eslint", "--quiet|--ignore-pattern|--rule|--no-eslintrc"),
    "biome": (r"biome (?:check|lint|ci)", "--skip|--only"),
    "tsc": (r"tsc", "--noCheck|--skipLibCheck"),
    "go vet": (r"go vet", r"-\w+"),
    "golangci-lint": (r"golangci-lint run", "--disable|-D|--issues-exit-code|--new|--exclude"),
    "clippy": (r"cargo clippy", "-A|--allow|--cap-lints"),
}
_TOOLS = _RUNNERS | _LINTERS
_CALL = re.compile(
    r"(?:(?<![\w.\[-])|(?<=\t-))(?:"
    + "|".join(f"({call})" for call, _ in _TOOLS.values())
    + r")(?:(?<=[=:])|(?![^\s\"';]))"
)
_ARGUMENTS = re.compile(r"(?:[^\n;&|\\]++|\\[\s\S]|(?<=>)&)*+")
_OPTIONS_VALUE = re.compile(r"[ \t]*+(?:\[[^\]]*+|\"\"\"[^\"]*+|[^\n]*+(?:\n[ \t]++-[^\n]*+)*+)")
_WORD = re.compile(r"[^\s\"'\\,\[\]]+")
_IGNORED_FAILURE = re.compile(r"[ \t]*+(?:\|\| *(?:true|:|exit 0|echo)|; *(?:true|exit 0))(?!\w)")
_NOT_A_CALL = re.compile(r"\b(?:install|add|echo|(?:name|id)(?=:)|description|import|deps|requires)\b")
_LISTED = re.compile(r"[\"']?[ \t]*+(?:[,:\]]|[<>=~!]=|[<>=] ?[\d\"{\[])")
_TAKES_VALUE = re.compile(
    r"-[cnopWr]|--(?:cov\S*|config|rootdir|junit-?xml|tb|features|target|reporter)|-tags|-timeout|-count|-coverprofile"
)
_TOLERATED = re.compile(
    r"\b(?:(?:continue-on-error|allow_failure|ignore_outcome)[ \t]*+[:=][ \t]*+[Tt]rue|if: *+false)"
    r"|\bif false; *+then|\bset \+e\b|(?<![^\n])\.IGNORE:"
)
_REDIRECTION = re.compile(r"\d?>[>&]? *+\S*+")
_PATH = re.compile(r"[./]|::|test|spec")
_MOST_COMPARED = 100


class Invocation(NamedTuple):
    runner: str
    targets: tuple[str, ...]
    filters: tuple[str, ...]
    offset: int

    @property
    def key(self) -> tuple[str, ...]:
        return self.runner, *self.targets, *self.filters


def read_commands(text: str, kind: str) -> list[Invocation]:
    """`kind` is "test" or "lint"."""
    return [run for run in _read_runs(text) if (run.runner in _LINTERS) == (kind == "lint")]


def narrowed_commands(
    old: list[Invocation], new: list[Invocation], arrived: Collection[tuple[str, ...]], kind: str
) -> Iterator[Weakening]:
    """`arrived` holds the keys of commands that the same change gained elsewhere, and that stand in for these."""
    old_keys, new_keys = {run.key for run in old}, {run.key for run in new}
    fresh = [run for run in new if run.key not in old_keys][:_MOST_COMPARED]
    gone = [run for run in old if run.key not in new_keys and run.key not in arrived]
    if not any(run.runner == "addopts" for run in old):
        gone.append(Invocation("addopts", (), (), 0))  # a first `addopts` changes every run
    for run in gone:
        if any(_runs_all_of(other, run) for other in new[:_MOST_COMPARED]):
            continue
        if heir := next((other for other in fresh if other.runner == run.runner), None):
            options = sorted({word.split("=")[0] for word in set(heir.filters) - set(run.filters)})
            fewer = "names fewer tests" if kind == "test" else "names fewer files"
            how = f"adds {', '.join(options)}" if options else fewer
            yield heir.offset, f"Narrows the {kind} command: {heir.runner} now {how}.", heir.key
        elif run.runner != "addopts" and not any(map(_is_stand_in, [*arrived, *(one.key for one in fresh)])):
            yield None, f"Removes a {kind} command: {run.runner}.", ["removed", *run.key]


def tolerated_failures(old_text: str, new_text: str) -> Iterator[Weakening]:
    tolerated = list(_TOLERATED.finditer(new_text))
    if len(tolerated) > len(_TOLERATED.findall(old_text)):
        last = tolerated[-1]
        yield last.start(), f"Sets {last[0]} in a file that runs checks.", [last[0], len(tolerated)]


def covers(wide: str, narrow: str) -> bool:
    """Whether one path or Go package pattern takes in another."""
    wide, narrow = (path.removeprefix("./").removesuffix("...").rstrip("/") for path in (wide, narrow))
    return wide in ("", ".") or narrow == wide or narrow.startswith((f"{wide}/", f"{wide}::"))


def _is_stand_in(key: tuple[str, ...]) -> bool:
    """Another runner that is called on everything, as when a project goes from Jest to Vitest."""
    return len(key) == 1 and key[0] != "addopts"


def _runs_all_of(run: Invocation, other: Invocation) -> bool:
    if run.runner != other.runner or not set(run.filters) <= set(other.filters):
        return False
    wanted = other.targets or (".",)
    return all(any(covers(wide, path) for wide in run.targets or (".",)) for path in wanted)


def _read_runs(text: str) -> Iterator[Invocation]:
    position = 0
    while call := _CALL.search(text, position):
        position = call.end()
        runner = list(_TOOLS)[(call.lastindex or 1) - 1]
        lead = text[max(0, call.start() - 200) : call.start()].rpartition("\n")[2]
        if runner != "addopts" and not _is_called(lead, text, position):
            continue
        arguments = (_OPTIONS_VALUE if runner == "addopts" else _ARGUMENTS).match(text, position)
        assert arguments
        position = arguments.end()
        targets, filters = _read_arguments(runner, arguments[0])
        if _IGNORED_FAILURE.match(text, position) or lead.startswith("\t-"):  # make ignores "-command"
            filters.append("a way to ignore failures")
        yield Invocation(runner, tuple(targets[:_MOST_COMPARED]), tuple(filters), call.start())


def _is_called(lead: str, text: str, end: int) -> bool:
    """Rather than listed as a dependency or mentioned."""
    is_script = lead.rstrip("\"' ").endswith(":") or not lead.endswith(("'", '"')) or lead.endswith('run("')
    if _NOT_A_CALL.search(re.split(r"[;&|]", lead)[-1]):
        return False
    listed = _LISTED.match(text, end)
    return is_script and not (listed and not listed[0].endswith(","))


def _read_arguments(runner: str, arguments: str) -> tuple[list[str], list[str]]:
    if runner != "addopts":
        arguments = re.split(r'(?<!\\)"\s*[,}]\s*(?:"[^"]*":|[,}]|$)', arguments)[
            0
        ]  # the end of a JSON string
    is_filter = re.compile(_TOOLS[runner][1]).fullmatch
    targets: list[str] = []
    filters: list[str] = []
    previous = ""
    words = _WORD.findall(_REDIRECTION.sub("", arguments))[:1000]
    for word in words:
        if is_filter(word.split("=")[0]):
            filters.append(word)
        elif word.startswith("-"):
            pass
        elif is_filter(previous):
            filters[-1] += f"={word}"
            continue  # an expression such as "not slow" has several words
        elif not _is_value(previous, word) and _is_target(runner, word):
            targets.append(word)
        previous = word
    return targets, filters


def _is_value(previous: str, word: str) -> bool:
    """After a long option that is not known, only something like a path is taken to name tests."""
    is_open = previous.startswith("--") and previous != "--" and "=" not in previous
    return bool(_TAKES_VALUE.fullmatch(previous)) or (is_open and not _PATH.search(word))


def _is_target(runner: str, word: str) -> bool:
    if runner in ("mvn", "gradle"):  # their words are goals
        return False
    return re.fullmatch(r"[\w./:*-]+", word) is not None and not word.isdigit()
