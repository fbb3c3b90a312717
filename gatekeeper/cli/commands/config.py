from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gatekeeper.cli import output
from gatekeeper.cli.editor import editor_errors
from gatekeeper.cli.options import json_option, open_gate
from gatekeeper.policy.problem import Command, GateError


def _complete_key(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from gatekeeper.core.config_file import all_keys

    return [key for key in all_keys() if key.startswith(typed)]


@click.group()
def command() -> None:
    """Read and change the gate's rules (gate.toml).

    \b
    Examples:
      gatekeeper config get
      gatekeeper config set review.approvals 2
      gatekeeper config set checks.tests.run "pytest -q"
    """


@command.command()
@click.argument("key", required=False, shell_complete=_complete_key)
@json_option
def get(key: str | None, as_json: bool) -> None:
    """Print one value, one table, or every setting with its default."""
    from gatekeeper.upkeep.settings import get_setting

    value = get_setting(open_gate(), key)
    if as_json:
        output.print_json(value)
    elif isinstance(value, dict):
        for name, item in _flatten(value, f"{key}." if key else ""):
            output.say((name, "cyan"), " = ", _spell(item))
    else:
        output.say(value if isinstance(value, str) else _spell(value))


@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key", shell_complete=_complete_key)
@click.argument("value")
@json_option
def set_(key: str, value: str, as_json: bool) -> None:
    """Change one setting. VALUE is read as TOML, else as a string."""
    from gatekeeper.upkeep.settings import set_setting

    with _telling_of_unprotected_branches():
        set_setting(open_gate(), key, value)
    _show_change(key, as_json)


@command.command()
@click.argument("key", shell_complete=_complete_key)
@click.argument("item")
@json_option
def add(key: str, item: str, as_json: bool) -> None:
    """Add one item to a list, such as a host to sandbox.allow."""
    from gatekeeper.upkeep.settings import add_to_setting

    add_to_setting(open_gate(), key, item)
    _show_change(key, as_json)


def _show_change(key: str, as_json: bool) -> None:
    from gatekeeper.upkeep.settings import doubts_about, get_setting

    stored = get_setting(open_gate(), key)
    if as_json:
        output.print_json({"key": key, "value": stored})
    else:
        output.done(f"{key} is set." if ".env" in key else f"{key} = {_spell(stored)}")
    for doubt in doubts_about(open_gate(), key):
        output.warn(doubt)


@command.command()
@click.argument("key", shell_complete=_complete_key)
@json_option
def unset(key: str, as_json: bool) -> None:
    """Put a setting back to its default, or remove a check, a rule or an agent."""
    from gatekeeper.upkeep.settings import unset_setting

    unset_setting(open_gate(), key)
    output.print_json({"key": key}) if as_json else output.done(f"{key} is unset.")


@command.command()
def edit() -> None:
    """Open gate.toml in your editor. It is saved only when it is valid."""
    import shutil
    import sys
    from pathlib import Path

    from gatekeeper.core.resources import shipped
    from gatekeeper.core.text import decode_user_file
    from gatekeeper.upkeep.settings import doubts_about, replace_text

    gate = open_gate()
    config, draft = Path(gate.layout.config), Path(gate.layout.state, "gate.draft.toml")

    def on_disk() -> bytes | None:
        return config.read_bytes() if config.exists() else None

    original = on_disk()
    if draft.exists() and (original is None or draft.stat().st_mtime_ns > config.stat().st_mtime_ns):
        output.warn(f"This is your unsaved text from last time. To start afresh, delete {draft}.")
    else:
        shutil.copy2(shipped("templates") / "gate.toml" if original is None else config, draft)
    while True:
        with editor_errors():
            click.edit(filename=str(draft))
        try:
            with gate.lock("config"), _telling_of_unprotected_branches():
                if on_disk() != original:
                    break
                replace_text(gate, decode_user_file(draft.read_bytes(), "gate.toml"))
            draft.unlink()
            output.done(f"Saved {config}.")
            for doubt in doubts_about(gate):
                output.warn(doubt)
            return
        except GateError as error:
            if not (sys.stdin.isatty() and click.confirm(f"{error.message}\nEdit again?", default=True)):
                kept = f"{error.message} Nothing was changed; your text is in {draft}."
                raise error.error(message=kept) from None
    aside = draft.replace(draft.with_name("gate.unsaved.toml"))
    reason = f"Someone changed gate.toml while you edited it. Nothing was saved; your text is in {aside}."
    raise GateError("bad-config", reason, Command("config edit"))


@contextmanager
def _telling_of_unprotected_branches() -> Iterator[None]:
    from gatekeeper.core.config_record import last_protected

    connection = open_gate().db.conn
    before = last_protected(connection)
    yield
    for branch in sorted(set(before) - set(last_protected(connection))):
        output.warn(f"{branch} is no longer protected: unreviewed pushes to it are accepted.")


def _flatten(table: dict[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _spell(value: object) -> str:
    return "(not set)" if value is None else json.dumps(value, ensure_ascii=False)
