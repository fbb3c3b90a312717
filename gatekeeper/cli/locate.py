"""Finding the gate that a command is meant for."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import unquote

from gatekeeper.core.user_git import attempt_user_git
from gatekeeper.policy.names import parse_id, shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Shell


def locate_gate(given: str | None) -> Path:
    """`--gate`, else $GATEKEEPER_GATE, else the gate of the current checkout, clone or gate."""
    if named := given or os.environ.get("GATEKEEPER_GATE"):
        return _require_gate(Path(named).expanduser(), "--gate" if given else "$GATEKEEPER_GATE")
    here = current_folder()
    for folder in (here, *here.parents):
        if is_gate(folder):
            return folder
        if gate := gate_of_clone(folder):
            return gate
    remotes = checkout_remotes()
    if "gate" in remotes:
        return _require_gate(_remote_path(remotes["gate"]), "the remote 'gate'")
    for url in remotes.values():
        if is_gate(path := _remote_path(url)):
            return path
    if os.environ.get("GATEKEEPER_TICKET") or os.environ.get("GATEKEEPER_ACTOR") == "agent:check":
        raise _in_sandbox()
    reason = "There is no gate here. Run this in a checkout that has one, or pass --gate PATH."
    raise GateError("no-gate", reason, Command("install"))


def _in_sandbox() -> GateError:
    reason = "This is a gate's sandbox, from which its commands cannot reach it."
    if tools := os.environ.get("GATEKEEPER_TOOLS"):
        step = Advice(
            "Use the gatekeeper MCP tools, or the same as commands:", Shell(f"{shell_word(tools)} --help")
        )
        return GateError("in-sandbox", reason, step)
    return GateError("in-sandbox", reason, "Run the project's own commands here, and gatekeeper's outside.")


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError as error:
        reason = "The current folder has been deleted, so there is no gate to find from it."
        raise GateError("no-gate", reason, "Change to your checkout, then run this again.") from error


def is_gate(path: Path) -> bool:
    return (
        os.path.isdir(path / "gatekeeper")
        and os.path.isfile(path / "HEAD")
        and os.path.isdir(path / "objects")
    )


def gate_of_clone(folder: Path) -> Path | None:
    """Known by its place, not by its git config: an agent can write that."""
    if folder.parent.suffix != ".clones" or parse_id(folder.name, "T", bare=False) is None:
        return None
    return next(filter(is_gate, (folder.parent.with_suffix(".git"), folder.parent.with_suffix(""))), None)


def remote_for(gate: str) -> str | None:
    """The name under which the user's current checkout knows this gate. None in an agent's clone."""
    try:
        here = Path.cwd()
    except FileNotFoundError:  # a folder that was deleted is no checkout
        return None
    if any(gate_of_clone(folder) or is_gate(folder) for folder in (here, *here.parents)):
        return None
    names = [name for name, url in checkout_remotes().items() if os.path.realpath(_remote_path(url)) == gate]
    return "gate" if "gate" in names else next(iter(names), None)


def checkout_remotes() -> dict[str, str]:
    listing = checkout_git("config", "-z", "--get-regexp", r"^remote\..*\.url$")
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in entries}


def checkout_git(*args: str) -> str:
    """What git prints in the current folder: nothing, where that is no checkout."""
    return attempt_user_git(*args)[1]


def _remote_path(url: str) -> Path:
    if url.startswith("file://"):
        return Path(unquote(url.removeprefix("file://")))
    if url.startswith("."):  # git reads a relative remote from the top of the checkout
        return Path(checkout_git("rev-parse", "--show-toplevel"), url)
    return Path(os.path.expanduser(url))


def _require_gate(path: Path, source: str) -> Path:
    if is_gate(path):
        return path
    if str(path).startswith(("http:", "https:")):
        reason = f"{source} is a server. Commands run on the gate's own machine."
        raise GateError("no-gate", reason, "Use git push and the workbench in your browser.")
    reason = f"{path} (from {source}) is not an installed gate."
    if (path / ".git").exists():
        raise GateError("no-gate", f"{reason} It is a checkout.", f"git -C {shell_word(str(path))} remote -v")
    if path.exists():
        raise GateError("no-gate", reason, Command("install", str(path)))
    reason = f"{path} (from {source}) does not exist."
    raise GateError("no-gate", reason, Advice("If the gate was moved, run:", Command("install NEW_PATH")))
