"""`filtered-file`: a file that the project passes through a program, such as git-crypt, that the gate never runs."""

from __future__ import annotations

from collections.abc import Iterator

from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.flag import Finding
from gatekeeper.repo.filters import LFS, filtered_paths


def filtered_files(changeset: Changeset, tip: str) -> Iterator[Finding]:
    written = [(step, change) for step in changeset.steps for change in step.changes if change.new.is_blob]
    paths = {change.path for _, change in written}
    # The branch's attributes count too, so that a change cannot take a filter away to get past it.
    filters = filtered_paths(changeset.git, changeset.commit, paths) | filtered_paths(
        changeset.git, tip, paths
    )
    for step, change in written:
        name = filters.get(change.path)
        if name and not (name == LFS and (change.new.is_pointer or not change.new.size)):
            reason = (
                "The path has filter=lfs, but the file is not stored as a pointer. It would enter git's history whole."
                if name == LFS
                else f"The path has filter={name}, which the gate cannot run. "
                "The file would land as it is stored here: check that it is not plain text by mistake."
            )
            yield Finding("filtered-file", change.path, None, reason, [name, change.digest()], step.commit)
