"""The ways in which a gate can be switched off, checked in a few milliseconds."""

from __future__ import annotations

import os
from contextlib import closing

from gatekeeper.core.claims import AWAIT_SEED
from gatekeeper.core.config_cache import read_source
from gatekeeper.core.config_file import parse_config
from gatekeeper.core.database import SCHEMA_VERSION, DatabaseError, connect, explain, get_meta, schema_version
from gatekeeper.core.git import Git, GitError
from gatekeeper.core.layout import Layout, fix_command
from gatekeeper.core.text import storable
from gatekeeper.install.hooks import HOOKS, hook_state, recorded_programs
from gatekeeper.install.settings import ESSENTIAL, Settings, read_settings, value_of, wrong_settings
from gatekeeper.policy.names import HEADS
from gatekeeper.policy.problem import Command, GateError, Problem

__all__ = ["Problem", "quick_problems", "require_healthy"]

_HOOK_FAULTS = {
    "missing": "is missing, so git runs nothing in its place",
    "empty": "is empty, so it lets everything pass",
    "edited": "is not the one that gatekeeper installed",
    "not-executable": "is not executable, so git skips it",
}
_SETTING_FAULTS = {
    "core.bare": ("not-bare", "the gate is not a bare repository"),
    "core.hooksPath": ("hooks-path", "git can skip the gate's hooks without a word"),
    "core.useReplaceRefs": ("deny-settings", "a replace ref can disguise a rewrite"),
    "receive.denyDeletes": ("deny-settings", "a push can delete branches"),
    "receive.denyNonFastForwards": ("deny-settings", "a push can rewrite branches"),
    "receive.procReceiveRefs": ("git-settings", "a push to refs/for/ submits nothing"),
    "receive.hideRefs": ("git-settings", "git itself does not guard submitted revisions"),
}


def quick_problems(layout: Layout) -> list[Problem]:
    problems = [
        *hook_problems(layout),
        *program_problems(layout),
        *setting_problems(layout),
        *database_problems(layout),
    ]
    try:
        protected = parse_config(read_source(layout)).protected
    except GateError as error:
        return [*problems, error]
    if problems or any(Git(layout.repo).read_ref(HEADS + branch) for branch in protected):
        return problems
    with closing(connect(layout.database)) as connection:
        return [] if get_meta(connection, AWAIT_SEED) else [guards_nothing(layout, protected[0])]


def require_healthy(layout: Layout) -> None:
    if problems := quick_problems(layout):
        first, others = problems[0], len(problems) - 1
        more = f" `gatekeeper doctor` lists {others} more." if others else ""
        raise first.error(message=f"The gate is not in working order. {first.message}{more}")


def hook_problems(layout: Layout) -> list[Problem]:
    problems = []
    for name in HOOKS:
        try:
            state = hook_state(layout, name)
            fault = _HOOK_FAULTS.get(state)
        except OSError as error:
            state, fault = "not-executable", f"cannot be read: {error.strerror}"
        if fault:
            problems.append(Problem(f"hook-{state}", f"The {name} hook {fault}.", fix_command(layout)))
    return problems


def program_problems(layout: Layout) -> list[Problem]:
    programs = recorded_programs(layout)
    if programs is None:
        message = f"{layout.hook_env}, which names the programs that the hooks run, is missing or was edited."
        return [Problem("hook-env", message, fix_command(layout))]
    package = os.path.join(programs["package_root"], "gatekeeper")
    needs = (
        ("interpreter-gone", programs["python"], _can_run(programs["python"])),
        ("package-gone", package, os.path.isdir(os.path.join(package, "receive"))),
        ("git-gone", programs["git"], _can_run(programs["git"])),
    )
    return [
        Problem(
            code, f"The hooks need {path}, which is gone, so they refuse every push.", fix_command(layout)
        )
        for code, path, present in needs
        if not present
    ]


def setting_problems(layout: Layout) -> list[Problem]:
    try:
        settings = read_settings(Git(layout.repo))
    except GitError as error:
        message = f"git cannot read the gate's settings: {error.stderr.strip()}"
        return [
            Problem("git-config", message, f"Correct {os.path.join(layout.repo, 'config')} in an editor.")
        ]
    except GateError as error:
        return [error]
    problems = [_setting_problem(layout, settings, key) for key in wrong_settings(settings, ESSENTIAL)]
    if os.path.lexists(inner := os.path.join(layout.repo, ".git")):
        message = f"{inner} exists, and git sends pushes there instead of through the gate."
        problems.append(Problem("not-bare", message, fix_command(layout)))
    return problems


def database_problems(layout: Layout) -> list[Problem]:
    try:
        connection = connect(layout.database)
        try:
            version = schema_version(connection)
        finally:
            connection.close()
    except DatabaseError as error:
        return [explain(error, layout.database)]
    except GateError as error:
        return [error]
    if version < SCHEMA_VERSION:
        message = f"The gate's database has format {version}, and this release needs {SCHEMA_VERSION}."
        return [Problem("database-older", message, fix_command(layout))]
    return []


def moved_problems(layout: Layout, installed_at: str | None) -> list[Problem]:
    if installed_at in (None, storable(layout.repo)):
        return []
    message = f"The gate was installed at {installed_at}. Its clones and your remote may still lead there."
    return [Problem("gate-moved", message, fix_command(layout))]


def guards_nothing(layout: Layout, branch: str) -> Problem:
    message = f"The protected branch {branch} is missing, so the gate guards nothing."
    return Problem("no-branch", message, Command("config edit", gate=layout.repo))


def _setting_problem(layout: Layout, settings: Settings, key: str) -> Problem:
    code, effect = _SETTING_FAULTS[key]
    value = value_of(settings, key)
    state = "is not set" if value is None else f"is {value!r} instead of {ESSENTIAL[key]!r}"
    return Problem(code, f"{key} {state}, so {effect}.", fix_command(layout))


def _can_run(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
