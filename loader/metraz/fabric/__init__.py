"""Gives each building its type of urban fabric. Needs the `fabric` extra."""
