"""The flags that a revision can carry."""

from __future__ import annotations

FLAGS = (
    "secret",
    "tests-weakened",
    "undoes-landed",
    "sensitive-path",
    "out-of-scope",
    "large-file",
    "filtered-file",
    "conflict-markers",
    "run-failed",
)
