"""Alembic migrations: tables, indexes and grants."""
