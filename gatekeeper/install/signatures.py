"""Whether landings are signed as the user's own commits are."""

from __future__ import annotations

from gatekeeper.core.config import Config
from gatekeeper.install.topic import Topic
from gatekeeper.policy.names import EMPTY_TREE
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.repo.identity import identity_in
from gatekeeper.repo.signing import Signer


def signing_topics(config: Config, checkout: str | None, repo: str) -> list[Topic]:
    """None for a user who signs nothing. The trial signature is made as in the background."""
    if not config.merge.sign:
        warnings = unsigned_landings(config, checkout, repo)
        return [Topic("signing", warnings=warnings)] if warnings else []
    topic = Topic("signing", "Landings are signed, and the key needs nobody at the terminal.")
    try:
        user = identity_in(checkout, repo)
        Signer(checkout, repo).sign(EMPTY_TREE, [], "A trial signature\n", user, attended=False)
    except GateError as error:
        topic.warnings.append(error.but(message=f"Landings in the background would fail. {error.message}"))
    if config.merge.strategy == "merge":
        message = (
            "Only the merge commit is signed. A forge that demands signatures refuses the commits under it."
        )
        topic.warnings.append(Problem("unsigned", message, Command("config set merge.strategy squash")))
    return [topic]


def unsigned_landings(config: Config, checkout: str | None, repo: str) -> list[Problem]:
    if config.merge.sign or Signer(checkout, repo).setting("--type=bool", "commit.gpgSign") != "true":
        return []
    message = "You sign your commits, and the gate does not sign the ones that it lands."
    return [Problem("unsigned", message, Command("config set merge.sign true"))]
