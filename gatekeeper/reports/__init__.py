"""The inbox, `why` and cost."""
