"""The interface that each dialect's module implements."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa

from anabranch.errors import AnabranchError

type WaitUntil = Callable[[Callable[[], bool]], None]
"""A function that polls a condition until it is true, and raises on timeout."""


class UnavailableError(AnabranchError):
    """The database cannot be reached or written at present; a retry may succeed."""

    @classmethod
    def from_driver_error(cls, error: Exception, database_name: str, advice: str = "") -> UnavailableError:
        return cls(f"Cannot use the database {database_name}: {get_first_line(error)}. {advice}".strip())


class Backend(Protocol):
    SCHEMA_EXISTS_SQL: str
    """Tests for the revision table. SQLAlchemy's inspector takes longer than a typical query."""

    def create_engine(self, url: sa.URL) -> sa.Engine: ...

    def format_url(self, url: sa.URL) -> str:
        """Return the database's name for messages, without a password."""

    def is_missing(self, url: sa.URL) -> bool:
        """Return whether connecting to `url` would create the database."""

    def translate_error(self, error: Exception, database_name: str) -> AnabranchError | None:
        """Return the user-facing error for a driver `error`, or None if it is a programming error."""

    def begin_read(self, connection: sa.Connection) -> sa.Transaction:
        """Begin a transaction with snapshot isolation."""

    def prepare_write(self, connection: sa.Connection, durable: bool) -> None:
        """Configure a write transaction that has executed no statement yet."""

    def insert_rows(self, connection: sa.Connection, table: sa.Table, columns: dict[str, list[Any]]) -> None:
        """Insert rows by the driver's fastest path. `columns` maps names to lists of equal length."""

    def build_lookup_sql(self, subquery: str, is_integer_key: bool) -> str:
        """Return SQL that yields a JSON array of `subquery`'s value for each key in the JSON array `:keys`.

        `subquery` has the placeholder `{key}`.
        """

    def begin_migration(self, connection: sa.Connection, database_name: str) -> AbstractContextManager[None]:
        """Return a transaction that excludes concurrent migrations."""

    def check_encoding(self, connection: sa.Connection, database_name: str) -> None:
        """Raise unless the database can store any Unicode text."""

    def create_backup(self, connection: sa.Connection, revision: str) -> None:
        """Copy the database before its migration to `revision`, if it is a file."""

    def list_backups(self, url: sa.URL) -> list[Path]: ...

    def reclaim_space(self, connection: sa.Connection) -> None:
        """Free the space of deleted rows, without waiting for readers."""

    def purge_deleted_rows(
        self, connection: sa.Connection, table_names: Sequence[str], wait_until: WaitUntil
    ) -> None:
        """Remove the bytes of deleted rows from the files of at least the tables in `table_names`."""


def get_driver_connection(connection: sa.Connection) -> Any:
    """Return the underlying sqlite3 or psycopg connection."""
    return connection.connection.driver_connection


def format_insert_target(connection: sa.Connection, table: sa.Table, column_names: Sequence[str]) -> str:
    return f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, column_names))})"


def get_first_line(error: object) -> str:
    return str(error).strip().splitlines()[0]
