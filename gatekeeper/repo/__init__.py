"""Candidates, rebases and remotes (git); diffs for people (pygit2)."""
