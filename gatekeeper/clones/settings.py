"""A clone's git settings: its remotes, its ignore list, and taking out whatever would run a program."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from gatekeeper.clones import lfs
from gatekeeper.clones.repository import own_git
from gatekeeper.core.git import GitError
from gatekeeper.core.text import from_git, to_git
from gatekeeper.policy.names import FOR, HEADS, shell_word
from gatekeeper.sandbox.home import config_value, user_git_settings
from gatekeeper.sandbox.untrusted import DRAFT_PREFIX, read_plain, remove_tree, write_plain

Settings = dict[str, str]

_HARMLESS = re.compile(
    r"core\.(filemode|symlinks|ignorecase|precomposeunicode|sparsecheckout(cone)?)|user\.(name|email)"
    r"|pull\.(rebase|ff)|branch\..+\.merge|submodule\..+\.active"
)
_BASICS = {
    "core.repositoryformatversion": "0",
    "core.bare": "false",
    "core.autocrlf": "false",
    "core.logallrefupdates": "true",
}
# Tools make these in any project, whether or not it has a .gitignore.
_LITTER = (".venv/", "node_modules/", "__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/")
# OpenCode installs its plugin package here.
AGENT_LITTER = ("/.opencode/package.json", "/.opencode/package-lock.json", "/.opencode/bun.lock")
_BEGIN, _END = "# gatekeeper writes the lines from here", "# to here"


def ticket_settings(gate: str, ticket: str, branch: str) -> Settings:
    """With these, every ordinary `git push` from the clone adds a revision to its ticket."""
    receiver = (
        f"GATEKEEPER_CLONE={ticket} git -c {shell_word(f'receive.procReceiveRefs=!:{HEADS}{branch}')} "
        "-c receive.procReceiveRefs=refs/heads receive-pack"
    )
    settings = {f"branch.{ticket}.remote": "origin", f"branch.{ticket}.merge": HEADS + branch}
    for remote in ("origin", "gate"):
        settings[f"remote.{remote}.url"] = gate
        settings[f"remote.{remote}.fetch"] = f"+{HEADS}*:refs/remotes/{remote}/*"
        settings[f"remote.{remote}.push"] = f"HEAD:{FOR}{ticket}"
        settings[f"remote.{remote}.receivepack"] = receiver
    return settings


def configure(work: Path, ours: Settings) -> list[str]:
    """Leave only `ours` and harmless settings, and no hooks. Returns the names of what was taken out.

    A person may run git in the clone after an agent, outside the sandbox.
    """
    git_dir = work / ".git"
    if git_dir.is_symlink() or not git_dir.is_dir():
        return []
    wanted = _BASICS | lfs.clone_settings() | ours
    found = read_settings(read_plain(git_dir, "config") or b"")
    kept = {key: value for key, value in found.items() if _is_harmless(key, value)}
    write_plain(git_dir, "config", render(kept | wanted))
    removed = [key for key in found if key not in kept and key not in wanted]
    hooks = git_dir / "hooks"
    if os.path.lexists(hooks) and (hooks.is_symlink() or not hooks.is_dir() or any(hooks.iterdir())):
        remove_tree(git_dir / "hooks.disabled")
        if hooks.is_symlink():
            hooks.unlink()
        else:
            hooks.rename(git_dir / "hooks.disabled")
        removed.append("hooks")
    if not hooks.exists():
        hooks.mkdir()
    return removed


def read_settings(text: bytes) -> Settings:
    """Parse a git config file without following its includes. One that git cannot read holds nothing."""
    try:
        listing = own_git(
            Path(os.path.abspath(os.sep)), "config", "--file", "-", "--no-includes", "-z", "-l", data=text
        )
    except GitError as error:
        if "bad config" not in error.stderr:
            raise
        return {}
    entries = (entry.partition("\n") for entry in from_git(listing).split("\0")[:-1])
    return {key: value if has_value else "true" for key, has_value, value in entries}


def render(settings: Settings) -> bytes:
    sections: dict[str, list[str]] = {}
    for key, value in settings.items():
        where, _, name = key.rpartition(".")
        section, dotted, subsection = where.partition(".")
        header = f"[{section} {config_value(subsection)}]" if dotted else f"[{section}]"
        plain = re.fullmatch(r"[\w./:+*@-]+", value)
        sections.setdefault(header, []).append(f"\t{name} = {value if plain else config_value(value)}\n")
    return to_git("".join(f"{header}\n{''.join(lines)}" for header, lines in sections.items()))


def ignore_patterns(paths: Iterable[str]) -> str:
    """The user's own global ignores, common litter, and exactly these paths."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    file = Path(user_git_settings().get("core.excludesfile", f"{config_home}/git/ignore")).expanduser()
    personal = from_git(file.read_bytes()).removeprefix("\ufeff") if os.path.isfile(file) else ""
    exact = ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in paths]
    return "\n".join([personal, *_LITTER, *AGENT_LITTER, f"{DRAFT_PREFIX}*", *exact, ""])


def write_ignores(work: Path, patterns: str) -> None:
    own = from_git(read_plain(work, ".git/info/exclude") or b"")
    own = re.sub(rf"(?s){_BEGIN}\n.*?{_END}\n", "", own)
    write_plain(work / ".git", "info/exclude", to_git(f"{_BEGIN}\n{patterns}{_END}\n{own}"))


def _is_harmless(key: str, value: str) -> bool:
    follows_the_gate = (
        key.startswith("branch.") and key.endswith(".remote") and value in ("origin", "gate", ".")
    )
    return follows_the_gate or bool(_HARMLESS.fullmatch(key))
