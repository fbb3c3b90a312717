"""The remote that the team shares: taking its commits in, and sending landed or approved work to it."""
