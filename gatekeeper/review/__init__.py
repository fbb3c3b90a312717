"""Tickets, revisions, reviews and readiness."""
