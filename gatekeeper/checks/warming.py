"""The job that fills the caches, by running set-up and the checks on a branch's tip. It stores no result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from gatekeeper.checks.directory import WARM, claim_directory
from gatekeeper.checks.inputs import checks_folder, load_subject
from gatekeeper.checks.results import NOT_STARTED
from gatekeeper.checks.run import run_command
from gatekeeper.clones import downloads
from gatekeeper.clones.shelves import Shelf
from gatekeeper.core.config import Config
from gatekeeper.core.progress import Progress
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.sandbox.probe import demand
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket
from gatekeeper.store.warming import cache_settings


class GaveWay(Exception):
    """A check needs the directory, so the job starts again later."""


def run_warming(gate: Gate, job: jobs.Job, _: Ticket, progress: Progress) -> None:
    config, branch = gate.config, job.arguments["branch"]
    if branch not in config.protected or not cache_settings(config):
        return
    confined = demand(config.sandbox).confined

    def give_way() -> None:
        if not confined:
            checking = sum(other.kind in (jobs.CHECK, jobs.MERGE) for other in jobs.running_jobs(gate))
            if checking >= _places(config):
                raise GaveWay

    # Only a sandbox can show every tree at one path. Without one, each directory needs a cache of its own.
    used = [
        str(n) for n in range(1, _places(config) + 1) if n == 1 or (checks_folder(gate) / str(n)).exists()
    ]
    for directory in [WARM] if confined else used:
        warm_caches(gate, config, branch, directory, progress, give_way)


def warm_caches(
    gate: Gate, config: Config, branch: str, named: str, progress: Progress, often: Callable[[], None]
) -> None:
    """In the check directory of that name. `often` may raise to stop it."""
    tip, path = gate.tip(branch), Path(gate.layout.logs, "caches", f"{quote(branch, safe='')}.log")
    check_input = load_subject(gate, config, tip, branch)
    with claim_directory(gate, config, check_input, None, often, named=named) as directory:
        with directory.shelf.reading() as last, Shelf(gate, downloads.SHELF).reading() as downloaded:
            if last and (last.about["commit"], last.about["settings"]) == (tip, cache_settings(config)):
                return
            if named == WARM and not downloaded:
                directory.forget_setup()  # only a set-up that runs publishes them
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(path, "wb") as log, directory.warming():
                for name in (name for name, check in config.checks.items() if check.cache):
                    progress.doing(f"Warming the cache of {name} on {branch}.")
                    result = run_command(_as_warmed(config, name), name, directory, log, lambda _: often())
                    # A failure leaves sound build output. A command that was cut off may leave half a file.
                    if result.exit_status not in range(min(NOT_STARTED)):
                        raise result.why.error(message=f"Check {name}: {result.why.message}")
        except GateError as error:
            message = f"The caches could not be warmed on {branch}. {error.message}"
            step = Advice(f"Mend what the end of {path} shows, then:", Command("queue retry --all"))
            raise GateError("warming-failed", message, step) from error
    gate.log.info("cache.warmed", branch=branch, commit=tip)


def _as_warmed(config: Config, name: str) -> Config:
    """A check without a network adds nothing to what set-up has downloaded, so it need not run for that."""
    check = config.checks[name]
    if check.network or not all(map(downloads.is_for_downloads, check.cache)):
        return config
    return replace(config, checks={name: replace(check, run="exit 0")})


def _places(config: Config) -> int:
    return max(config.runner.parallel, config.parallel_landings)
