"""Git LFS content goes upstream before its commits, and comes from there before they are imported."""

from __future__ import annotations

from collections.abc import Callable

from gatekeeper.clones.settings import read_settings
from gatekeeper.core.layout import git_command
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import HEADS, count, some
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.repo.lfs import ContentStore, has_rule, pointers_in_history, tracked_at
from gatekeeper.repo.lfs_remote import LfsRemote
from gatekeeper.store.gate import Gate


class UpstreamContent:
    def __init__(self, gate: Gate, address: str, progress: Progress) -> None:
        self._git, self._protected = gate.git, gate.config.protected
        self._address, self._progress = address, progress
        self._store = ContentStore(gate.layout.repo)

    def publish(self, specs: list[str], their_refs: Callable[[], dict[str, str]]) -> None:
        """Before a push of these refspecs."""
        tips = [spec.partition(":")[0] for spec in specs if f":{HEADS}" in spec]  # a tag brings no commit
        if not tips or not self._uses_lfs(tips):
            return
        theirs = their_refs()
        new = pointers_in_history(self._git, tips, theirs.values())
        lacking = {pointer for pointer in new if not self._store.verify(pointer)}
        tracked = (tracked_at(self._git, tip).items() for tip in tips if lacking)
        if paths := sorted({path for files in tracked for path, pointer in files if pointer in lacking}):
            reason = (
                f"The gate lacks the Git LFS content of {one_line(some(paths))}, so nothing was published."
            )
            raise GateError("lfs-missing", reason, Command("doctor"))
        if lacking:
            self._progress.warn(
                f"The gate has no content for {count(len(lacking), 'Git LFS pointer')} in these commits. "
                "None of it is needed to check out what is published."
            )
        if not new - lacking:
            return
        branches = [theirs[HEADS + name] for name in self._protected if HEADS + name in theirs]
        if failure := self._remote(branches).upload(new - lacking):
            reason = (
                f"Upstream did not take the Git LFS content, so nothing was published: {self._clean(failure)}"
            )
            raise GateError("lfs-transfer", reason, "Put that right, then publish again.")

    def fetch(self, ours: str | None, theirs: str) -> tuple[list[str], str]:
        """Get the content of upstream's new commits. Returns the paths of `theirs` that still lack it, and why."""
        if not self._uses_lfs([theirs]):
            return [], ""
        new = pointers_in_history(self._git, [theirs], [ours] if ours else [])
        if all(map(self._store.has, new)) or not (failure := self._remote([theirs]).download(new)):
            return [], ""
        tracked, cause = tracked_at(self._git, theirs), self._clean(failure)
        paths = [path for path, pointer in tracked.items() if pointer in new and not self._store.has(pointer)]
        if not paths:
            self._progress.warn(
                f"Some Git LFS content, which no checkout of the tip needs, is missing: {cause}"
            )
        return paths, f"The Git LFS content of {one_line(some(paths))} could not be fetched: {cause}"

    def _uses_lfs(self, tips: list[str]) -> bool:
        """Spares a project without LFS the reading of every small file."""
        return self._store.is_used or has_rule(self._git, *tips)

    def _remote(self, theirs: list[str]) -> LfsRemote:
        """The user's credentials go only where the gate's owner has sent them."""
        server = self._git.ask("config", "lfs.url")
        for commit in theirs if not server else ():
            _, text, _ = self._git.attempt("cat-file", "blob", f"{commit}:.lfsconfig")
            if named := read_settings(text).get("lfs.url"):
                named = one_line(redact(named))
                reason = f"Upstream's .lfsconfig keeps Git LFS content at {named}, and the gate obeys no .lfsconfig."
                choose = git_command(self._git.git_dir, "config", "lfs.url", named)
                raise GateError("lfs-server", reason, Advice("If that is your team's server:", choose))
        return LfsRemote(self._store, self._address, server, progress=self._progress)

    def _clean(self, said: str) -> str:
        return said.replace(self._address, "upstream")
