"""Deciding what an install will do. Every reason to refuse is found here, before anything changes."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from gatekeeper.core.config_cache import read_source
from gatekeeper.core.config_file import parse_config
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.user_git import attempt_user_git, user_git
from gatekeeper.install.formats import require_sha1
from gatekeeper.install.history import branch_tips, choose_branch, has_commits, head_branch, read_refs
from gatekeeper.install.lfs import require_content
from gatekeeper.install.location import shares_history
from gatekeeper.install.options import InstallOptions, WrongOptions
from gatekeeper.install.seed import Seed, differing_refs, plan_seed
from gatekeeper.install.source import Source, is_url, local_repository, require_usable, without_credentials
from gatekeeper.install.target import Target, require_permission_to_convert
from gatekeeper.policy.names import EMPTY_TREE, HEADS, parse_id, some
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.policy.refs import look_alike


@dataclass
class Plan:
    branch: str
    source: Source | None = None
    seed: Seed | None = None
    displaced: dict[str, str] = field(default_factory=dict)


def check_options(options: InstallOptions) -> None:
    if sum((options.source is not None, options.empty, options.await_seed)) > 1:
        raise WrongOptions("--from, --empty and --await-seed exclude each other. Give only one.")
    if options.replace_history and (options.empty or options.await_seed):
        raise WrongOptions("--replace-history needs a history to put in. Give it with --from SOURCE.")
    if "" in (options.repo, options.source, options.branch):  # most likely an unset shell variable
        raise WrongOptions("REPO, --from and --branch cannot be empty. Give a value, or leave it out.")
    if options.repo and is_url(address := os.fspath(options.repo)):
        reason = f"{without_credentials(address)} is an address, and a gate is a folder on this machine."
        step = Advice(
            "To take the history from there:", Command("install --from", without_credentials(address))
        )
        raise GateError("bad-repo", reason, step)
    if options.branch:
        _check_branch_name(options.branch)


def make_plan(options: InstallOptions, layout: Layout, target: Target, source: Source | None) -> Plan:
    """`target.repository` holds the history that is there already; `source` is the one named with --from."""
    existing = target.repository
    branch = _configured_branch(layout, options.branch)
    if existing and target.seeded:
        return _plan_rerun(options, layout, target, source, branch)
    if existing and target.kind == "checkout" and not options.convert:
        require_permission_to_convert(layout, existing)
    if existing and not has_commits(existing.git):
        existing = None
    if source and existing and source.git_dir == existing.git_dir:
        source = None
    if options.empty or options.await_seed:
        return _plan_without_history(options, existing, branch)
    if source is None and (existing is None or options.replace_history or target.seeding_from):
        source = _implied_source(layout, target)
    if source is not None:
        return _plan_seed(options, plan_seed(source, branch), existing)
    assert existing is not None
    branch, tip = choose_branch(existing.git, layout.repo, branch)
    require_content(existing.git, existing.git_dir, tip, branch, layout.repo)
    return Plan(branch, _checkout_of(layout))


def _plan_seed(options: InstallOptions, seed: Seed, existing: Source | None) -> Plan:
    _check_branch_name(seed.branch)
    displaced = differing_refs(seed, existing.git) if existing else {}
    if existing and displaced and not options.replace_history:
        raise GateError(
            "history-differs",
            f"{existing.label} has history that {seed.source.label} lacks, on {some(list(displaced))}.",
            "To keep that history, install without --from. To replace it, add --replace-history: "
            "the old tips are kept under refs/gatekeeper/replaced/.",
        )
    return Plan(seed.branch, seed.source, seed, displaced)


def _plan_rerun(
    options: InstallOptions, layout: Layout, target: Target, source: Source | None, branch: str | None
) -> Plan:
    git = Git(layout.repo)
    if options.replace_history and target.installed:
        reason = f"{layout.repo} is an installed gate, so its history changes only by review."
        step = "For a different history, install a new gate at another path."
        raise GateError("already-installed", reason, step)
    from_nothing = options.empty or options.await_seed
    if source and not shares_history(git, source) and not from_nothing:
        reason = f"{layout.repo} is an installed gate, and has no history in common with {source.label}."
        raise GateError("history-differs", reason, "For that history, install a new gate at another path.")
    nearby = _nearby_checkout(None) if from_nothing and options.repo is None else _checkout_of(layout)
    return Plan(branch or head_branch(git) or "main", source or nearby)


def _plan_without_history(options: InstallOptions, existing: Source | None, branch: str | None) -> Plan:
    if existing and not (options.empty and _has_only_an_empty_root(existing.git)):
        option = "--empty" if options.empty else "--await-seed"
        reason = f"{existing.label} already has commits, so {option} does not apply."
        raise GateError("has-history", reason, f"To keep them, install without {option}.")
    checkout = _nearby_checkout(None) if options.repo is None or options.await_seed else None
    if checkout and options.repo is None:  # it gets the remote, and could never push there
        require_sha1(checkout.git_dir, checkout.label)
    if branch is None and checkout:
        born = has_commits(checkout.git)
        branch = choose_branch(checkout.git, checkout.label, None)[0] if born else head_branch(checkout.git)
    branch = branch or user_git("config", "init.defaultBranch") or "main"
    _check_branch_name(branch)
    return Plan(branch, checkout if options.repo is None else None)


def _has_only_an_empty_root(git: Git) -> bool:
    """What `install --empty` leaves when it is killed."""
    return git.text("log", "--format=%T", "--max-count=2", "--all") == EMPTY_TREE


def _implied_source(layout: Layout, target: Target) -> Source:
    resumed = target.seeding_from if target.seeding_from and os.path.isdir(target.seeding_from) else None
    if source := local_repository(resumed) if resumed else _nearby_checkout(target.repository):
        require_usable(source)
        return source
    step = "Run this inside your project's checkout, or add --from SOURCE, --empty or --await-seed."
    raise GateError("no-source", f"There is no history to start {layout.repo} from.", step)


def _nearby_checkout(unless: Source | None) -> Source | None:
    source = local_repository(os.path.realpath("."))
    return (
        source if source and source.checkout and not (unless and unless.git_dir == source.git_dir) else None
    )


def _checkout_of(layout: Layout) -> Source | None:
    """The current checkout, if it is one of the project in this gate."""
    status, _, _ = attempt_user_git("rev-parse", "--git-dir")
    source = (
        None if status or not os.path.isdir(os.path.join(layout.repo, "objects")) else _nearby_checkout(None)
    )
    if source is None or source.label.startswith(layout.clones + os.sep):
        return None
    git = Git(layout.repo)
    return source if branch_tips(read_refs(git, HEADS)) and shares_history(git, source) else None


def _configured_branch(layout: Layout, asked: str | None) -> str | None:
    if not os.path.exists(layout.config):
        return asked
    protected = parse_config(read_source(layout)).protected
    if asked and asked not in protected:
        names = ", ".join(f'"{name}"' for name in (*protected, asked))
        reason = f"This gate protects {some(list(protected))}, and install never changes its rules."
        step = Command("config set protected", f"[{names}]", gate=layout.repo)
        raise GateError("not-protected", reason, step)
    return asked or protected[0]


def _check_branch_name(name: str) -> None:
    malformed = name.startswith("-") or attempt_user_git("check-ref-format", HEADS + name)[0]
    if malformed or not name.isprintable() or look_alike(name, ()) or parse_id(name, "T", bare=False):
        reason = f"{name!r} cannot be the name of a protected branch."
        raise GateError("bad-branch", reason, "Choose another with --branch.")
