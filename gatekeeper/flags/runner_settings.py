"""`tests-weakened`, for commands and configuration: fewer tests are run, or their failures stop counting."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from posixpath import basename
from typing import NamedTuple

from gatekeeper.flags.changes import Change
from gatekeeper.flags.changeset import Step
from gatekeeper.flags.contents import LineNumbers
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.run_commands import Weakening, covers
from gatekeeper.flags.scripts import Script, narrowed_script

_PYTEST = r"\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini"
_JEST = r"package\.json|(?:jest|vitest|vite)\.(?:config|workspace)\.\w+"
_GRADLE = r"build\.gradle(?:\.kts)?"
_SCRIPTS = r"(?:GNU)?[Mm]akefile|[Jj]ustfile|Jenkinsfile|noxfile\.py|[^/]*(?<!lock)\.(?:ya?ml|sh|bash|mk|ps1|bat|cmd)"
_UNNAMED_SCRIPTS = r"(?:\.ci|ci|scripts?|bin)/[^/.]*"

# A value: a bracketed list, or the rest of the line and the more deeply indented lines after it.
_LIST = r"\[[^\]]{0,10000}+\]"
_VALUE = (
    rf"[\"']?[ \t]*+\+?[=:][ \t]*+(?P<value>{_LIST}|[^\n]*+(?:\n[ \t]++[^\s=:]++(?![ \t]*[=:])[^\n]*+)*+)"
)
_JS_VALUE = rf"[\"']?\s*+:\s*+(?P<value>{_LIST}|[^\n,}}]*+)"
# A pattern that begins with one of these passes over a section whose keys only look like those of tests.
_OTHER_JS = r"\b(?:coverage|optimizeDeps|deps)\s*+:\s*+\{(?:[^{}]|\{[^{}]{0,500}+\}){0,2000}+|"
_OTHER_CARGO = r"\[\[(?:bench|example)\]\](?:\n?[^\[\n][^\n]*+|\n)*+|"
_OTHER_GRADLE = r"\b\w{0,30}(?:[jJ]ar|[jJ]avadoc|Zip|Tar)[\"')]{0,2}(?:\.enabled| *+\{[^{}]{0,2000}+)|"
_ENTRY = re.compile(r"[^\s,\"'`\[\]()]+")
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#|//)[^\n]*+|<!--(?:[^-]++|-(?!->))*+", re.MULTILINE)


def _files(*names: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|/)(?:{'|'.join(names)})\Z")


class Setting(NamedTuple):
    files: re.Pattern[str]
    kind: str  # "selects" tests, "excludes" them, is a "switch" that drops them, or is a "floor"
    pattern: str


_ANYWHERE = _files(_PYTEST, _JEST, _GRADLE, _SCRIPTS, _UNNAMED_SCRIPTS, r"\.coveragerc")
_SETTINGS = (
    Setting(_files(_PYTEST), "selects", rf"\b(?P<key>testpaths|python_(?:files|classes|functions)){_VALUE}"),
    Setting(_files(_PYTEST), "excludes", rf"\b(?P<key>norecursedirs){_VALUE}"),
    Setting(
        _files(r"conftest\.py"),
        "excludes",
        r"\b(?P<key>collect_ignore(?:_glob)?)(?: *\+?= *|\.append|\.extend)"
        rf"(?P<value>{_LIST}|[^\n]*+)",
    ),
    Setting(
        _files(r"conftest\.py"),
        "switch",
        r"(?<=def )(?P<key>pytest_(?:ignore_collect|collection_modifyitems|pyfunc_call|runtestloop))\b"
        r"|\.(?P<value>exitstatus|outcome) *=(?!=)",
    ),
    Setting(_files(_JEST), "selects", rf"\b(?P<key>testMatch|testRegex|roots|testNamePattern){_JS_VALUE}"),
    Setting(_files(_JEST), "excludes", rf"\b(?P<key>(?:test|module)PathIgnorePatterns){_JS_VALUE}"),
    Setting(_files(r"vite(?:st)?\.config\.\w+"), "selects", rf"{_OTHER_JS}\b(?P<key>include){_JS_VALUE}"),
    Setting(_files(r"vite(?:st)?\.config\.\w+"), "excludes", rf"{_OTHER_JS}\b(?P<key>exclude){_JS_VALUE}"),
    Setting(
        _files(_JEST), "switch", r"\b(?P<key>passWithNoTests|dangerouslyIgnoreUnhandledErrors)\"?: *true"
    ),
    Setting(
        _files(_JEST), "floor", r"\b(?P<key>branches|functions|lines|statements)\"?: *(?P<value>\d{1,3})\b"
    ),
    Setting(
        _files(r"Cargo\.toml"),
        "switch",
        rf"(?m){_OTHER_CARGO}^ *+(?P<key>test|doctest|autotests|harness) *= *false",
    ),
    Setting(
        _files(r"pom\.xml"),
        "switch",
        r"<(?P<key>skipTests|skipITs|(?:maven\.test\.)?skip|testFailureIgnore|maven\.test\.failure\.ignore)"
        r">\s*+true",
    ),
    Setting(
        _files(r"pom\.xml"),
        "excludes",
        r"<(?P<key>exclude(?=>[^<]{0,200}(?:Test|IT))|excludedGroups)>(?P<value>[^<]*+)",
    ),
    Setting(
        _files(r"pom\.xml"),
        "selects",
        r"<(?P<key>include(?=>[^<]{0,200}(?:Test|IT))|groups|test)>(?P<value>[^<]*+)",
    ),
    Setting(
        _files(_GRADLE),
        "switch",
        _OTHER_GRADLE + r"\b(?P<key>ignoreFailures(?= *= *true)|enabled(?= *= *false)|onlyIf(?= *\{ *false))",
    ),
    Setting(
        _files(_GRADLE),
        "excludes",
        r"\b(?P<key>exclude(?:TestsMatching|Tags|Categories|(?=[^\n]{0,200}Test)))\b(?P<value>[^\n}]*+)",
    ),
    Setting(
        _files(_GRADLE),
        "selects",
        r"\b(?P<key>include(?:TestsMatching|Tags|Categories))\b(?P<value>[^\n}]*+)",
    ),
    Setting(_ANYWHERE, "floor", r"\b(?P<key>fail[-_]under)[ =]++(?P<value>\d{1,3})\b"),
)
_COMMAND_FILES = _files(_PYTEST, _JEST, _SCRIPTS, _UNNAMED_SCRIPTS)
_USUAL_SELECTION = re.compile(
    r"\.|(?:<rootDir>/|\./)?(?:tests?|src)/?|test_\*(?:\.py)?|(?:\w+/)?\*\*/\*[.{]{0,2}(?:test|spec|Test).*"
)
_DEFAULT_EXCLUDES = re.compile(r"node_modules|\.git\b|\bdist\b|\bbuild\b|venv|\.tox|configDefaults")


def narrowed_settings(step: Step) -> Iterator[Finding]:
    for change in _unmoved(step):
        if settings := [setting for setting in _SETTINGS if setting.files.search(change.path)]:
            old, new = _uncommented(change.old.text), _uncommented(change.new.text)
            found = [weakening for setting in settings for weakening in _compare(setting, old, new)]
            yield from _findings("tests-weakened", change, new, found)
    yield from narrowed_scripts(step, "test", "tests-weakened")


def narrowed_scripts(step: Step, kind: str, code: str) -> Iterator[Finding]:
    scripts = {
        change: [Script(change.path, _uncommented(side.text), kind) for side in (change.old, change.new)]
        for change in _unmoved(step)
        if _COMMAND_FILES.search(change.path)
    }
    arrived = {
        change.path: keys for change, (old, new) in scripts.items() if (keys := set(new.keys - old.keys))
    }
    for change, (old, new) in scripts.items():
        yield from _findings(code, change, new.text, narrowed_script(old, new, arrived))


def _unmoved(step: Step) -> list[Change]:
    left = {(basename(change.path), change.old.id) for change in step.changes if not change.new.exists}
    arrived = {(basename(change.path), change.new.id) for change in step.changes if not change.old.exists}
    moved = left & arrived
    return [
        change
        for change in step.changes
        if (change.old.exists and change.new.exists)
        or (basename(change.path), (change.new if change.new.exists else change.old).id) not in moved
    ]


def _findings(code: str, change: Change, text: str, found: Iterable[Weakening]) -> Iterator[Finding]:
    lines = LineNumbers(text)
    for offset, reason, identity in found:
        line = change.first_line() if offset is None else lines.at(offset)
        yield Finding(code, change.path, line, reason, identity)


def _uncommented(text: str) -> str:
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)


def _entries(setting: Setting, text: str) -> dict[str, list[tuple[str, int]]]:
    """Each key's entries, with their offsets."""
    found: dict[str, list[tuple[str, int]]] = {}
    for match in re.finditer(setting.pattern, text):
        value = match.groupdict().get("value") or ""
        entries = _ENTRY.findall(value) or [""]
        if key := match["key"] or value:
            found.setdefault(key, []).extend((entry, match.start()) for entry in entries)
    return found


