"""The one dialect of globs, for every path that a user types."""

from __future__ import annotations

import os
import posixpath
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from unicodedata import normalize

from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import GateError

Matcher = Callable[[str], bool]

LONGEST = 1000
_ESCAPED_OR_SET = re.compile(r"\\.|\[[!^]?\]?[^\]/]*\]")


def matcher(patterns: Sequence[str], *, ignore_case: bool = False, extended: bool = False) -> Matcher:
    """For paths from the top of a project. A pattern that names a folder covers everything in it."""
    glob, dialect = _library()
    expanded = []
    for sign, name in map(split_sign, patterns):
        name = posixpath.normpath(name).lstrip("/")
        expanded += [f"{sign}**"] if name in ("", ".") else [sign + name, f"{sign}{name}/**"]
    flags = dialect | glob.FORCEUNIX | glob.NEGATE | glob.NEGATEALL
    flags |= glob.IGNORECASE * ignore_case | glob.EXTGLOB * extended
    with _within_limits(patterns):
        match: Matcher = glob.compile(expanded, flags=flags).match
    return match


def exactly_and_nearly(patterns: Sequence[str], paths: Collection[str]) -> tuple[set[str], set[str]]:
    """The paths that match, and the others that are the same place to somebody.

    macOS and Windows take other spellings of a name for that name, and a link or a submodule can be a folder.
    """
    exact, near = _both_matchers(tuple(patterns))
    matched = set(filter(exact, paths))
    spelled = ((path, normalize("NFC", path)) for path in paths if path not in matched)
    return matched, {path for path, name in spelled if near(name) or near(f"{name}/")}


@cache
def _both_matchers(patterns: tuple[str, ...]) -> tuple[Matcher, Matcher]:
    return matcher(patterns), matcher([normalize("NFC", pattern) for pattern in patterns], ignore_case=True)


def at_any_depth(pattern: str) -> str:
    """As in .gitignore, a name without a slash counts in every folder."""
    sign, name = split_sign(pattern)
    return pattern if "/" in name.rstrip("/") else f"{sign}**/{name}"


def split_sign(pattern: str) -> tuple[str, str]:
    return ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)


def on_disk(pattern: str, root: Path | None) -> list[Path]:
    """The files and folders that one pattern names, from `root` unless it is a full path."""
    glob, dialect = _library()
    with _within_limits([pattern]):
        found = glob.glob(pattern, flags=dialect | glob.GLOBTILDE, root_dir=root)
    return [Path(os.path.normpath(Path(root or "", match))) for match in found]


def unmatched(patterns: Iterable[str], paths: Collection[str], *, anywhere: bool = False) -> list[str]:
    """The patterns, other than exclusions, that match none of the paths."""
    return [
        pattern
        for pattern in patterns
        if not pattern.startswith("!")
        and not any(
            map(matcher([at_any_depth(pattern) if anywhere else pattern], ignore_case=anywhere), paths)
        )
    ]


def validate(
    patterns: Sequence[str], where: str, *, kept: Collection[str] = (), outside: bool = False
) -> None:
    """Refuse a new pattern that cannot mean what was meant. With `outside`, one may lead out of the project."""
    new = [pattern for pattern in patterns if pattern not in kept]
    check_spelling(new, where, outside=outside)
    if new:
        matcher(patterns)


def check_spelling(patterns: Sequence[str], where: str, *, outside: bool = False) -> None:
    for pattern in patterns:
        if fault := _fault(split_sign(pattern)[1], outside):
            step = 'Write it like "src/**/*.{js,ts}". A backslash makes a bracket or a brace plain.'
            raise GateError("bad-glob", f'{where}: the glob "{one_line(pattern)[:80]}" {fault}.', step)


def _fault(name: str, outside: bool) -> str | None:
    if not name.strip():
        return "is empty"
    if len(name) > LONGEST:
        return f"is longer than {LONGEST:,} characters"
    if re.search(r"[\x00-\x1f]", name):
        return "holds a line break or another control character"
    if not outside and (".." in name.split("/") or name.startswith("~/")):
        return "leads out of the project"
    if os.sep == "/" and re.search(r"\\(?:[\w.]|\*[*.]|$)", name.replace("\\\\", "")):
        return "has a backslash, but folders are separated by /"
    bare = _ESCAPED_OR_SET.sub("", name)
    if "[" in bare:
        return "has a [ that is never closed"
    if bare.count("{") != bare.count("}"):
        return "has a brace without its partner"
    return None


def _library() -> tuple[ModuleType, int]:
    """wcmatch and the dialect's flags. It is slow to import, and reading gate.toml needs only the spelling."""
    if "site" not in sys.modules:  # a hook's Python is started without packages
        import site

        site.main()
    from wcmatch import glob

    return glob, glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE


@contextmanager
def _within_limits(patterns: Sequence[str]) -> Iterator[None]:
    from wcmatch._wcparse import PatternLimitException

    try:
        yield
    except (PatternLimitException, RecursionError) as error:
        reason = f"These globs stand for too many patterns: {one_line(', '.join(patterns))[:200]}"
        raise GateError("bad-glob", reason, "Use fewer or wider globs.") from error
