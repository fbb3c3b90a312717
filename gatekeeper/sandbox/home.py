"""Furnishes a sandbox's home with the user's harmless settings."""

from __future__ import annotations

import os
import re
from pathlib import Path

from gatekeeper.core.text import from_git, to_git
from gatekeeper.core.user_git import attempt_user_git
from gatekeeper.sandbox.environment import without_logins
from gatekeeper.sandbox.untrusted import read_plain, write_plain

REGISTRY_FILES = (
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".npmrc", ".yarnrc", ".yarnrc.yml"),
    *(".cargo/config.toml", ".config/go/env"),
)
_CREDENTIAL = re.compile(r"(?im)^[^\[\n=]*(?:auth|token|password|secret|_key)[\w-]*\"?\s*[=: ].*\n?")


def furnish(home: Path, user_home: Path, git_config: str) -> None:
    settings = user_git_settings()
    identity = (
        f"[user]\nname = {config_value(settings.get('user.name', 'gatekeeper'))}\n"
        f"email = {config_value(settings.get('user.email', 'gatekeeper@localhost'))}\n"
    )
    files = {".gitconfig": identity + git_config}
    for name in REGISTRY_FILES:
        if os.path.isfile(user_home / name):
            text = from_git((user_home / name).read_bytes())
            files[name] = without_logins(_CREDENTIAL.sub("", text))
    for name, text in files.items():
        if read_plain(home, name) != to_git(text):
            write_plain(home, name, to_git(text))


def write_link(home: Path, name: str, target: Path) -> None:
    write_plain(home, name, b"")  # which clears the way, following no link
    (home / name).unlink()
    (home / name).symlink_to(target)


def user_git_settings() -> dict[str, str]:
    """The user's own name, e-mail and ignore file, where they have set them."""
    wanted = r"^(user\.name|user\.email|core\.excludesfile)$"
    listing = attempt_user_git(
        "-C", os.path.abspath(os.sep), "config", "--global", "--includes", "-z", "--get-regexp", wanted
    )[1]
    pairs = (entry.partition("\n") for entry in listing.split("\0"))
    return {key: value for key, _, value in pairs if value}


def config_value(text: str) -> str:
    """Quote a value or subsection name for a git config file."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
