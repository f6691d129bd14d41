"""Run the Alembic migrations on a connection."""

import threading
from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from anabranch.errors import AnabranchError
from anabranch.storage.backends import get_backend
from anabranch.storage.schema import metadata

_alembic_lock = threading.Lock()  # Alembic keeps its context in a global.


def run_migrations(connection: sa.Connection, database_name: str) -> None:
    """Apply the missing migrations in one transaction. `connection` must not be used afterwards."""
    backend = get_backend(connection.dialect.name)
    with _alembic_lock, backend.begin_migration(connection, database_name):
        if not connection.exec_driver_sql(backend.SCHEMA_EXISTS_SQL).scalar():
            backend.check_encoding(connection, database_name)
            if conflicts := set(sa.inspect(connection).get_table_names()) & set(metadata.tables):
                raise AnabranchError(
                    f"The database {database_name} has another program's table {min(conflicts)!r}. "
                    "Name an empty one."
                )
        command.upgrade(build_alembic_config(connection), "head")


def build_alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("anabranch.migrations")).replace("%", "%%"))
    return config
