"""One module per command. Each defines `command` and imports the rest only when it runs."""
