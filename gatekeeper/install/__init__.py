"""Making a gate and keeping it healthy."""
