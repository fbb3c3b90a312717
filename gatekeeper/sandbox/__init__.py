"""Confinement and process trees."""
