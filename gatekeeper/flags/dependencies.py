"""`new-dependency`: a package that the project did not use before, or takes from a new place."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from gatekeeper.flags.changes import Version
from gatekeeper.flags.changeset import Step
from gatekeeper.flags.flag import Finding
from gatekeeper.flags.manifests import Entry, Unreadable, entries, line_of
from gatekeeper.repo.file_kinds import is_test

CODE = "new-dependency"
_PARSED = re.compile(
    r"(?:^|/)(?:pyproject\.toml|Pipfile|setup\.cfg|(?:package|composer)\.json|Cargo\.toml|pom\.xml)\Z"
)
# Files that are lists or programs, and what names a package in each.
_LISTED = {
    r"requirements[^/]*\.(?:txt|in)|requirements/[^/]*\.(?:txt|in)": r"^(?:-e +)?(\w[\w.+:/-]*+(?: *@ *\S++)?)",
    r"go\.mod": r"^(?:require |replace |\t)(?:[^\n=]{0,200}=> )?([\w-]++\.\S++) v\S++ *+$",
    r"Gemfile": r"""^ *+gem +["']([^"'\n]++)""",
    r"build\.gradle(?:\.kts)?": r"""(?:[iI]mplementation|api|Only)[ (]++["']([\w.-]++:[\w.-]++)""",
}
_BY_KEY = re.compile(
    r"(?:dev|peer|optional)Dependencies|(?:dev-|build-)?dependencies|(?:dev-)?packages|require(?:-dev)?"
)
_BY_VALUE = re.compile(
    r"(?:project\.(?:optional-)?dependencies|dependency-groups|build-system\.requires|tool\.uv\.dev-dependencies"
    r"|options\.(?:install_requires|extras_require))(?!.*include-group).*"
)
_REQUIREMENT = re.compile(r"[\w.-]+")
_ELSEWHERE = re.compile(r"://|\A(?:github|gitlab|npm):")
_MOST_NAMED = 1000


def new_dependencies(step: Step) -> Iterator[Finding]:
    changes = [change for change in step.edits if _is_manifest(change.path) and not is_test(change.path)]
    known: set[str] = set()
    for change in changes:
        try:
            known.update(map(_normal, _packages(change.old)))
        except Unreadable:
            continue  # it then excuses nothing
    for change in changes:
        try:
            names = {_normal(name): name for name in _packages(change.new) if _normal(name) not in known}
        except Unreadable:
            reason = "The file cannot be parsed, so its dependencies were not compared."
            yield Finding(CODE, change.path, change.first_line(), reason, change.digest())
            continue
        known.update(names)
        for identity, name in islice(names.items(), _MOST_NAMED):
            package, _, address = name.partition(" @")
            # An address may hold a password, so it is not quoted.
            if "://" in package:
                reason = "Adds a dependency by its address."
            elif address:
                reason = f"Takes {package} from an address of its own, not from the registry."
            else:
                reason = f"Adds the dependency {package}."
            yield Finding(CODE, change.path, line_of(change, package), reason, identity)


def _is_manifest(path: str) -> bool:
    return bool(_PARSED.search(path) or _list_pattern(path))


def _list_pattern(path: str) -> str | None:
    return next((line for files, line in _LISTED.items() if re.search(rf"(?:{files})\Z", path)), None)


def _normal(name: str) -> str:
    """A new major version of a Go module is the same package."""
    return re.sub(r"/v\d+\Z", "", name.lower()).replace("_", "-").replace(".", "-")


def _packages(version: Version) -> Iterable[str]:
    if pattern := _list_pattern(version.path):
        return re.findall(pattern, version.text, re.MULTILINE)
    return [name for entry in entries(version) for name in _named(entry)]


def _named(entry: Entry) -> Iterator[str]:
    keys, value = entry[0], str(entry[1])
    if keys[-2:] == ("dependency", "artifactId"):
        yield value
    elif _BY_VALUE.fullmatch(".".join(keys)):
        if name := _REQUIREMENT.match(value):
            yield f"{name[0]} @{value.partition('@')[2]}" if "://" in value else name[0]
    elif keys[:1] != ("project",) and keys[:2] not in (("tool", "setuptools"), ("options", "packages")):
        table = next((index for index, key in enumerate(keys[:-1]) if _BY_KEY.fullmatch(key)), None)
        is_own = value.startswith("workspace:") or keys[-1] in ("path", "workspace")
        if table is not None and not is_own and keys[table + 1] not in ("python", "php"):
            yield f"{keys[table + 1]} @{value}" if _ELSEWHERE.search(value) else keys[table + 1]
