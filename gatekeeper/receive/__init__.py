"""What the hooks run."""
