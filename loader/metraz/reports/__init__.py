"""Presents houses and comparables: on the terminal and in files."""
