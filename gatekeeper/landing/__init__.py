"""The merge queue, updates, reverts and the audit."""
