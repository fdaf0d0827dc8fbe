"""Reads sources into staging tables, and merges them into what each said before."""
