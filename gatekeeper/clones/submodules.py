"""Which submodules a commit needs, and mirrors of them that the gate keeps.

Fetching uses the user's credentials, so addresses come only from the protected branch: a change under
review could otherwise name any private repository and have it handed to an agent.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.clones.repository import start_repository
from gatekeeper.clones.settings import Settings, read_settings
from gatekeeper.clones.snapshots import GITLINK
from gatekeeper.core.database import get_meta
from gatekeeper.core.git import Git, failure_cause
from gatekeeper.core.git_locks import clear_stale_locks
from gatekeeper.core.lean import sha256
from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line, to_git
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.lfs import ContentStore, tracked_at
from gatekeeper.repo.lfs_remote import LfsRemote
from gatekeeper.repo.remote_git import Reply, talk
from gatekeeper.repo.source import SOURCE_URL, source_checkout
from gatekeeper.sandbox.environment import without_logins
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.gate import Gate

_DEEPEST = 10
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}


@dataclass(frozen=True)
class Submodule:
    name: str
    parent: str  # the path of the submodule that holds it; empty at the top
    path: str  # from the top of the project
    url: str
    commit: str
    mirror: Path

    def lfs_pointers(self) -> list[str]:
        """The paths whose content could not be had."""
        store, tracked = ContentStore(self.mirror), tracked_at(Git(str(self.mirror)), self.commit)
        return [path for path, pointer in tracked.items() if not store.has(pointer)]


def submodules_of(gate: Gate, commit: str, trusted: str) -> list[Submodule]:
    """The submodules of `commit`, parents first, each with its commit in a mirror."""
    if not (declared := _declared(gate.git, commit)):
        return []
    approved = {entry.get("url") for entry in _declared(gate.git, trusted).values()}
    return list(_collect(gate, gate.git, commit, declared, "", project_homes(gate), approved))


def registrations(submodules: list[Submodule], parent: str) -> Settings:
    """The settings by which git knows that a repository's submodules are present."""
    return {
        f"submodule.{each.name}.{key}": value
        for each in submodules
        if each.parent == parent
        for key, value in (("url", each.url), ("active", "true"))
    }


def resolve_url(url: str, home: str) -> str:
    """A relative address counts from the address of the repository that names it."""
    if not url.startswith(("./", "../")):
        return url
    scheme, marker, rest = home.partition("://")
    if marker:
        host, _, path = rest.partition("/")
        return f"{scheme}://{host}" + posixpath.normpath(f"/{path}/{url}")
    host, colon, path = home.partition(":")
    if colon and "/" not in host and not os.path.isabs(home):
        return f"{host}:" + posixpath.normpath(f"{path}/{url}")
    return os.path.normpath(os.path.join(home, url))


def _collect(
    gate: Gate,
    git: Git,
    commit: str,
    declared: dict[str, dict[str, str]],
    parent: str,
    homes: list[str],
    approved: set[str | None] | None,
    depth: int = 0,
) -> Iterator[Submodule]:
    for name, entry in declared.items():
        listed = git.text("--literal-pathspecs", "ls-tree", "-z", commit, "--", entry["path"])
        if not listed.startswith(GITLINK) or listed.partition("\t")[2] != entry["path"] + "\0":
            continue
        path, pinned = posixpath.join(parent, entry["path"]), listed[14:54]
        if approved is not None and entry["url"] not in approved:
            raise GateError(
                "submodule-unapproved",
                f"The change takes the submodule {path} from a new address, {redact(entry['url'])}. "
                "The gate fetches only from addresses that have landed.",
                Advice("Try the change by hand, then waive its checks with:", Command("review --waive")),
            )
        urls = list(dict.fromkeys(resolve_url(entry["url"], home) for home in homes))
        mirror = _mirror(gate, urls, path, pinned)
        _fetch_lfs_content(gate, mirror, pinned, urls)
        yield Submodule(name, parent, path, without_logins(urls[0]), pinned, mirror)
        if depth < _DEEPEST:
            inner = Git(str(mirror))
            yield from _collect(gate, inner, pinned, _declared(inner, pinned), path, urls, None, depth + 1)


def _declared(git: Git, commit: str) -> dict[str, dict[str, str]]:
    status, text, _ = git.attempt("cat-file", "blob", f"{commit}:.gitmodules")
    entries: dict[str, dict[str, str]] = {}
    for key, value in ({} if status else read_settings(text)).items():
        name, _, field = key.removeprefix("submodule.").rpartition(".")
        entries.setdefault(name, {})[field] = value
    return {
        name: entry
        for name, entry in entries.items()
        if entry.get("url") and entry.get("update") != "none" and _is_plain_path(entry.get("path", ""))
    }


def _is_plain_path(path: str) -> bool:
    return not {"", ".", "..", ".git"} & set(path.lower().split("/"))


def project_homes(gate: Gate) -> list[str]:
    """Where the project may really live, likeliest first. The gate is rarely beside its submodules."""
    homes = [os.path.expanduser(gate.config.upstream.url.strip()), get_meta(gate.db.conn, SOURCE_URL)]
    if checkout := source_checkout(gate):
        origin = _user_git("-C", str(checkout), "config", "--get", "remote.origin.url")
        homes += [resolve_url(origin.output.strip(), str(checkout)), str(checkout)]
    return [home for home in (*homes, gate.layout.repo) if home]


def _mirror(gate: Gate, urls: list[str], path: str, commit: str) -> Path:
    digest = sha256(to_git(urls[0]))[:16]
    mirror = Path(gate.layout.clones, ".submodules", f"{digest}.git").resolve()
    with gate.lock(f"submodule-{digest}"):
        if not mirror.exists():
            draft = mirror.with_suffix(".new")
            remove_tree(draft)
            start_repository(draft, "--bare")
            draft.rename(mirror)
        git, causes = Git(str(mirror)), []
        if git.read_ref(f"refs/pinned/{commit}"):
            return mirror
        clear_stale_locks(str(mirror))
        for url in urls:
            # Without pruning, a branch `fix` that has given way to `fix/one` would fail every fetch.
            options = ("--progress", "--prune", "--no-recurse-submodules")
            fetch = ("--git-dir", str(mirror), "fetch", *options, "--", url)
            done = _user_git(*fetch, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            if not done.status and not git.commit_of(commit):
                done = _user_git(*fetch, commit)
            if not done.status and git.commit_of(commit):
                git.run("update-ref", f"refs/pinned/{commit}", commit)
                return mirror
            causes.append(one_line(failure_cause(done.errors) if done.status else "it is not there."))
    reason = redact(f"Cannot get commit {commit[:12]} of the submodule {path} from {urls[0]}: {causes[0]}")
    step = "Make sure that the commit is pushed there and that you can fetch from it, then try again."
    raise GateError("submodule-missing", reason, step)


def _fetch_lfs_content(gate: Gate, mirror: Path, commit: str, urls: list[str]) -> None:
    """Without it a run warns, and a check cannot run."""
    pointers = tracked_at(Git(str(mirror)), commit).values()
    for url in urls:
        if not (failure := LfsRemote(ContentStore(mirror), url, env=_UNATTENDED).download(pointers)):
            return
        gate.log.warning("lfs-transfer", url=redact(url), message=failure)


def _user_git(*args: str) -> Reply:
    return talk(list(args), env=_UNATTENDED)
