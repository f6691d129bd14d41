"""Alembic's entry point. The caller hands over a connection and owns its transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="anabranch_schema")
context.run_migrations()
