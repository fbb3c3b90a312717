"""The one queue: what starts next, the dispatcher that starts it, and recovery."""
