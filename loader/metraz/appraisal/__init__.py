"""Subjects, comparables, prices and decisions. Results are plain data."""
