"""On a listed network, an agent's provider is admitted and its API keys stay outside the sandbox."""
