"""Telling the ignored files that somebody may have written from those that tools make."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from gatekeeper.clones.settings import AGENT_LITTER
from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import Work, is_under, survey
from gatekeeper.sandbox.untrusted import DRAFT_PREFIX, walk

_MADE_BY_TOOLS = re.compile(
    r"node_modules|bower_components|__pycache__|__pypackages__|htmlcov|CMakeFiles|DerivedData|Thumbs\.db"
    r"|\.(?:venv|tox|nox|eggs|hypothesis|nyc_output|next|nuxt|svelte-kit|angular|turbo|vite|gradle|dart_tool"
    r"|terraform|pnpm-store|DS_Store|coverage(?:\..+)?|(?:\w+[-_])?cache|eslintcache)|coverage\.xml|lcov\.info"
    r"|.+\.(?:py[cod]|o|a|so|dylib|dll|exe|class|rlib|egg-info|tsbuildinfo|gcda|gcno|log|sw[op])"
    rf"|{re.escape(DRAFT_PREFIX)}.*"
)
# Source folders have these names too, so they count only at the top of a project.
_BUILD_FOLDERS = {"build", "_build", "dist", "out", "target", "coverage", "obj"}
_PROJECT_FILES = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "CMakeLists.txt", "Makefile"),
)
_OUTPUT_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt")
_DEEPEST = 40


def ignored_files(git: ShieldedGit, work: Work, kept_out: Collection[str] = ()) -> list[str]:
    """Those that are not plainly a tool's. A .git, and a folder that is closed or very deep, count as one."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = git.records("ls-files", *options, env={"GIT_INDEX_FILE": str(work.index)})
    roots = {path.rstrip("/") for path in listed}
    outermost = [root for root in roots if not is_under(root.rpartition("/")[0], roots)]
    found = [path for root in outermost for path in _written_at(git.work, root, kept_out)]
    for path in work.submodules:
        for inner in git.inside(path):
            found += [f"{path}/{name}" for name in ignored_files(inner, survey(inner))]
    return sorted(path for path in found if not is_under(path, kept_out))


def _written_at(top: Path, root: str, kept_out: Collection[str]) -> Iterator[str]:
    if is_under(root, kept_out) or _is_output(top, root):
        return
    if (top / root).is_symlink() or not (top / root).is_dir() or not os.access(top / root, os.R_OK | os.X_OK):
        yield root
        return
    whole = []

    def skip(name: str) -> bool:
        path = f"{root}/{name}"
        if path in kept_out or _is_output(top, path):
            return True
        if is_whole := path.endswith("/.git") or path.count("/") >= _DEEPEST:
            whole.append(path)
        return is_whole

    for entry in walk(top / root, skip):
        if entry.is_file or entry.closed or stat.S_ISLNK(entry.stat.st_mode):
            yield f"{root}/{entry.path}"
    yield from whole


def _is_output(top: Path, path: str) -> bool:
    folder, _, name = path.rpartition("/")
    if _MADE_BY_TOOLS.fullmatch(name) or f"/{path}" in (*AGENT_LITTER, "/.opencode/.gitignore"):
        return True
    if name in _BUILD_FOLDERS and (not folder or _holds(top / folder, _PROJECT_FILES)):
        return True
    return os.path.isdir(top / path) and _holds(top / path, _OUTPUT_MARKS)


def _holds(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(folder / name) for name in names)
