"""A worker of release 0.1 imports this by name when its turn is over."""

from gatekeeper.workflow.worker import hand_over

hand_over(turn_is_over=True)
