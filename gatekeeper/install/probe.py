"""Proof that the gate refuses an unreviewed commit, by a real push that cannot succeed."""

from __future__ import annotations

import os
import tempfile

from gatekeeper.core.git import Git, failure_cause
from gatekeeper.core.layout import Layout, fix_command
from gatekeeper.core.user_git import attempt_user_git
from gatekeeper.policy.names import EMPTY_TREE, HEADS
from gatekeeper.policy.problem import Problem

# Which of these a working gate answers with depends on its rules.
_PROOFS = ("unreviewed", "follows-upstream", "too-large")


def prove_refusal(layout: Layout, branch: str) -> Problem | None:
    """None if pre-receive refused the push for the right reason.

    The push is atomic and also names BRANCH/gatekeeper-probe. Git cannot hold both refs, so it moves neither,
    even with every hook off. It runs under the user's own git configuration, as their pushes do.
    """
    git, ref = Git(layout.repo), HEADS + branch
    tip = git.commit_of(ref)
    with tempfile.TemporaryDirectory(prefix="gatekeeper-probe-") as objects:
        os.mkdir(os.path.join(objects, "info"))
        with open(os.path.join(objects, "info", "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(os.path.join(layout.repo, "objects")))
        scratch = {"GIT_OBJECT_DIRECTORY": objects}
        tree, parents = (f"{tip}^{{tree}}", [tip]) if tip else (EMPTY_TREE, [])
        commit = git.commit_tree(tree, parents, "Probe: this commit must be refused\n", scratch)
        _, results, said = attempt_user_git(
            *push_command(layout.repo),
            "--atomic",
            "--porcelain",
            layout.repo,
            f"{commit}:{ref}",
            f"{commit}:{ref}/gatekeeper-probe",
            env={**scratch, "GATEKEEPER_PROBE": "1"},
        )
    # While the branch awaits its seed, only the second ref is there to refuse.
    return _judge(layout, branch, results, said, _PROOFS if tip else (*_PROOFS, "reserved-ref"))


def push_command(git_dir: str) -> list[str]:
    """A push of exactly the refs named, whatever habits the user's configuration holds."""
    quiet = ("-c", "push.pushOption=", "-c", "push.negotiate=false", "-c", "push.autoSetupRemote=false")
    plain = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
    return ["--git-dir", git_dir, *quiet, "push", *plain]


def _judge(layout: Layout, branch: str, results: str, said: str, codes: tuple[str, ...]) -> Problem | None:
    heard = [line.removeprefix("remote:").strip() for line in said.splitlines() if line.startswith("remote:")]
    declined = "(pre-receive hook declined)" in results
    if declined and any(f"refused [{code}]" in line for line in heard for code in codes):
        return None
    if declined or "[remote rejected]" not in results:
        cause = " ".join(word for word in failure_cause(said).split() if word != "remote:")
        message = f"A test push to {branch} failed before the gate could judge it: {cause}"
        return Problem("probe-failed", message, fix_command(layout))
    message = f"An unreviewed test push to {branch} got past pre-receive. It was built to change nothing."
    return Problem("probe-not-refused", message, fix_command(layout))
