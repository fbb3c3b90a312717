"""Checks: running them on a tree, and what their results say."""
