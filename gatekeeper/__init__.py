"""A git gate for coding agents. The command line is the public surface; these modules are private."""

__version__ = "0.2.0"
