"""The verdict and the ref rules. Pure: no I/O."""
