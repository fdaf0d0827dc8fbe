"""Run by `metraz db upgrade`, which supplies the connection, inside its transaction, and the SRID."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="metraz")
context.run_migrations()
