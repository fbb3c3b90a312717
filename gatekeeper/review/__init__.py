"""Tickets, revisions, reviews, flags, checks and landing."""
