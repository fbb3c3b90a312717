"""A ticket's clone: making it, setting it up, saving and moving its work."""
