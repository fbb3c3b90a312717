"""One agent run: its transcript, limits and agents."""
