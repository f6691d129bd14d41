"""Upgrade a database's schema to this release."""

from anabranch.storage.database import Database, build_schema_error
from anabranch.storage.migrator import run_migrations
from anabranch.storage.schema import REVISION


def upgrade_database(database: Database) -> str | None:
    """Back up an SQLite file, apply the missing migrations, and return the previous revision."""
    old_revision = database.get_schema_revision()
    if old_revision and old_revision > REVISION:
        raise build_schema_error(database, old_revision)
    if old_revision != REVISION:
        with database.connect() as connection:
            if old_revision:
                database.backend.create_backup(connection, REVISION)
            run_migrations(connection, str(database))
    return old_revision