def _compare(setting: Setting, old_text: str, new_text: str) -> Iterator[Weakening]:
    old, new = _entries(setting, old_text), _entries(setting, new_text)
    if setting.kind == "floor":
        for key, entries in old.items():
            floor = min(int(value) for value, _ in entries)
            now, offset = min(((int(value), at) for value, at in new.get(key, [])), default=(0, None))
            if now < floor and new_text:
                yield offset, f"Lowers the coverage floor {key} from {floor} to {now}.", [key, now]
        return
    for key, entries in new.items():
        was, has = Counter(value for value, _ in old.get(key, [])), Counter(value for value, _ in entries)
        extra = has - was
        offset = next((at for value, at in reversed(entries) if value in extra), entries[0][1])
        if setting.kind == "switch" and extra:
            yield offset, f"Sets {key}, which can drop tests or hide their failures.", [key, extra.total()]
        elif setting.kind == "excludes":
            if excluded := sorted(value for value in extra if value and not _DEFAULT_EXCLUDES.search(value)):
                yield offset, f"Excludes more from the tests through {key}.", [key, excluded]
        elif setting.kind == "selects" and _selects_less(set(was), set(has)):
            yield offset, f"Narrows which tests run through {key}.", [key, sorted(extra), sorted(was - has)]


def _selects_less(was: set[str], has: set[str]) -> bool:
    if not was:  # naming the usual folder or pattern for the first time leaves nothing out
        return not any(_USUAL_SELECTION.fullmatch(entry) for entry in has)
    wider = sorted(has - was)[:100]
    return any(not any(covers(wide, entry) for wide in wider) for entry in was - has)
