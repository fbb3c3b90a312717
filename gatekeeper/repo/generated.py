"""Which files a program wrote. Only the branch is asked, so a change cannot declare its own code generated."""

from __future__ import annotations

import re
from collections.abc import Iterable

import pygit2
from pygit2.enums import AttrCheck

from gatekeeper.repo.diffs import content_at
from gatekeeper.repo.file_kinds import is_generated

_PROGRAMS = (".js", ".py", ".go", ".cc", ".h")
_HEADER = re.compile(rb"^\W+(@generated\b|.*\bgenerated\b.*\bDO NOT EDIT\b)", re.MULTILINE)
_OF_THE_COMMIT = AttrCheck.INCLUDE_COMMIT | AttrCheck.INDEX_ONLY | AttrCheck.NO_SYSTEM


def generated_files(repo: str, tip: str, paths: Iterable[str]) -> set[str]:
    repository = pygit2.Repository(repo)
    return {path for path in paths if _is_generated(repository, tip, path)}


def _is_generated(repository: pygit2.Repository, tip: str, path: str) -> bool:
    declared = repository.get_attr(path, "linguist-generated", _OF_THE_COMMIT, commit=tip)
    if declared is not None:
        return declared in (True, "true")
    content = content_at(repository, tip, path)
    if content is None:  # the change chose its name
        return is_generated(path) and not path.endswith(_PROGRAMS)
    return is_generated(path) or bool(_HEADER.search(content[:500]))
