"""The PostgreSQL backend, which needs the `server` extra. `base.Backend` documents its functions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import psycopg
import sqlalchemy as sa

from anabranch.cancellation import check_cancelled
from anabranch.errors import AnabranchError, BadInputError
from anabranch.storage.backends.base import (
    UnavailableError,
    WaitUntil,
    format_insert_target,
    get_driver_connection,
)
from anabranch.storage.schema.columns import UtcDateTime, get_utc_now, metadata

SCHEMA_EXISTS_SQL = "SELECT to_regclass('anabranch_schema') IS NOT NULL"
MIGRATION_LOCK_ID = int.from_bytes(b"anabranc")

# Without these, a client of an unreachable server blocks for hours. Keepalives cover an idle connection, and
# tcp_user_timeout (in milliseconds) one with unacknowledged data.
_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_COPY_TYPES = {
    sa.BigInteger: "int8",
    sa.Integer: "int4",
    sa.Double: "float8",
    sa.Boolean: "bool",
    sa.Text: "text",
    sa.LargeBinary: "bytea",
}
_UTF8_ADVICE = "Use a database made with: CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0."
_PRIVILEGE_ADVICE = (
    "Connect as the role that owns Anabranch's tables. To create them, it must own the database, or be given "
    "GRANT USAGE, CREATE ON SCHEMA public."
)
_ADVICE_BY_ERROR_TYPE: dict[type, str] = {
    psycopg.errors.InsufficientPrivilege: _PRIVILEGE_ADVICE,
    psycopg.errors.InvalidSchemaName: _PRIVILEGE_ADVICE,
    psycopg.errors.ReadOnlySqlTransaction: "Connect to the primary server, as a role that may write.",
}


class BinaryCursor(psycopg.Cursor[Any]):
    """Requests results in binary format. The text format would encode each blob in hexadecimal."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        # SQLAlchemy reads some of the catalog's types only as text.
        return super().execute(query, params, **{"binary": "pg_catalog" not in query} | options)


def create_engine(url: sa.URL) -> sa.Engine:
    timeouts = {name: value for name, value in _TIMEOUTS.items() if name not in url.query}
    engine = sa.create_engine(
        url,
        # Writers wait for a row's lock and then read it again, which stricter levels turn into an error.
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_use_lifo=True,
        max_overflow=40,
        use_native_hstore=False,
        connect_args=timeouts | {"cursor_factory": BinaryCursor, "client_encoding": "UTF8"},
    )
    sa.event.listen(engine, "connect", _disable_prepared_statements_behind_pooler, insert=True)
    return engine


def format_url(url: sa.URL) -> str:
    return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)


def is_missing(url: sa.URL) -> bool:
    return False


def translate_error(error: Exception, database_name: str) -> AnabranchError | None:
    if isinstance(error, psycopg.errors.UntranslatableCharacter):
        return BadInputError(f"The database's encoding cannot hold this text. {_UTF8_ADVICE}")
    advice = _ADVICE_BY_ERROR_TYPE.get(type(error), "")
    if advice or isinstance(error, psycopg.OperationalError):
        return UnavailableError.from_driver_error(error, database_name, advice)
    return None


def begin_read(connection: sa.Connection) -> sa.Transaction:
    return connection.execution_options(isolation_level="REPEATABLE READ").begin()


def prepare_write(connection: sa.Connection, durable: bool) -> None:
    if not durable:
        connection.exec_driver_sql("SET LOCAL synchronous_commit = off")


def insert_rows(connection: sa.Connection, table: sa.Table, columns: dict[str, list[Any]]) -> None:
    statement = f"COPY {format_insert_target(connection, table, list(columns))} FROM STDIN (FORMAT BINARY)"
    with get_driver_connection(connection).cursor() as cursor, cursor.copy(statement) as copy:
        copy.set_types([_COPY_TYPES[type(table.c[name].type)] for name in columns])
        for row in zip(*columns.values(), strict=True):
            copy.write_row(row)


