"""Putting our hooks in place without losing, or silencing, the ones that were there first."""

from __future__ import annotations

import os
import shlex
import shutil

from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout, git_command
from gatekeeper.core.user_git import user_git
from gatekeeper.install import hooks
from gatekeeper.install.files import read_file, set_aside, unused_name, write_file
from gatekeeper.install.settings import ESSENTIAL, apply_settings, read_settings, value_of
from gatekeeper.policy.problem import Advice, GateError, Problem

CHAINED = ("pre-receive", "update", "post-receive")
RECEIVE_HOOKS = (*CHAINED, "post-update", "reference-transaction", "pre-auto-gc")
OUR_MARK = b"gatekeeper/hook-env"


def refuse_foreign_proc_receive(git_dir: str) -> None:
    """proc-receive holds a dialogue with git, so two of them cannot share a push."""
    prefixes = read_settings(Git(git_dir)).get("receive.procreceiverefs", [])
    hook = read_file(os.path.join(hooks_in_force(git_dir), "proc-receive"))
    if prefixes and hook and OUR_MARK not in hook:
        raise GateError(
            "foreign-proc-receive",
            f"Another proc-receive hook handles {', '.join(prefixes)} in {git_dir}. "
            "A gate needs that hook for itself, and git can run only one.",
            Advice("To retire it:", git_command(git_dir, "config", "--unset-all", "receive.procReceiveRefs")),
        )


def hooks_in_force(git_dir: str) -> str:
    """The folder whose hooks this user's pushes run. Receive hooks start in the git directory."""
    folder = user_git("--git-dir", git_dir, "config", "--type=path", "core.hooksPath") or "hooks"
    return os.path.realpath(os.path.join(git_dir, folder))


def inherit_hooks(layout: Layout, git: Git, earlier_git_dir: str) -> list[Problem]:
    """Make hooks/ run what a push to `earlier_git_dir` runs today, and be the only folder in force."""
    folder = hooks_in_force(earlier_git_dir)
    notes = []
    if os.path.islink(layout.hooks):  # shared with other repositories, so ours must not be written there
        git.run("config", "core.hooksPath", folder)
        os.remove(layout.hooks)
    os.makedirs(layout.hooks, exist_ok=True)
    if folder != layout.hooks and folder == os.path.join(earlier_git_dir, "hooks"):
        if os.path.isdir(folder):
            shutil.copytree(folder, layout.hooks, ignore=_not_worth_copying, dirs_exist_ok=True)
    elif folder != layout.hooks:
        overridden = value_of(read_settings(git), "core.hooksPath") not in (None, "hooks")
        for name in RECEIVE_HOOKS:
            notes += _forward(layout, name, os.path.join(folder, name), overridden)
    apply_settings(git, {"core.hooksPath": ESSENTIAL["core.hooksPath"]})
    return notes


def place_hooks(layout: Layout) -> list[Problem]:
    """Install or repair all four. At no moment is a hook that was in force absent."""
    notes = []
    if os.path.islink(layout.hooks) or os.path.isfile(layout.hooks):
        notes.append(_kept_idle("hooks", set_aside(layout, layout.hooks), "It was not a folder."))
    os.makedirs(layout.hooks, exist_ok=True)
    os.makedirs(layout.pushes, exist_ok=True)
    hooks.record_programs(layout)
    hooks.record_digests(layout)
    for name in hooks.HOOKS:
        path = os.path.join(layout.hooks, name)
        if os.path.isfile(path) and not os.access(path, os.R_OK):
            os.chmod(path, 0o644)
        if hooks.hook_state(layout, name) != "current":
            notes += _make_room(layout, name, path)
            write_file(path, hooks.shipped_hook(name), executable=True)
    return notes


def pin_hook_paths(git_dir: str) -> None:
    """Before a git directory moves: a relative path that leads out of it would then lead elsewhere."""
    folder, own = hooks_in_force(git_dir), os.path.join(git_dir, "hooks")
    if not folder.startswith(git_dir + os.sep) and os.path.isdir(folder):
        if value_of(read_settings(Git(git_dir)), "core.hooksPath") or os.path.islink(own):
            Git(git_dir).run("config", "--replace-all", "core.hooksPath", folder)
        return
    for path in (os.path.join(own, name) for name in RECEIVE_HOOKS):
        if os.path.islink(path) and not (target := os.path.realpath(path)).startswith(git_dir + os.sep):
            os.symlink(target, link := unused_name(f"{path}.new"))
            os.replace(link, path)


def _not_worth_copying(folder: str, names: list[str]) -> list[str]:
    """Samples, dangling links, and the one client-side hook that the gate's own pushes would run."""
    dangling = [name for name in names if not os.path.exists(os.path.join(folder, name))]
    return ["pre-push", *dangling, *(name for name in names if name.endswith(".sample"))]


def _forward(layout: Layout, name: str, program: str, overridden: bool) -> list[Problem]:
    path = os.path.join(layout.hooks, name)
    script = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(program)} "$@"\n')
    runs = os.path.isfile(program) and os.access(program, os.X_OK)
    runs = runs and OUR_MARK not in (read_file(program) or b"")
    notes = []
    if os.path.lexists(path) and read_file(path) != script and (runs or overridden):
        notes.append(_kept_idle(name, set_aside(layout, path), "core.hooksPath had switched it off."))
    if runs:
        write_file(path, script, executable=True)
        notes.append(Problem("foreign-hook", f"Pushes will still run {program}."))
    return notes


def _make_room(layout: Layout, name: str, path: str) -> list[Problem]:
    content = read_file(path)
    if not os.path.lexists(path):
        return []
    if content is None:
        return [_kept_idle(name, set_aside(layout, path), "It was not a script.")]
    if not content.strip() or hooks.is_ours(layout, name, content):
        return []
    foreign = os.path.join(layout.foreign_hooks, name)
    if OUR_MARK in content:
        reason = "It was an edited copy of the gate's own."
    elif name not in CHAINED:
        reason = "git can run only one."
    elif read_file(foreign) not in (None, content):
        reason = f"{foreign} already holds another."
    else:
        return [_chain(layout, path, foreign)]
    return [_kept_idle(name, set_aside(layout, _copy(path, f"{path}.old")), reason)]


def _chain(layout: Layout, path: str, foreign: str) -> Problem:
    os.makedirs(layout.foreign_hooks, exist_ok=True)
    # Hooks often find their helpers beside themselves, as in "$(dirname "$0")/pre-receive.d".
    for neighbour in os.listdir(layout.hooks):
        link = os.path.join(layout.foreign_hooks, neighbour)
        needed = neighbour not in hooks.HOOKS and not neighbour.endswith((".sample", ".new"))
        if needed and not os.path.lexists(link):
            os.symlink(os.path.join(os.pardir, "hooks", neighbour), link)
    os.replace(_copy(path, f"{foreign}.new"), foreign)
    fate = (
        "still runs on every push" if os.access(foreign, os.X_OK) else "is not executable, so it stays idle"
    )
    return Problem("foreign-hook", f"The earlier {os.path.basename(path)} hook is now {foreign}, and {fate}.")


def _copy(path: str, place: str) -> str:
    if os.path.lexists(place):
        os.remove(place)
    shutil.copy2(path, place, follow_symlinks=False)
    return place


def _kept_idle(name: str, place: str, reason: str) -> Problem:
    return Problem("hook-set-aside", f"The earlier {name} is kept at {place} and does not run. {reason}")
