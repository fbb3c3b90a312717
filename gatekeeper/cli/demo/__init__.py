"""`gatekeeper demo`: the real commands, run for real in a scratch folder."""
