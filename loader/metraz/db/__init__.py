"""Queries and scripts, on a connection that is already open."""
