"""The queue: what runs next, workers and recovery."""
