"""Takes a change apart into its code and its tests, and builds the two trees that have only one of them."""

from __future__ import annotations

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from gatekeeper.core.git import Git
from gatekeeper.core.text import from_git, to_git
from gatekeeper.repo.file_kinds import is_test

_TEST_SETTINGS = re.compile(
    r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|tox\.ini|\.coveragerc|\.mocharc\.\w+|\.rspec|phpunit\.xml(?:\.dist)?"
    r"|(?:jest|vitest|playwright|cypress|karma|ava)\.(?:config|conf|setup|workspace)\.\w+|nextest\.toml"
    r"|(?:run[-_]?)?tests?\.sh)\Z"
)
_PROSE = re.compile(
    r"(?:^|/)(?:docs?/|\.github/|(?:README|CHANGE(?:S|LOG)|NEWS)(?:\.txt)?\Z)|\.(?:md|rst|adoc)\Z"
)
# As rustfmt lays one out. Anything else stays with the code, and the result says so.
_RUST_TEST_MODULE = re.compile(rb"^#\[cfg\(test\)\]\s+mod \w+ \{\r?$.*?(?:^\}\r?$\n?|\Z)", re.M | re.S)
_TEST_AMONG_CODE = re.compile(rb"#\[(?:\w+::)?test\b|import\.meta\.vitest")
_MAY_HOLD_TESTS = re.compile(r"\.(?:rs|[cm]?[jt]sx?)\Z")
_FILES = ("100644", "100755")

Entry = tuple[str, str]  # a mode and an object; both are zeros where there is no such path


@dataclass
class Parts:
    """What to lay over the base's tree for each half of the change."""

    code: dict[str, Entry] = field(default_factory=dict)
    tests: dict[str, Entry] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)  # where tests were added or changed
    altered: list[str] = field(default_factory=list)  # where tests or their settings were changed or deleted
    inseparable: list[str] = field(default_factory=list)  # changed code that still has tests in it

    @property
    def changes_code(self) -> bool:
        return not all(map(_PROSE.search, self.code))


def take_apart(git: Git, base: str, commit: str) -> Parts:
    parts = Parts()
    listing = git.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, commit)
    fields = from_git(listing).split("\0")[:-1]
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, status = about[1:].split()
        if is_test(path) or _TEST_SETTINGS.search(path):
            parts.tests[path] = new_mode, new
            parts.written += [path] * (status != "D" and is_test(path))
            parts.altered += [path] * (status != "A")
            continue
        parts.code[path] = new_mode, new
        if new_mode in _FILES and _MAY_HOLD_TESTS.search(path):
            _separate(git, parts, path, (old_mode, old), (new_mode, new))
    return parts


def mixed_commit(git: Git, base: str, entries: dict[str, Entry], message: str) -> str:
    """A throwaway commit on `base`."""
    # Removals go first, so that a file may take the place of a folder.
    ordered = sorted(entries.items(), key=lambda item: item[1][0])
    listing = to_git("".join(f"{mode} {sha}\t{path}\0" for path, (mode, sha) in ordered))
    with tempfile.TemporaryDirectory(prefix="gatekeeper-mix-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        git.run("read-tree", base, env=env)
        git.run("update-index", "-z", "--index-info", data=listing, env=env)
        return git.commit_tree(git.text("write-tree", env=env), [base], message)


def has_tests(git: Git, commit: str) -> bool:
    """Rust's may be in any of its files."""
    paths = from_git(git.run("ls-tree", "-r", "-z", "--name-only", commit)).split("\0")
    return any(is_test(path) or _TEST_SETTINGS.search(path) or path.endswith(".rs") for path in paths)


def first_changed_line(git: Git, base: str, commit: str, path: str) -> int | None:
    """In the new file. In one that is mostly code, the last change, since its tests are at the end."""
    patch = git.run("diff-tree", "-p", "-U0", base, commit, "--", f":(literal){path}")
    starts = re.findall(rb"^@@ -\S+ \+(\d+)", patch, re.M)
    return (int(starts[0 if is_test(path) else -1]) or None) if starts else None


def _separate(git: Git, parts: Parts, path: str, old: Entry, new: Entry) -> None:
    """A Rust file's test modules are moved between its two versions."""
    code, tests = _split(path, git.run("cat-file", "blob", new[1]))
    if old[0] not in _FILES:
        parts.inseparable += [path] * bool(tests or _TEST_AMONG_CODE.search(code))
        return
    if _TEST_AMONG_CODE.search(code):
        parts.inseparable.append(path)
    if not path.endswith(".rs"):
        return
    old_code, old_tests = _split(path, git.run("cat-file", "blob", old[1]))
    if tests == old_tests:
        return

    def joined(*halves: bytes) -> Entry:
        return new[0], git.text("hash-object", "-w", "--stdin", data=b"\n\n".join(halves).rstrip() + b"\n")

    parts.tests[path], parts.code[path] = joined(old_code, tests), joined(code, old_tests)
    parts.written += [path] * bool(tests)
    parts.altered += [path] * bool(old_tests)
    if code == old_code:
        del parts.code[path]


def _split(path: str, content: bytes) -> tuple[bytes, bytes]:
    if not path.endswith(".rs"):
        return content, b""
    return _RUST_TEST_MODULE.sub(b"", content).rstrip(), b"\n".join(_RUST_TEST_MODULE.findall(content))
