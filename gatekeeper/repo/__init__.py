"""Work on git repositories: clones, snapshots, candidates and diffs."""
