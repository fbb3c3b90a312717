"""What a file is, going by its path alone, so that nothing in a change can relabel it."""

from __future__ import annotations

import re

_CODE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|rb|php|cs|swift|dart|exs?|c|cc|cpp|h|hpp|m|mm)\Z"
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|Tests?|spec|e2e|testdata|test[-_](?:data|utils|helpers)|fixtures|snapshots"
    r"|__(?:tests|mocks|snapshots|fixtures)__|(?:unit|integration)[-_]?tests?)/"
    r"|(?:^|/)(?:test_[^/]*\.\w+|conftest\.py|tests?\.(?:py|rs|[cm]?[jt]sx?)|Test[A-Z]\w*\.(?:java|kt))\Z"
    r"|(?:[._](?:tests?|spec|test-d)\.\w+|(?:Tests?|TestCase|IT)\.(?:java|kt|cs|swift|php|scala))\Z"
    r"|\.(?:snap|ambr|golden)\Z"
)
_GENERATED = re.compile(
    r"(?:^|/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.(?:work\.)?sum|bun\.lockb"
    r"|packages\.lock\.json|Package\.resolved)\Z"
    r"|(?:\.lock|\.lockfile|\.min\.(?:js|css)|\.(?:js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?)\Z"
)
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:docs?|_?examples?|samples?|bench(?:es|marks?)?|scripts|\.[^/]+)/(?<!com/example/)"
    r"|(?:^|/)(?:setup\.py|noxfile\.py|\.[^/]+)\Z|\.(?:config\.[cm]?[jt]s|gradle\.kts|stories\.\w+)\Z"
)


def is_test(path: str) -> bool:
    """A test, or a helper, fixture or snapshot of tests."""
    return _TEST.search(path) is not None


def is_generated(path: str) -> bool:
    """A lock file, or the output of a minifier or a code generator."""
    return _GENERATED.search(path) is not None


def is_code(path: str) -> bool:
    return _CODE.search(path) is not None and not is_generated(path)


def is_source(path: str) -> bool:
    """The product's own code: not tests, examples, scripts or tools' settings."""
    return is_code(path) and not is_test(path) and not _NOT_THE_PRODUCT.search(path)
