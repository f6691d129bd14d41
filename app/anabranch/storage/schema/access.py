"""Access tokens for the HTTP API."""

import sqlalchemy as sa

from anabranch.storage.schema.columns import (
    UtcDateTime,
    define_autoincrement_table,
    define_created_at_column,
    define_required_column,
)

tokens = define_autoincrement_table(
    "tokens",
    define_required_column("name", sa.Text),
    define_required_column("digest", sa.Text, unique=True),
    define_required_column("scope", sa.Text),  # read or write
    define_created_at_column(),
    sa.Column("revoked_at", UtcDateTime),
)
