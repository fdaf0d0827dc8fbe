"""Finds, starts and sets up the database."""
