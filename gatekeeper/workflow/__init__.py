"""Sequences of steps that the terminal and the workbench share."""
