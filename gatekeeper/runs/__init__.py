"""One run, its prompts, the agent review and fix rounds."""
