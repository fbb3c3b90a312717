"""The gate's one merge, which follows the branch's built-in `merge` attributes on every version of git.

Git would read them from a work tree, or from no commit at all. So they are looked up here, for the files that
both sides changed, and handed to git as a file of their own.
"""

from __future__ import annotations

import os

from gatekeeper.core.git import Git, GitError
from gatekeeper.core.text import from_git
from gatekeeper.policy.evidence import Candidate
from gatekeeper.policy.names import EMPTY_TREE

# By what `check-attr` answers. Any other driver is a program that the user's settings name.
_BUILT_IN = {b"union": b"union", b"binary": b"binary", b"unset": b"binary"}
_MOST_FOLDERS = 200  # on one command line
_NAME = b".gitattributes"


def merge_commits(git: Git, ours: str, theirs: str, attributes_of: str) -> Candidate:
    """`attributes_of` is the commit whose .gitattributes files count. It is never the change itself."""
    merged, in_both = _merge_tree(git, ours, theirs, {})
    if not (rules := merge_attributes(git, attributes_of, in_both)):
        return merged
    path = _scratch_file(git)
    with open(path, "xb") as file:
        file.write(rules)
    try:
        env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.attributesFile", "GIT_CONFIG_VALUE_0": path}
        return _merge_tree(git, ours, theirs, env)[0]
    finally:
        os.remove(path)


def merge_attributes(git: Git, commit: str, paths: list[bytes]) -> bytes:
    """An attributes file with a line for each of these paths that the commit gives a built-in merge driver."""
    if not paths or commit == EMPTY_TREE or not (files := _attribute_files(git, commit, paths)):
        return b""
    env = {"GIT_INDEX_FILE": _scratch_file(git)}
    git.run("update-index", "-z", "--index-info", data=files, env=env)
    try:
        asked = b"".join(path + b"\0" for path in paths)
        fields = git.run("check-attr", "--cached", "--stdin", "-z", "merge", data=asked, env=env).split(b"\0")
    finally:
        os.remove(env["GIT_INDEX_FILE"])
    answers = zip(fields[0:-1:3], fields[2::3], strict=True)
    return b"".join(
        b"%s merge=%s\n" % (_pattern(path), _BUILT_IN[value]) for path, value in answers if value in _BUILT_IN
    )


def _merge_tree(git: Git, ours: str, theirs: str, env: dict[str, str]) -> tuple[Candidate, list[bytes]]:
    """Also the files whose contents git had to merge."""
    options = ("--write-tree", "-z", "--name-only", "--messages")
    status, output, errors = git.attempt("merge-tree", *options, ours, theirs, env=env)
    listing, _, messages = output.partition(b"\0\0")
    tree, *conflicts = map(from_git, listing.split(b"\0"))
    if status not in (0, 1) or len(tree) != len(EMPTY_TREE):
        raise GitError("merge-tree", status, errors)
    fields = messages.split(b"\0")  # each message is a count, that many paths, a stable type and a text
    in_both = [path for path, kind in zip(fields, fields[1:], strict=False) if kind == b"Auto-merging"]  # noqa: RUF007
    return Candidate(tree, list(filter(None, conflicts))) if status else Candidate(tree), in_both


def _attribute_files(git: Git, commit: str, paths: list[bytes]) -> bytes:
    """The tree entries of those that can apply to the paths."""
    folders = {b"", *(path[: end + 1] for path in paths for end, byte in enumerate(path) if byte == ord("/"))}
    names = {folder + _NAME for folder in folders}
    named = map(from_git, names) if len(names) <= _MOST_FOLDERS else ()
    listing = git.run("ls-tree", "-r", "-z", commit, "--", *named, env={"GIT_LITERAL_PATHSPECS": "1"})
    return b"".join(
        entry + b"\0"
        for entry in listing.split(b"\0")
        if entry.startswith(b"100") and entry.partition(b"\t")[2] in names
    )


def _pattern(path: bytes) -> bytes:
    """Matches this path alone: escaped as a glob, and then quoted as a C string."""
    for special in (b"\\", b"*", b"?", b"["):
        path = path.replace(special, b"\\" + special)
    for special, quoted in ((b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\r", b"\\r")):
        path = path.replace(special, quoted)
    return b'"/%s"' % path


def _scratch_file(git: Git) -> str:
    """`tempfile` is too slow to import in a hook. If a kill leaves one of these behind, `git gc` removes it."""
    return os.path.abspath(os.path.join(git.git_dir, "objects", f"tmp_merge_{os.urandom(8).hex()}"))
