"""Lends logins to sandboxes without their refresh tokens.

A refresh token is spent by use, so it must have one holder: the user's own file. Sharing that file's folder would
not do. Codex takes no lock while it refreshes, and an agent could plant settings there under any unused name.
"""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatekeeper.agents.presets import Preset, user_path
from gatekeeper.sandbox.home import write_link
from gatekeeper.sandbox.untrusted import read_plain, write_plain

PLACEHOLDER = "gatekeeper-keeps-this-key-outside"
_REFRESH_TOKENS = ("refreshToken", "refresh_token")


@dataclass(frozen=True)
class Token:
    """A subscription's access token."""

    value: str
    expires: float


def own_folder(preset: Preset) -> Path:
    """Beside the login, since every gate of this user has to find the same one."""
    return user_path(preset.lent[0]).with_name("gatekeeper")


def lent_folder(preset: Preset) -> Path:
    return own_folder(preset) / "lent"


def read_login(name: str) -> Any:
    """None if there is none. Raises ValueError for one that is damaged, or is being written just now."""
    try:
        return json.loads(user_path(name).read_bytes())
    except FileNotFoundError:
        return None


def renewable_token(preset: Preset) -> Token | None:
    """None where there is nothing to renew: no login, an API key, or a login that the agent has given up."""
    match read_login(preset.lent[0]):
        case {"claudeAiOauth": {"accessToken": str(value), "expiresAt": int(ms), "refreshToken": str(renew)}}:
            return Token(value, ms / 1000) if renew else None
        case {"tokens": {"access_token": str(value), "refresh_token": str(renew)}} if value.count(".") == 2:
            claims = json.loads(base64.urlsafe_b64decode(value.split(".")[1] + "=="))
            return Token(value, claims["exp"]) if renew and "exp" in claims else None
    return None


def lend(preset: Preset) -> None:
    """Bring the copies up to date. Sandboxes see their folder read-only, so they see each new copy at once."""
    folder = lent_folder(preset)
    for name in preset.lent:
        login, copy = read_login(name), Path(name).name
        if login is None:
            (folder / copy).unlink(missing_ok=True)
        elif read_plain(folder, copy) != (data := json.dumps(without_refresh_tokens(login)).encode()):
            write_plain(folder, copy, data, 0o600)


def link_logins(preset: Preset, home: Path) -> None:
    for name in preset.lent:
        if (copy := lent_folder(preset) / Path(name).name).exists():
            write_link(home, name, copy)
        elif (home / name).is_symlink() and not (home / name).parent.is_symlink():
            (home / name).unlink()


def drop_saved_keys(preset: Preset, home: Path, *, is_listed: bool) -> None:
    """A login that an earlier run left: a real key must not stay on a listed network, nor a placeholder off it."""
    for name in (*preset.logins, *preset.lent):
        if (saved := read_plain(home, name)) and (is_listed or PLACEHOLDER.encode() in saved):
            (home / name).unlink()


def without_refresh_tokens(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: "" if k in _REFRESH_TOKENS else without_refresh_tokens(v) for k, v in value.items()}
    return value
