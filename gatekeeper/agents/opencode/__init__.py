"""OpenCode, driven through the HTTP API and event stream of `opencode serve`."""
