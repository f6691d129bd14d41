"""Connections and transactions, on SQLite or PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import sqlalchemy as sa

from anabranch.cancellation import check_cancelled
from anabranch.errors import AnabranchError, NotFoundError
from anabranch.storage.backends import get_backend
from anabranch.storage.backends.base import UnavailableError
from anabranch.storage.backends.urls import parse_database_url
from anabranch.storage.schema import REVISION

__all__ = ["DATABASE_OPTION_HELP", "Database", "UnavailableError", "build_schema_error", "open_database"]

DEFAULT_FILE = "anabranch.db"
DATABASE_OPTION_HELP = f"An SQLite file or a PostgreSQL URL; else ANABRANCH_DB, else {DEFAULT_FILE}."


class Database:
    """A connection pool. Threads may share it; a forked process must open its own."""

    def __init__(self, url: str | os.PathLike[str] | None = None) -> None:
        self.url = parse_database_url(str(url or os.environ.get("ANABRANCH_DB") or DEFAULT_FILE))
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.backend = get_backend(self.url.get_backend_name())
        self.engine = self.backend.create_engine(self.url)

    def __str__(self) -> str:
        return self.backend.format_url(self.url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Open a transaction with snapshot isolation."""
        check_cancelled()
        with self.connect() as connection, self.backend.begin_read(connection):
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """Open a transaction that commits unless the block raises.

        Unless `durable`, the commit does not wait for the disk, so a power failure may roll it back
        atomically. That suits work which can be repeated.
        """
        with self.connect() as connection, connection.begin():
            self.backend.prepare_write(connection, durable)
            yield connection

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """Open a connection with no transaction. Operational errors are raised as `UnavailableError`."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            if translated := self.backend.translate_error(getattr(error, "orig", error), str(self)):
                raise translated from error
            raise

    def get_schema_revision(self) -> str | None:
        """Return the last migration applied, or None. This does not import Alembic."""
        with self.read() as connection:
            if not connection.exec_driver_sql(self.backend.SCHEMA_EXISTS_SQL).scalar():
                return None
            return connection.exec_driver_sql("SELECT version_num FROM anabranch_schema").scalar()


def open_database(url: str | os.PathLike[str] | None = None, *, create: bool = True) -> Database:
    """Open the database at `url` (or a path), else at ANABRANCH_DB, else at ./anabranch.db.

    If `create` is set, an empty database gets its tables. One with another schema revision is rejected.
    """
    database = Database(url)
    revision = None if database.backend.is_missing(database.url) else database.get_schema_revision()
    if revision is None and create:
        from anabranch.storage.migrator import run_migrations

        with database.connect() as connection:
            run_migrations(connection, str(database))
    elif revision != REVISION:
        database.close()
        raise build_schema_error(database, revision)
    return database


def build_schema_error(database: Database, revision: str | None) -> AnabranchError:
    """Return the error for a database whose schema `revision` is not this release's."""
    if revision is None:
        return NotFoundError(
            f"There is no Anabranch database at {database}. Start one with `anabranch run FILE`, "
            "`anabranch ingest NETWORK FILE` or `anabranch db upgrade`, or name another with --db."
        )
    if revision > REVISION:
        return AnabranchError(f"The database {database} was made by a newer Anabranch. Upgrade the program.")
    return AnabranchError(f"The database {database} is from an older Anabranch. Run `anabranch db upgrade`.")
