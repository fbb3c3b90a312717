"""Installing a gate: initialise or convert, seed, hooks, tighten, prove, clones. Any step can repeat."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace

from gatekeeper.core.claims import AWAIT_SEED
from gatekeeper.core.clock import now
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.git import Git
from gatekeeper.core.git_locks import clear_stale_locks
from gatekeeper.core.layout import Layout
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.core.text import storable
from gatekeeper.core.user_git import require_git
from gatekeeper.install import convert
from gatekeeper.install.advice import advise
from gatekeeper.install.clones import bring_clones_in_step
from gatekeeper.install.files import install_lock
from gatekeeper.install.foreign import inherit_hooks
from gatekeeper.install.history import branch_tips, choose_branch, read_refs
from gatekeeper.install.lfs import carry_content, let_checkout_find_content
from gatekeeper.install.location import add_remote, default_gate
from gatekeeper.install.options import InstallOptions, InstallReport
from gatekeeper.install.plan import Plan, check_options, make_plan
from gatekeeper.install.probe import prove_refusal
from gatekeeper.install.records import record_seed, write_rules
from gatekeeper.install.repair import follow_move, repair
from gatekeeper.install.seed import keep_old_tips, push_refs
from gatekeeper.install.settings import wanted_settings
from gatekeeper.install.source import Source, local_repository, open_source, remote_url
from gatekeeper.install.target import INSTALLED_AT, SEEDING_FROM, Target, inspect_target
from gatekeeper.policy.names import EMPTY_TREE, HEADS, shell_word
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.repo.identity import identity_in
from gatekeeper.repo.source import CHECKOUT
from gatekeeper.store.gate import Gate

__all__ = ["InstallOptions", "InstallReport", "install"]


def install(options: InstallOptions, progress: Progress = SILENT) -> InstallReport:
    check_options(options)
    require_git()
    with ExitStack() as stack:
        given = options.source
        source = None if given is None else stack.enter_context(open_source(os.fspath(given), progress))
        layout = Layout(options.repo or default_gate(source or _current_checkout()))
        return _Install(options, layout, progress).run(source)


def _current_checkout() -> Source:
    source = local_repository(os.path.realpath("."))
    if source is None or source.checkout is None:
        raise GateError(
            "no-source",
            "This folder is not a git checkout, so there is nothing to make a gate for.",
            Advice("Run this inside your checkout, or name the gate:", Command("install REPO --from SOURCE")),
        )
    return source


class _Install:
    def __init__(self, options: InstallOptions, layout: Layout, progress: Progress) -> None:
        self.options, self.layout, self.progress = options, layout, progress
        self.git = Git(layout.repo)
        self.itself = Source(layout.repo, layout.repo, layout.repo)

    def run(self, source: Source | None) -> InstallReport:
        layout = self.layout
        hoisted, moved = convert.finish_hoist(layout), convert.moved_checkout(layout)
        target = inspect_target(layout)
        if moved and not target.seeded:
            target = replace(target, repository=moved)
        plan = make_plan(self.options, layout, target, source)
        if target.kind == "nested":
            convert.hoist(layout)
        elif target.kind == "checkout":
            convert.move_aside(layout)
            moved = convert.moved_checkout(layout)
        converted = hoisted or moved or target.kind == "nested"
        action = "verified" if target.installed else "adopted" if target.repository else "created"
        report = InstallReport(
            gate=layout.repo, action="converted" if converted else action, branch=plan.branch
        )
        resumed = os.path.isdir(layout.locks) and not target.installed
        with install_lock(layout):
            if resumed:
                clear_stale_locks(layout.repo)
            self.build(target, plan, moved, report)
        return report

    def build(self, target: Target, plan: Plan, moved: Source | None, report: InstallReport) -> None:
        if not target.seeded:
            convert.initialise(self.layout, self.git)
        with Gate(self.layout.repo, create=True) as gate:
            if not target.seeded:
                report.notes += inherit_hooks(
                    self.layout, self.git, moved.git_dir if moved else self.layout.repo
                )
                self.seed(gate, plan, moved, report)
            sources = [source.git_dir for source in (plan.source, moved) if source]
            report.notes += carry_content(self.git, sources, self.progress)
            self.record(gate, target, plan, moved, report)
            self.enforce(gate, report)
            self.connect(gate, plan.source, report)
            self.connect(gate, moved, report)
            report.notes += [*follow_move(gate), *bring_clones_in_step(gate, plan.branch)]
            report.tip = self.git.read_ref(HEADS + plan.branch)
            advise(gate, plan.source, report)
            convert.end_conversion(self.layout)
            gate.log.info("install", **report.as_json())
            set_meta(gate.db.conn, INSTALLED_AT, get_meta(gate.db.conn, INSTALLED_AT) or now())

    def seed(self, gate: Gate, plan: Plan, moved: Source | None, report: InstallReport) -> None:
        branch = HEADS + plan.branch
        if moved and not get_meta(gate.db.conn, SEEDING_FROM):
            refs = read_refs(moved.git) | read_refs(moved.git, "refs/notes/")
            report.seeded += push_refs(moved, refs, self.git, self.progress)
        if seed := plan.seed:
            set_meta(gate.db.conn, SEEDING_FROM, storable(seed.source.label))
            report.kept = keep_old_tips(self.git, plan.displaced, seed) if plan.displaced else {}
            report.seeded += push_refs(seed.source, seed.refs, self.git, self.progress)
            report.source = seed.source.label
            report.notes += seed.notes
        elif self.options.empty and not branch_tips(read_refs(self.git)):
            user = identity_in(plan.source.checkout if plan.source else None, self.layout.repo)
            self.git.run(
                "update-ref", branch, self.git.commit_tree(EMPTY_TREE, [], "Start the history\n", user)
            )
        elif not self.options.await_seed and not self.git.read_ref(branch):
            # The repository has this branch only as a detached HEAD, or under refs/remotes/.
            origin = moved or self.itself
            tip = choose_branch(origin.git, origin.label, plan.branch)[1]
            report.seeded += push_refs(origin, {branch: tip}, self.git, self.progress)
        self.git.run("symbolic-ref", "HEAD", branch)

    def record(
        self, gate: Gate, target: Target, plan: Plan, moved: Source | None, report: InstallReport
    ) -> None:
        if write_rules(gate, plan.branch) and target.seeded:
            message = "gate.toml was missing. It now holds the default rules, with no checks."
            edit = Command("config edit", gate=self.layout.repo)
            report.notes.append(Problem("rules-reset", message, edit))
        origin = plan.seed.source if plan.seed else moved or self.itself
        url = remote_url(origin)
        checkout = (plan.source.checkout if plan.source else None) or (moved.checkout if moved else None)
        url = None if url == self.layout.repo else url
        record_seed(gate, plan.branch, url=url, checkout=checkout, restarted=target.lost_database)
        if target.lost_database:
            message = (
                "The database was missing, so an empty one was started. Tickets and reviews are gone, and "
                "the record now starts from the branches as they are. Revisions are in refs/gatekeeper/."
            )
            report.notes.append(Problem("database-restarted", message))
        if moved:
            message = f"Your working files, stashes and worktrees are all at {moved.label} now."
            report.notes.append(Problem("checkout-moved", message, f"cd {shell_word(moved.label)}"))

    def enforce(self, gate: Gate, report: InstallReport) -> None:
        self.progress.doing("Installing the hooks")
        awaiting = get_meta(gate.db.conn, AWAIT_SEED) is not None
        wanted = wanted_settings(awaiting_seed=awaiting, pack_size=gate.config.limits.pack_size)
        report.notes += repair(self.layout, gate.config.protected, wanted)
        self.progress.doing("Proving that an unreviewed push is refused")
        if problem := prove_refusal(self.layout, report.branch):
            raise problem.error(next_step=Command("doctor", gate=self.layout.repo))

    def connect(self, gate: Gate, source: Source | None, report: InstallReport) -> None:
        if source is None or source.checkout is None:
            return
        if note := add_remote(source, self.layout):
            report.notes.append(note)
            return
        report.checkout = source.checkout
        report.notes += let_checkout_find_content(self.git, source.git_dir)
        if not os.path.isdir(get_meta(gate.db.conn, CHECKOUT) or ""):
            set_meta(gate.db.conn, CHECKOUT, storable(source.checkout))
