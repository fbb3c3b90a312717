"""The packages that set-up downloaded for a landed tree, which spare every other set-up from doing so."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

from gatekeeper.clones.shelves import Edition, Shelf, clear_way, contents_of, copy_missing, is_own_folder
from gatekeeper.core.config import Config
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.overlays import Overlay, can_overlay
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.gate import Gate

# In the home. Packages are installed out of these, so a clone has no use for them after its set-up.
_PASSING = (
    *(".npm", ".cache/yarn", ".cache/pnpm", ".local/share/pnpm/store", ".bun/install/cache"),
    *(".cache/pip", ".cache/uv", ".cache/pypoetry/cache", ".cache/pypoetry/artifacts"),
)
# Packages are used where they lie in these.
_LASTING = (
    *("go/pkg/mod", ".cargo/registry", ".cargo/git", ".yarn/berry/cache", ".cache/node/corepack"),
    *(".m2/repository", ".gradle/caches", ".gradle/wrapper"),
)
SHELF = "downloads"


def download_folders(config: Config) -> list[str]:
    """The well-known ones, and the other folders in the home that a check names. None is inside another."""
    named = [name[2:] for check in config.checks.values() for name in check.cache if name.startswith("~/")]
    folders = {*_PASSING, *_LASTING, *named}
    return sorted(name for name in folders if not any(name.startswith(f"{other}/") for other in folders))


def is_for_downloads(folder: str) -> bool:
    return folder.startswith("~/") and folder[2:] in (*_PASSING, *_LASTING)


def publish_downloads(gate: Gate, config: Config, home: Path) -> None:
    folders = [name for name in download_folders(config) if is_own_folder(home, name)]
    parts = {name: contents for name in folders if (contents := contents_of(home / name))}
    Shelf(gate, SHELF).publish(parts, {"folders": list(parts)})


def copy_downloads(gate: Gate, home: Path) -> bool:
    """Into a home in which nothing runs. False if there are none."""
    with Shelf(gate, SHELF).reading() as edition:
        if edition is None:
            return False
        for name in edition.about["folders"]:
            if not is_own_folder(home, name):
                clear_way(home, name).mkdir()
            copy_missing(contents_of(edition.part(name)), home / name)
    return True


@contextmanager
def lending_downloads(gate: Gate, confinement: Confinement, scratch: Path) -> Iterator[None]:
    """To the set-up of a ticket's clone. `scratch` is a folder beside its home, which no sandbox can reach."""
    spec = confinement.spec
    with Shelf(gate, SHELF).reading() as edition, ExitStack() as undo:
        if edition and confinement.confined:  # without a sandbox, set-up has the user's own downloads
            remove_tree(scratch)
            scratch.mkdir(parents=True)
            undo.callback(remove_tree, scratch)
            overlays = tuple(_lend(edition, confinement, scratch, undo))
            confinement.spec = replace(spec, overlays=overlays)
            undo.callback(setattr, confinement, "spec", spec)
        yield


def _lend(edition: Edition, confinement: Confinement, scratch: Path, undo: ExitStack) -> Iterator[Overlay]:
    home = confinement.spec.home
    for name in edition.about["folders"]:
        own, is_there = scratch / name, is_own_folder(home, name)
        if name in _PASSING and can_overlay(confinement.protection.program, scratch):
            overlay = Overlay(home / name if is_there else clear_way(home, name), (edition.part(name),), own)
            overlay.prepare()
            yield overlay
        elif not (is_there and os.listdir(home / name)):
            own.mkdir(parents=True)  # it is filled here, since a warm agent can write to the home meanwhile
            copy_missing(contents_of(edition.part(name)), own)
            own.rename(clear_way(home, name))
            if name in _PASSING:
                undo.callback(_throw_away, home, name)


def _throw_away(home: Path, name: str) -> None:
    if is_own_folder(home, str(PurePath(name).parent)):
        remove_tree(home / name)
