"""Installing a gate: initialise or convert, seed, hooks, tighten, prove, clones. Any step can repeat."""

from __future__ import annotations

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from gatekeeper.core.claims import AWAIT_SEED
from gatekeeper.core.clock import now
from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.errors import GateError
from gatekeeper.core.git import Git
from gatekeeper.core.layout import Layout
from gatekeeper.core.text import storable
from gatekeeper.install import convert
from gatekeeper.install.files import clear_stale_locks
from gatekeeper.install.foreign import inherit_hooks
from gatekeeper.install.history import branch_tips, choose_branch, has_commits, read_refs
from gatekeeper.install.location import add_remote, default_gate
from gatekeeper.install.options import InstallOptions, InstallReport
from gatekeeper.install.plan import Plan, check_options, make_plan
from gatekeeper.install.probe import prove_refusal
from gatekeeper.install.records import record_seed, write_rules
from gatekeeper.install.repair import repair
from gatekeeper.install.seed import keep_old_tips, push_refs
from gatekeeper.install.settings import wanted_settings
from gatekeeper.install.source import Source, left_behind, local_repository, open_source, remote_url
from gatekeeper.install.target import (
    CHECKOUT,
    INSTALLED_AT,
    SEEDING_FROM,
    SOURCE_URL,
    Target,
    inspect_target,
)
from gatekeeper.install.user_git import Progress, require_git
from gatekeeper.policy.names import EMPTY_TREE, HEADS, shell_word
from gatekeeper.store.gate import Gate

__all__ = ["InstallOptions", "InstallReport", "install"]


def install(options: InstallOptions, progress: Progress | None = None) -> InstallReport:
    progress = progress or (lambda _: None)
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
            "Run this inside your checkout, or name the gate: gatekeeper install REPO --from SOURCE",
        )
    return source


class _Install:
    def __init__(self, options: InstallOptions, layout: Layout, progress: Progress) -> None:
        self.options, self.layout, self.progress = options, layout, progress
        self.git = Git(layout.repo)

    def run(self, source: Source | None) -> InstallReport:
        from filelock import FileLock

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
        os.makedirs(layout.locks, exist_ok=True)
        with FileLock(os.path.join(layout.locks, "install.lock")):
            self.build(target, plan, moved, report)
        convert.end_conversion(layout)
        return report

    def build(self, target: Target, plan: Plan, moved: Source | None, report: InstallReport) -> None:
        if not target.installed:
            self.clear_locks()
        if not target.seeded:
            convert.initialise(self.layout, self.git)
        with Gate(self.layout.repo, create=True) as gate:
            if not target.seeded:
                report.notes += inherit_hooks(
                    self.layout, self.git, moved.git_dir if moved else self.layout.repo
                )
                self.seed(gate, plan, moved, report)
            write_rules(gate, plan.branch)
            origin = plan.seed.source if plan.seed else moved or target.repository
            record_seed(gate, plan.branch, self.facts(origin, plan.source or moved))
            self.enforce(gate, report)
            self.connect(plan.source, report)
            self.connect(moved, report)
            if not target.installed:
                set_meta(gate.db.conn, INSTALLED_AT, now())
            report.tip = self.git.read_ref(HEADS + plan.branch)
            report.next_step = self.next_step(report)
            gate.log.info("install", **report.as_json())

    def clear_locks(self) -> None:
        repo = Path(self.layout.repo)
        clear_stale_locks([str(path) for path in (*repo.glob("*.lock"), *repo.glob("refs/**/*.lock"))])

    def seed(self, gate: Gate, plan: Plan, moved: Source | None, report: InstallReport) -> None:
        branch = HEADS + plan.branch
        if moved and has_commits(moved.git):
            refs = read_refs(moved.git) | read_refs(moved.git, "refs/notes/")
            report.seeded += push_refs(moved, refs, self.git, self.progress)
        if seed := plan.seed:
            set_meta(gate.db.conn, SEEDING_FROM, storable(seed.source.label))
            report.kept = keep_old_tips(self.git, plan.displaced, seed) if plan.displaced else {}
            report.seeded += push_refs(seed.source, seed.refs, self.git, self.progress)
            report.source = seed.source.label
            report.notes += [*seed.notes, *left_behind(seed.source)]
        elif self.options.empty and not branch_tips(read_refs(self.git)):
            self.git.run("update-ref", branch, self.git.commit_tree(EMPTY_TREE, [], "Start the history\n"))
        elif not self.options.await_seed and not self.git.read_ref(
            branch
        ):  # from a detached HEAD or a remote
            origin = moved or Source(self.layout.repo, self.layout.repo, self.layout.repo)
            tip = choose_branch(origin.git, origin.label, plan.branch)[1]
            report.seeded += push_refs(origin, {branch: tip}, self.git, self.progress)
        self.git.run("symbolic-ref", "HEAD", branch)

    def facts(self, origin: Source | None, checkout: Source | None) -> dict[str, str | None]:
        url = remote_url(origin) if origin and os.path.isdir(origin.head_dir) else None
        path = checkout.checkout if checkout else None
        facts = {SOURCE_URL: None if url == self.layout.repo else url, CHECKOUT: path}
        return {key: value and storable(value) for key, value in facts.items()}

    def enforce(self, gate: Gate, report: InstallReport) -> None:
        self.progress("Installing the hooks")
        awaiting = get_meta(gate.db.conn, AWAIT_SEED) is not None
        wanted = wanted_settings(awaiting_seed=awaiting, pack_size=gate.config.limits.pack_size)
        report.notes += repair(self.layout, wanted)
        self.progress("Proving that an unreviewed push is refused")
        if problem := prove_refusal(self.layout, report.branch):
            raise GateError(
                problem.code, problem.message, f"gatekeeper --gate {shell_word(report.gate)} doctor"
            )

    def connect(self, source: Source | None, report: InstallReport) -> None:
        if source is None or source.checkout is None:
            return
        if note := add_remote(source, self.layout):
            report.notes.append(note)
        else:
            report.checkout = source.checkout

    def next_step(self, report: InstallReport) -> str:
        gate, branch = shell_word(self.layout.repo), shell_word(report.branch)
        here = report.checkout is not None and Path.cwd().is_relative_to(report.checkout)
        if report.tip is None:
            return f"git push {'gate' if here else gate} {branch}"
        return f'gatekeeper {"" if here else f"--gate {gate} "}ticket new "What you want done"'
