"""`sensitive-path` and `out-of-scope`: flags that a file's name decides."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from gatekeeper.core.globs import Matcher, at_any_depth, matcher
from gatekeeper.flags.changes import SUBMODULE, SYMLINK, Change
from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.flag import Finding

# Each name counts at any depth and in any case, as a file or as a folder.
SENSITIVE = {
    "CI configuration": (
        ".github/@(workflows|actions)",
        "@(.ci|.circleci|.buildkite|.woodpecker|.gitea|.forgejo|Jenkinsfile)",
        "@(.gitlab-ci|.travis|.drone|.woodpecker|.cirrus|?(.)appveyor|@(azure|bitbucket)-pipelines).y?(a)ml",
    ),
    "a file that usually holds credentials": (
        "@(.env|.envrc|*.env|.env.!(example|sample|template|dist)|.netrc|.npmrc|.pypirc|.git-credentials)",
        "@(.ssh|.aws|id_rsa|id_ecdsa|id_ed25519|*.key|*.p12|*.pfx|*.jks|*.keystore|*.tfstate)",
    ),
    "a hook, which runs on developers' machines": (
        "@(.githooks|.husky|.pre-commit-config.y?(a)ml|?(.)lefthook.y?(a)ml|.devcontainer?(.json))",
        ".vscode/@(tasks|settings).json",
    ),
    "configuration or instructions for coding agents": (
        "@(AGENTS|AGENTS.override|CLAUDE|CLAUDE.local|GEMINI|copilot-instructions).md",
        "@(opencode.json?(c)|.opencode|.claude|.codex|.gemini|.cursor|.cursorrules|.mcp.json)",
        "@(.windsurf?(rules)|.clinerules|.aider.conf.yml)",
    ),
    "a file that changes how git or its host treats the code": (
        "@(.gitmodules|.gitattributes|.lfsconfig|CODEOWNERS)",
    ),
}

_EDITOR_SETTINGS = re.compile(r"(?:^|/)\.vscode/\w+\.json\Z")  # they can run programs, but guard nothing
_MANUAL_PAGE = re.compile(
    r"(?:^|/)docs?/(?:.*/)?(?:agents|claude|gemini)\.md\Z"
)  # about agents, not for them


def sensitive_paths(changeset: Changeset, patterns: Sequence[str]) -> Iterator[Finding]:
    listed = matcher([at_any_depth(pattern) for pattern in patterns], ignore_case=True) if patterns else None

    @cache
    def kind_of(path: str) -> str | None:
        name = posixpath.dirname(path) if _MANUAL_PAGE.search(path) else path
        kind = next((kind for kind, matches in _built_in().items() if matches(name)), None)
        return kind or ("a path listed in flags.sensitive_paths" if listed and listed(path) else None)

    def explain(change: Change) -> str | None:
        if (
            not change.new.exists
            and _EDITOR_SETTINGS.search(change.path)
            and not (listed and listed(change.path))
        ):
            return None
        kind = kind_of(change.path) or _special_kind(change)
        return kind and f"{change.verb} {kind}."

    return _once_a_path(changeset, "sensitive-path", explain)


def out_of_scope(changeset: Changeset, scope: Sequence[str]) -> Iterator[Finding]:
    if not scope:
        return iter(())
    in_scope = cache(matcher(scope))
    outside = f"a file outside the ticket's paths ({', '.join(scope)})."
    return _once_a_path(
        changeset,
        "out-of-scope",
        lambda change: None if in_scope(change.path) else f"{change.verb} {outside}",
    )


def _once_a_path(
    changeset: Changeset, code: str, explain: Callable[[Change], str | None]
) -> Iterator[Finding]:
    reported = set()
    for change in changeset.whole.changes:
        if reason := explain(change):
            reported.add(change.path)
            yield Finding(code, change.path, change.first_line(), reason, change.digest())
    passing: dict[str, list[tuple[str | None, Change, str]]] = defaultdict(list)
    for step in changeset.steps[1:]:
        for change in step.changes:
            if change.path not in reported and (reason := explain(change)):
                passing[change.path].append((step.commit, change, reason))
    for path, touches in passing.items():
        commit, oldest, reason = touches[-1]
        identity = sorted({change.digest() for _, change, _ in touches})
        reason += " A later commit takes that back, but history keeps it."
        yield Finding(code, path, oldest.first_line(), reason, identity, commit)


def _special_kind(change: Change) -> str | None:
    if SUBMODULE in (change.old.mode, change.new.mode):
        return "a submodule, whose code the diff does not show"
    if change.new.mode == SYMLINK:
        folder = posixpath.dirname(change.path)
        first = posixpath.normpath(posixpath.join(folder, change.new.text)).split("/")[0]
        if first in ("", "..", ".git"):
            return "a symbolic link that leads out of the project's files"
    return None


@cache
def _built_in() -> dict[str, Matcher]:
    return {
        kind: matcher([f"**/{name}" for name in names], ignore_case=True, extended=True)
        for kind, names in SENSITIVE.items()
    }
