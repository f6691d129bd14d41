"""The metadata, and builders for the tables and columns."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite autoincrements only a column declared INTEGER, which has 64 bits there.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A wall-clock timestamp. SQLite stores no time zone, so values are converted to UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def get_utc_now() -> datetime:
    return datetime.now(UTC)


def define_autoincrement_table(name: str, *items: Any) -> sa.Table:
    """Return a table with the primary key `id`, whose values are never reused."""
    return sa.Table(name, metadata, sa.Column("id", Id, primary_key=True), *items, sqlite_autoincrement=True)


def define_clustered_table(name: str, *items: Any) -> sa.Table:
    """Return a table for small rows, which SQLite stores in primary key order (WITHOUT ROWID)."""
    return sa.Table(name, metadata, *items, sqlite_with_rowid=False)


def define_key_column(name: str, column_type: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, column_type, primary_key=True, autoincrement=False)


def define_required_column(name: str, column_type: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, column_type, nullable=False, **options)


def define_parent_column(name: str, table: sa.Table, **options: Any) -> sa.Column[Any]:
    """Return a foreign key to `table` that cascades on delete."""
    return sa.Column(name, Id, sa.ForeignKey(table.c.id, ondelete="CASCADE"), nullable=False, **options)


def define_created_at_column() -> sa.Column[datetime]:
    return define_required_column("created_at", UtcDateTime, default=get_utc_now)
