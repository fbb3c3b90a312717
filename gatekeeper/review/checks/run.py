"""A worker of release 0.1 imports this by name to check its revision."""

from gatekeeper.workflow.worker import hand_over

hand_over(turn_is_over=False)
