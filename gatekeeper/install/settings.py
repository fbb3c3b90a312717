"""The gate's git settings.

A push to a local path runs receive-pack under the pusher's global configuration. So every setting that bears
on a push is spelled out here, even where it is git's default.
"""

from __future__ import annotations

import os

from gatekeeper.core.durability import GIT_SYNC, sync
from gatekeeper.core.git import Git
from gatekeeper.core.text import from_git
from gatekeeper.install.files import read_file, write_file

Settings = dict[str, list[str]]

# With one of these wrong, a push can get past a rule, or cannot be submitted.
ESSENTIAL = {
    "core.bare": "true",
    "core.hooksPath": "hooks",  # relative, so that it still holds after the gate is moved
    "core.useReplaceRefs": "false",
    "receive.denyDeletes": "true",
    "receive.denyNonFastForwards": "true",
    "receive.procReceiveRefs": "refs/for",
    "receive.hideRefs": "refs/gatekeeper",
}
_DANGEROUS_OBJECTS = (
    "hasDot",
    "hasDotdot",
    "hasDotgit",
    "gitmodulesName",
    "gitmodulesSymlink",
    "gitmodulesUrl",
)
HARDENING = {
    **GIT_SYNC,
    "core.logAllRefUpdates": "true",
    # During a push the gate is its own quarantine's alternate, and git would read every revision's commit.
    "core.alternateRefsPrefixes": "refs/heads/",
    "receive.advertiseAtomic": "true",
    "receive.advertisePushOptions": "true",
    "receive.shallowUpdate": "false",
    "receive.fsckObjects": "true",
    **{f"receive.fsck.{finding}": "error" for finding in _DANGEROUS_OBJECTS},
    # A push can start gc. It must keep the reflog, and objects that another process has just written.
    "gc.pruneExpire": "2.weeks.ago",
    "gc.reflogExpire": "never",
    "gc.reflogExpireUnreachable": "never",
}
_LISTS = ("receive.procReceiveRefs", "receive.hideRefs")
_BOOLEANS = dict.fromkeys(("yes", "on", "1"), "true") | dict.fromkeys(("no", "off", "0"), "false")


def wanted_settings(*, awaiting_seed: bool, pack_size: int | None) -> dict[str, str]:
    wanted = ESSENTIAL | HARDENING
    if awaiting_seed:  # old history often has harmless faults, such as a bad time zone
        wanted["receive.fsckObjects"] = "false"
    if pack_size is not None:
        wanted["receive.maxInputSize"] = str(pack_size)
    return wanted


def read_settings(git: Git) -> Settings:
    """The values of each key, in order and with included files. Keys are in lower case."""
    settings: Settings = {}
    for entry in from_git(git.run("config", "--list", "-z")).split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        settings.setdefault(key.lower(), []).append(value if has_value else "true")
    return settings


def value_of(settings: Settings, key: str) -> str | None:
    return settings[key.lower()][-1] if key.lower() in settings else None


def is_true(settings: Settings, key: str) -> bool:
    return _as_boolean(value_of(settings, key) or "") == "true"


def wrong_settings(settings: Settings, wanted: dict[str, str]) -> list[str]:
    return [key for key, value in wanted.items() if not _holds(settings, key, value)]


def apply_settings(git: Git, wanted: dict[str, str]) -> None:
    settings = read_settings(git)
    if wrong := wrong_settings(settings, wanted):
        _rewrite(git, {key: wanted[key] for key in wrong}, settings)


def _holds(settings: Settings, key: str, wanted: str) -> bool:
    values = settings.get(key.lower(), [])
    if key in _LISTS:  # entries add up, but a later "!" entry undoes an earlier one
        later = values[len(values) - values[::-1].index(wanted) :] if wanted in values else ["!"]
        return not any(value.startswith("!") for value in later)
    return bool(values) and wanted in (values[-1], _as_boolean(values[-1]))


def _as_boolean(value: str) -> str | None:
    return value.lower() if value.lower() in ("true", "false") else _BOOLEANS.get(value.lower())


def _rewrite(git: Git, changes: dict[str, str], settings: Settings) -> None:
    """Edit a copy and swap it in. New values go last, where they also beat any included file."""
    config = os.path.join(git.git_dir, "config")
    draft = f"{config}.draft"
    if os.path.exists(f"{draft}.lock"):
        os.remove(f"{draft}.lock")
    write_file(draft, read_file(config) or b"")
    for key in changes:
        if key.lower() in settings and key not in _LISTS:
            git.attempt("config", "--file", draft, "--unset-all", key)  # fails if it came from an include
    sections: dict[str, str] = {}
    for key, value in changes.items():
        section, _, name = key.rpartition(".")
        header = '{} "{}"'.format(*section.split(".")) if "." in section else section
        sections[header] = sections.get(header, "") + f"\t{name} = {value}\n"
    added = "".join(f"[{header}]\n{lines}" for header, lines in sections.items())
    write_file(draft, (read_file(draft) or b"").rstrip(b"\n") + b"\n" + added.encode())
    if os.path.exists(config):
        os.chmod(draft, os.stat(config).st_mode)
    os.replace(draft, config)
    sync(git.git_dir)
