"""Adapters that turn an agent program into a stream of events."""
