"""Freeing disk, backups, settings and importing tickets."""