def build_lookup_sql(subquery: str, is_integer_key: bool) -> str:
    value = subquery.format(key="k.value::int" if is_integer_key else "k.value")
    return (
        f"SELECT CAST(json_agg({value} ORDER BY k.ordinal) AS text) "
        "FROM json_array_elements_text(CAST(:keys AS json)) WITH ORDINALITY k(value, ordinal)"
    )


@contextmanager
def begin_migration(connection: sa.Connection, database_name: str) -> Iterator[None]:
    with connection.begin():
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK_ID)))
        yield


def check_encoding(connection: sa.Connection, database_name: str) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise AnabranchError(
            f"The database {database_name} has the encoding {encoding}, but labels need UTF8. {_UTF8_ADVICE}"
        )


def create_backup(connection: sa.Connection, revision: str) -> None:
    """Backups of a server are its administrator's task."""


def list_backups(url: sa.URL) -> list[Path]:
    return []


def reclaim_space(connection: sa.Connection) -> None:
    _run_vacuum(connection, ", ".join(metadata.tables))


def purge_deleted_rows(connection: sa.Connection, table_names: Sequence[str], wait_until: WaitUntil) -> None:
    with connection.begin():
        _refresh_statistics(connection)
        transaction_id = connection.exec_driver_sql("SELECT pg_current_xact_id()::xid::text").scalar_one()
    wait_until(lambda: not _has_older_snapshot(connection, transaction_id))
    for table_name in table_names:
        wait_until(partial(_rewrite_table, connection, table_name))
    # The old statistics are dead rows too. PostgreSQL skips this unless the role owns the database.
    _run_vacuum(connection, "(FULL, SKIP_LOCKED) pg_catalog.pg_statistic")
    reclaim_space(connection)


def _disable_prepared_statements_behind_pooler(driver: psycopg.Connection[Any], _: object) -> None:
    """PgBouncer reports its own process id, and switches server processes between transactions."""
    server_pid = driver.execute("SELECT pg_backend_pid()").fetchall()[0][0]
    driver.rollback()
    if server_pid != driver.info.backend_pid:
        driver.prepare_threshold = None


def _run_vacuum(connection: sa.Connection, arguments: str) -> None:
    with connection.execution_options(isolation_level="AUTOCOMMIT").begin():
        connection.exec_driver_sql(f"VACUUM {arguments}")


def _refresh_statistics(connection: sa.Connection) -> None:
    """Replace the values sampled in pg_stats. ANALYZE skips an empty table, so each gets a temporary row."""
    defaults = {sa.Text: "", sa.Boolean: False, sa.LargeBinary: b"", sa.JSON: {}, UtcDateTime: get_utc_now()}
    for table in metadata.sorted_tables:
        row = {column.name: defaults.get(type(column.type), -1) for column in table.columns}
        connection.execute(table.insert(), row)
    connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")
    for table in reversed(metadata.sorted_tables):
        connection.execute(table.delete().where(table.primary_key.columns[0] == -1))


def _has_older_snapshot(connection: sa.Connection, transaction_id: str) -> bool:
    """Return whether a session may still see rows that were deleted by `transaction_id`, or before it."""
    check_cancelled()
    query = sa.text(
        "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() "
        "AND usesysid IS NOT NULL AND age(backend_xmin) >= age(CAST(:id AS xid)))"
    )
    with connection.begin():
        return bool(connection.scalar(query, {"id": transaction_id}))


def _rewrite_table(connection: sa.Connection, table_name: str) -> bool:
    """Copy a table's live rows to a new file. Return False if it is in use, since waiting blocks queries."""
    try:
        with connection.begin():
            connection.exec_driver_sql("SET LOCAL lock_timeout = '100ms'")
            connection.exec_driver_sql(f"CLUSTER {table_name} USING pk_{table_name}")
    except sa.exc.OperationalError as error:
        if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
            raise
        return False
    return True
