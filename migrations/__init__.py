"""Alembic revisions: the only route to the schema."""
