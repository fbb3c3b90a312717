"""Agents that speak the Agent Client Protocol: JSON-RPC on their standard input and output."""
